#include "tenon/core/internal/plain_call.h"

#include <glog/logging.h>

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/tracing.h"
#include "tenon/core/internal/typed_call.h"

namespace tenon::internal {

struct PlainPlan {
  bool is_usable = false;
  Attributes attributes;
  Inference inference;
};

namespace {

// Null if there is no memory for it.
[[gnu::noinline]] const PlainPlan* MakePlan(const Op& op, DType dtype) try {
  auto plan = std::make_unique<PlainPlan>();
  const TensorMeta meta{{}, dtype};
  const Operands inputs(op.inputs().size(), meta);
  plan->is_usable = BindAttributes(op, {}, &plan->attributes).ok() &&
                    InferCall(op, inputs, plan->attributes, &plan->inference).ok() &&
                    plan->inference.key_dtype == dtype;
  plan->inference.inputs.clear();
  const PlainPlan* earlier = nullptr;
  std::atomic<const PlainPlan*>& kept = OpEntry::Of(op).plain_plans[static_cast<int>(dtype)];
  return kept.compare_exchange_strong(earlier, plan.get()) ? plan.release() : earlier;
} catch (const std::bad_alloc&) {
  return nullptr;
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

bool ArePlainAttributes(const Op& op, absl::Span<const Attribute> attributes) {
  if (!OpEntry::Of(op).allows_plain_calls) return false;
  return std::ranges::equal(attributes, op.attributes(), [](const auto& given, const auto& spec) {
    const Scalar* value = given.template GetIf<Scalar>();
    const Scalar* usual =
        spec.default_value ? spec.default_value->template GetIf<Scalar>() : nullptr;
    return value != nullptr && usual != nullptr && IsSameInteger(*value, *usual);
  });
}

[[gnu::flatten, gnu::hot]] bool TryPlainCall(const Op& op, const Tensor* x, const Tensor* y,
                                             Tensor* out, const CallOptions& options,
                                             Outcome* outcome) {
  if (x == nullptr || y == nullptr || out == nullptr || !options.backend.empty() ||
      options.queue != nullptr || IsWatched()) [[unlikely]] {
    return false;
  }
  const DType dtype = x->dtype();
  const IntSpan shape = x->shape();
  if (x->numel() == 0 || x->layout() != kContiguous || !x->device().is_host() ||
      !IsOnHostAs(*y, shape, dtype, kContiguous)) [[unlikely]] {
    return false;
  }
  const OpEntry& entry = OpEntry::Of(op);
  const PlainPlan* kept =
      entry.plain_plans[static_cast<int>(dtype)].load(std::memory_order_acquire);
  const PlainPlan* plan = kept != nullptr ? kept : MakePlan(op, dtype);
  const Kernel* kernel = FirstHostKernel(entry, dtype);
  if (plan == nullptr || !plan->is_usable || kernel == nullptr) [[unlikely]] {
    return false;
  }

  const DType result = plan->inference.outputs[0].dtype;
  const bool allocates = !out->defined();
  if (!allocates && (!IsWritableAs(*out, shape, result, kContiguous) || WouldSpoil(op, *x, *out) ||
                     WouldSpoil(op, *y, *out))) [[unlikely]] {
    return false;
  }
  absl::Status status = NoThrow([&] {
    const DeviceContext ctx(Device(),
                            {.allocator = options.allocator, .thread_pool = options.thread_pool});
    if (allocates)
      TENON_RETURN_IF_ERROR(TensorAccess::AllocateLike(*x, result, ctx.allocator(), out));
    const std::array<Operand, 2> inputs{*x, *y};
    return kernel->run.call(KernelContext(op, ctx, inputs, plan->attributes, {&out, 1},
                                          plan->inference.geometry.data()));
  });
  if (status.ok()) [[likely]] {
    return true;
  }
  if (allocates) *out = Tensor();
  *outcome = {std::move(status), kernel};
  return !absl::IsUnimplemented(outcome->status);
}

}  // namespace tenon::internal
