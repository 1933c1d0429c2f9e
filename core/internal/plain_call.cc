#include "tenon/core/internal/plain_call.h"

#include <glog/logging.h>

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/tracing.h"

namespace tenon::internal {

struct PlainPlan {
  bool is_usable = false;
  Attributes attributes;
  Inference inference;
};

namespace {

[[gnu::noinline]] const PlainPlan& MakePlan(const Op& op, DType dtype) {
  auto plan = std::make_unique<PlainPlan>();
  const TensorMeta meta{{}, dtype};
  const Operands inputs(op.inputs().size(), meta);
  plan->is_usable = BindAttributes(op, {}, &plan->attributes).ok() &&
                    InferCall(op, inputs, plan->attributes, &plan->inference).ok() &&
                    plan->inference.key_dtype == dtype;
  plan->inference.inputs.clear();
  const PlainPlan* earlier = nullptr;
  std::atomic<const PlainPlan*>& kept = OpEntry::Of(op).plain_plans[static_cast<int>(dtype)];
  return kept.compare_exchange_strong(earlier, plan.get()) ? *plan.release() : *earlier;
}

bool AreDefaults(absl::Span<const Attribute> given, absl::Span<const Attribute> defaults) {
  return std::ranges::equal(given, defaults, [](const Attribute& a, const Attribute& b) {
    const Scalar* first = a.GetIf<Scalar>();
    const Scalar* second = b.GetIf<Scalar>();
    return first != nullptr && second != nullptr && first->is_integer() && second->is_integer() &&
           first->To<double>() == second->To<double>();
  });
}

bool CanTake(const Op& op, const Tensor& out, absl::Span<const Operand> inputs, DType dtype) {
  bool can_take = IsWritableAs(out, inputs[0].tensor()->shape(), dtype, kContiguous);
  for (const Operand& input : inputs) can_take &= !WouldSpoil(op, *input.tensor(), out);
  return can_take;
}

const Kernel* FirstHostKernel(const OpEntry& entry, DType dtype) {
  for (const Kernel* kernel : entry.CandidatesFor(dtype, kContiguous)) {
    if (kernel->device_kind != 0) continue;
    return kernel->layout != kChannelsLast && kernel->fault.ok() ? kernel : nullptr;
  }
  return nullptr;
}

}  // namespace

bool IsWatched() { return IsTracing() || VLOG_IS_ON(1); }

bool AllowPlainCalls(std::string_view op) { return OpEntry::Named(op).allows_plain_calls = true; }

bool TryPlainCall(const Op& op, absl::Span<const Operand> inputs,
                  absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                  const CallOptions& options, Outcome* outcome) {
  const OpEntry& entry = OpEntry::Of(op);
  if (!entry.allows_plain_calls || inputs.size() != op.inputs().size() || outputs.size() != 1 ||
      outputs[0] == nullptr || !options.backend.empty() || options.queue != nullptr ||
      IsWatched()) {
    return false;
  }
  const Tensor* first = inputs[0].tensor();
  if (first == nullptr || first->numel() == 0) return false;
  const DType dtype = first->dtype();
  for (const Operand& input : inputs) {
    if (input.tensor() == nullptr ||
        !IsOnHostAs(*input.tensor(), first->shape(), dtype, kContiguous))
      return false;
  }
  const PlainPlan* kept =
      entry.plain_plans[static_cast<int>(dtype)].load(std::memory_order_acquire);
  const PlainPlan& plan = kept != nullptr ? *kept : MakePlan(op, dtype);
  const Kernel* kernel = FirstHostKernel(entry, dtype);
  if (!plan.is_usable || kernel == nullptr || !AreDefaults(attributes, plan.attributes))
    return false;

  Tensor& out = *outputs[0];
  const DType result = plan.inference.outputs[0].dtype;
  const bool allocates = !out.defined();
  if (!allocates && !CanTake(op, out, inputs, result)) return false;
  const DeviceContext ctx(Device(), options);
  absl::Status& status = outcome->status;
  if (allocates) status = TensorAccess::AllocateLike(*first, result, ctx.allocator(), &out);
  if (status.ok()) {
    outcome->kernel = kernel;
    status = NoThrow([&] {
      return kernel->run.call(
          KernelContext(op, ctx, inputs, attributes, outputs, plan.inference.geometry.data()));
    });
  }
  if (status.ok()) [[likely]] {
    return true;
  }
  if (allocates) out = Tensor();
  return !absl::IsUnimplemented(status);
}

}  // namespace tenon::internal
