// The public ways into and out of the registry.
#include "tenon/core/kernel_factory.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_join.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/op_entry.h"

namespace tenon {

using internal::OpEntry;

absl::Status DeclareOp(const OpDeclaration& declaration) {
  return internal::NoThrow([&] { return OpEntry::Declare(declaration, /*keep_fault=*/false); });
}

internal::StaticOp::StaticOp(const OpDeclaration& declaration) {
  OpEntry::Declare(declaration, /*keep_fault=*/true).IgnoreError();
}

absl::Status internal::RegisterFamily(const KernelFamily& family) {
  return NoThrow([&]() -> absl::Status {
    TENON_RETURN_IF_ERROR(FindOp(family.op).status());
    return OpEntry::AddKernels(family, /*keep_fault=*/false);
  });
}

void internal::RegisterFamilyStatically(const KernelFamily& family) {
  OpEntry::AddKernels(family, /*keep_fault=*/true).IgnoreError();
}

absl::StatusOr<const Op*> FindOp(std::string_view name) {
  const OpEntry* entry = OpEntry::Find(name);
  absl::StatusOr<const Op*> op = entry != nullptr ? entry->Resolve() : absl::NotFoundError("");
  if (!absl::IsNotFound(op.status())) return op;
  const auto append_name = [](std::string* text, const Op* known) { text->append(known->name()); };
  return absl::NotFoundError(absl::StrCat("there is no op '", name, "'; the ops are ",
                                          absl::StrJoin(Ops(), ", ", append_name)));
}

std::vector<const Op*> Ops() {
  std::vector<const Op*> ops;
  for (const OpEntry* entry : OpEntry::All()) {
    if (const Op* op = entry->op) ops.push_back(op);
  }
  // Not by Op::name, which another thread's declaration may change.
  std::ranges::stable_sort(ops, {}, &Op::declared_name);
  return ops;
}

std::vector<KernelInfo> Kernels() {
  std::vector<KernelInfo> kernels;
  const std::scoped_lock lock(OpEntry::RegistryMutex());
  for (const Op* op : Ops()) {
    for (const internal::Kernel* kernel : OpEntry::Of(*op).KernelsInForce()) {
      if (!kernel->fault.ok()) continue;
      const Device device = internal::DeviceAccess::Make(kernel->device_kind, 0);
      kernels.push_back(
          {op->name(), kernel->key(), kernel->location, device.kind(), kernel->exact});
    }
  }
  std::ranges::sort(kernels, {}, [](const KernelInfo& kernel) {
    return std::tie(kernel.op, kernel.key.backend, kernel.key.layout, kernel.key.dtype);
  });
  return kernels;
}

absl::Status RegistrationStatus() {
  const std::scoped_lock lock(OpEntry::RegistryMutex());
  std::vector<std::string> errors = OpEntry::OtherFaults();
  for (const OpEntry* entry : OpEntry::All()) {
    if (!entry->fault.ok()) {
      errors.emplace_back(entry->fault.message());
    } else if (!entry->declared && !entry->kernels.empty()) {
      errors.push_back(absl::StrCat(entry->name, ": a kernel is registered at ",
                                    entry->kernels[0].location, ", but the op is not declared"));
    }
    for (const internal::Kernel& kernel : entry->kernels) {
      if (!kernel.fault.ok()) errors.emplace_back(kernel.fault.message());
    }
  }
  if (const absl::Status selection = internal::CheckBuildSelection(); !selection.ok()) {
    errors.emplace_back(selection.message());
  }
  if (errors.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrJoin(errors, "\n"));
}

}  // namespace tenon
