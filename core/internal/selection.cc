#include "tenon/core/internal/selection.h"

#include <map>

#include "absl/strings/str_join.h"
#include "tenon/core/fallback.h"
#include "tenon/core/internal/host_fallback.h"

namespace tenon::internal {
namespace {

// Operands are defined to convert straight to the compute type. For float32 and float64 that is the
// key's dtype; for the others a cast must not round or wrap.
bool CastKeepsValue(const Operand& operand, DType dtype) {
  if (dtype == DType::kFloat32 || dtype == DType::kFloat64) return true;
  if (operand.is_scalar()) return operand.scalar().IsExactIn(dtype);
  if (operand.is_absent() || !IsHalf(dtype)) return true;
  return operand.meta()->dtype == dtype || SizeOf(operand.meta()->dtype) == 1;
}

// "cpu contiguous: int8, int16; cpu channels_last: int8"
std::string ListKeys(const Op& op) {
  std::map<std::string, std::vector<DType>> groups;
  const bool is_left_out = OpEntry::Named(op.name()).lacks_kernels;
  const std::scoped_lock lock(OpEntry::RegistryMutex());
  for (const Kernel* kernel : OpEntry::Of(op).KernelsInForce()) {
    groups[absl::StrCat(kernel->backend, ", ", kernel->layout)].push_back(kernel->dtype);
  }
  if (groups.empty() && is_left_out) return "none";
  if (groups.empty()) return "none; if tenon is linked statically, link the whole archive";
  return absl::StrJoin(groups, ", ", [](std::string* text, const auto& group) {
    absl::StrAppend(text, "(", group.first, ", ", absl::StrJoin(group.second, "|"), ")");
  });
}

}  // namespace

bool CastsKeepValues(const BoundCall& call, const Kernel& kernel) {
  const Operands& inputs = call.inference.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (kernel.Casts(i) && !CastKeepsValue(inputs[i], kernel.dtype)) return false;
  }
  return true;
}

bool HasPrerequisite(const BoundCall& call, const Kernel& composite, std::string_view backend) {
  const OpEntry* entry = OpEntry::Find(composite.prerequisite);
  const auto serves = [&](const Kernel* kernel) {
    return kernel->device_kind == DeviceAccess::Kind(call.inference.device) &&
           (backend.empty() || backend == kernel->backend);
  };
  return entry != nullptr &&
         std::ranges::any_of(entry->CandidatesFor(composite.dtype, kContiguous), serves);
}

std::string Describe(Obstacle obstacle, const BoundCall& call, std::string_view backend) {
  switch (obstacle) {
    case Obstacle::kDevice:
      return absl::StrCat("it does not run on ", call.inference.device);
    case Obstacle::kBackend:
      return absl::StrCat("backend '", backend, "' was asked for");
    case Obstacle::kInexact:
      return "it is not exact";
    case Obstacle::kNoPrimitives:
      return "the primitives that it calls have no kernels there";
    case Obstacle::kNoChannels:
      return "dim 1 of this call's input is not its channels";
    case Obstacle::kLossyCast:
      return absl::StrCat("it takes no mixed dtypes, and a cast to ", call.inference.key_dtype,
                          " would change an operand's value");
    case Obstacle::kRevision:
      return absl::StrCat(call.inference.new_feature, " needs a kernel for revision ",
                          call.inference.least_revision, " of the op");
    case Obstacle::kNone:
      break;
  }
  return {};
}

absl::Status NoKernelError(const BoundCall& call, std::string_view backend,
                           std::string_view declined) {
  std::string reasons(declined);
  for (const Kernel* kernel : call.candidates) {
    const Obstacle obstacle = FindObstacle(call, *kernel, backend);
    if (obstacle == Obstacle::kNoPrimitives) continue;
    if (obstacle == Obstacle::kNone || (!backend.empty() && kernel->backend != backend)) continue;
    absl::StrAppend(&reasons, "; ", kernel->key(),
                    " was passed over: ", Describe(obstacle, call, backend));
  }
  const Inference& inference = call.inference;
  reasons += WhatIsLeftOut(call.op.declared_name(), inference.key_dtype, backend);
  if (GetFallbackPolicy() == FallbackPolicy::kDeny && HostKernelFor(call, backend) != nullptr) {
    reasons +=
        "; to let it fall back to cpu, through copies, use tenon.set_fallback_policy(\"allow\"), "
        "SetFallbackPolicy(FallbackPolicy::kAllow) or --tenon_fallback=allow";
  }
  return absl::UnimplementedError(
      absl::StrCat("no kernel ", backend.empty() ? "" : absl::StrCat("of backend '", backend, "' "),
                   "takes ", inference.key_layout, " ", inference.key_dtype, " on ",
                   inference.device, reasons, "; the registered keys are ", ListKeys(call.op)));
}

}  // namespace tenon::internal
