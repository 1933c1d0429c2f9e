#include "tenon/core/internal/plain_call.h"

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/short_way.h"
#include "tenon/core/internal/typed_call.h"

namespace tenon::internal {

struct PlainPlan {
  bool is_usable = false;
  DType result = {};
  Inference inference;
};

namespace {

// Null if there is no memory for it.
[[gnu::noinline]] const PlainPlan* MakePlan(const Op& op, DType dtype) try {
  auto plan = std::make_unique<PlainPlan>();
  const TensorMeta meta{{}, dtype};
  const Operands inputs(op.inputs().size(), meta);
  plan->is_usable = InferCall(op, inputs, OpEntry::Of(op).defaults, &plan->inference).ok() &&
                    plan->inference.key_dtype == dtype;
  if (plan->is_usable) plan->result = plan->inference.outputs[0].dtype;
  plan->inference.inputs.clear();
  const PlainPlan* earlier = nullptr;
  std::atomic<const PlainPlan*>& kept = OpEntry::Of(op).plain_plans[static_cast<int>(dtype)];
  return kept.compare_exchange_strong(earlier, plan.get()) ? plan.release() : earlier;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

bool AllowPlainCalls(std::string_view op) { return OpEntry::Named(op).allows_plain_calls = true; }

bool ArePlainAttributes(const Op& op, absl::Span<const Attribute> attributes) {
  const OpEntry& entry = OpEntry::Of(op);
  if (!entry.allows_plain_calls) return false;
  return std::ranges::equal(
      attributes, entry.defaults, [](const Attribute& given, const Attribute& standard) {
        const Scalar* value = given.GetIf<Scalar>();
        const Scalar* usual = standard.GetIf<Scalar>();
        return value != nullptr && usual != nullptr && IsSameInteger(*value, *usual);
      });
}

[[gnu::flatten, gnu::hot]] bool TryPlainCall(const OpEntry& entry, const Tensor* x, const Tensor* y,
                                             Tensor* out, const CallOptions& options,
                                             Outcome* outcome) {
  if (x == nullptr || y == nullptr || out == nullptr || !options.backend.empty() ||
      options.queue != nullptr || !entry.declared || IsWatched()) [[unlikely]] {
    return false;
  }
  const Op& op = *entry.declared;
  const DType dtype = x->dtype();
  const IntSpan shape = x->shape();
  const int64_t numel = x->numel();
  if (numel == 0 || x->layout() != kContiguous || !x->device().is_host() ||
      !IsOnHostAs(*y, shape, numel, dtype, kContiguous)) [[unlikely]] {
    return false;
  }
  const PlainPlan* kept =
      entry.plain_plans[static_cast<int>(dtype)].load(std::memory_order_acquire);
  const PlainPlan* plan = kept != nullptr ? kept : MakePlan(op, dtype);
  const Kernel* kernel =
      entry.plain_kernels[static_cast<int>(dtype)].load(std::memory_order_acquire);
  if (plan == nullptr || !plan->is_usable || kernel == nullptr || !kernel->fault.ok())
      [[unlikely]] {
    return false;
  }

  const DType result = plan->result;
  const bool allocates = !out->defined();
  if (!allocates && (!IsOnHostAs(*out, shape, numel, result, kContiguous) || out->read_only() ||
                     WouldSpoil(op, *x, *out) || WouldSpoil(op, *y, *out))) [[unlikely]] {
    return false;
  }
  if (allocates) {
    Allocator& allocator = options.allocator != nullptr ? *options.allocator : DefaultAllocator();
    outcome->status =
        NoThrow([&] { return TensorAccess::AllocateLike(*x, result, allocator, out); });
    if (!outcome->status.ok()) [[unlikely]] {
      *out = Tensor();
      return true;
    }
  }
  const std::array<Operand, 2> inputs{*x, *y};
  absl::Status status =
      RunAsGiven(op, *kernel, inputs, entry.defaults, plan->inference, out, options);
  if (status.ok()) [[likely]] {
    return true;
  }
  if (allocates) *out = Tensor();
  *outcome = {std::move(status), kernel};
  return !absl::IsUnimplemented(outcome->status);
}

}  // namespace tenon::internal
