#include "tenon/kernels/functors/pooling_ops.h"
#include "tenon/kernels/gpu/gpu_context.h"
#include "tenon/kernels/gpu/internal/driver.h"
#include "tenon/kernels/gpu/internal/op_literal.h"
#include "tenon/kernels/gpu/internal/pool_kernels.h"
#include "tenon/kernels/gpu/internal/queue_errors.h"
#include "tenon/kernels/gpu/internal/registration.h"

namespace tenon::internal::gpu {
namespace {

// Every tensor arrives in the key's layout. One whose two dense layouts coincide reads as
// contiguous, so either side may be the one that tells.
absl::StatusOr<PoolCall> CallOf(const GpuContext& ctx, const PoolWindow& window, const Tensor& x,
                                const Tensor& pooled) {
  TENON_ASSIGN_OR_RETURN(const DeviceLimits limits, LimitsOf(x.device()));
  const bool channels_last = x.layout() == kChannelsLast || pooled.layout() == kChannelsLast;
  return PoolCall{window, channels_last, x.dtype(), limits.multiprocessors, ctx.stream()};
}

// A maximum can be taken along the rows first and then across them, which pays for large windows
// that overlap. Returns the elements between the two passes, or 0 for one pass.
int64_t RowMaximaCount(const PoolWindow& window) {
  constexpr double kTapsPerWrite = 6;
  const auto& [depth, height, width] = window.axes;
  const auto taps = [](const WindowAxis& axis) {
    return static_cast<double>(std::min(axis.kernel, axis.input));
  };
  const auto rows = static_cast<double>(depth.input * height.input);
  const auto pooled_rows = static_cast<double>(depth.output * height.output);
  const double across = pooled_rows * taps(depth) * taps(height);
  const double in_two = rows * (taps(width) + kTapsPerWrite) + across;
  if (width.output > width.input || 1.5 * in_two >= across * taps(width)) return 0;
  return window.batch * window.channels * depth.input * height.input * width.output;
}

// Of two zeros the first must then win, as it does where indices are kept.
bool SettlesZeros(const GpuContext& ctx, const Tensor& x) {
  return ctx.device_context().exact() && IsFloating(x.dtype());
}

absl::Status MaxPool(const GpuContext& ctx, const Tensor& x, const PoolWindow& window,
                     Tensor* values) {
  TENON_ASSIGN_OR_RETURN(PoolCall call, CallOf(ctx, window, x, *values));
  if (SettlesZeros(ctx, x)) {
    TENON_ASSIGN_OR_RETURN(int64_t* winners, ctx.Scratch<int64_t>(values->numel()));
    return Launched(LaunchMaxPool(call, x.data(), values->mutable_data(), winners));
  }
  const void* source = x.data();
  if (SuitsSlidingMax(call, source, values->data()))
    return Launched(LaunchSlidingMax(call, source, values->mutable_data()));
  if (const int64_t count = RowMaximaCount(window); count != 0) {
    const auto unpooled = [](int64_t size) { return WindowAxis{size, size}; };
    const auto& [depth, height, width] = window.axes;
    TENON_ASSIGN_OR_RETURN(Tensor maxima, ctx.device_context().ScratchTensor({count}, x.dtype()));
    call.window.axes = {unpooled(depth.input), unpooled(height.input), width};
    TENON_RETURN_IF_ERROR(Launched(LaunchMaxPool(call, source, maxima.mutable_data(), nullptr)));
    call.window.axes = {depth, height, unpooled(width.output)};
    source = maxima.data();
  }
  return Launched(LaunchMaxPool(call, source, values->mutable_data(), nullptr));
}

size_t MaxPoolScratch(const GpuContext& ctx, const Tensor& x, const PoolWindow& window,
                      Tensor* values) {
  if (SettlesZeros(ctx, x)) return ScratchFootprint(values->numel() * sizeof(int64_t));
  return ScratchFootprint(RowMaximaCount(window) * SizeOf(x.dtype()));
}

absl::Status MaxPoolWithIndices(const GpuContext& ctx, const Tensor& x, const PoolWindow& window,
                                Tensor* values, Tensor* indices) {
  TENON_ASSIGN_OR_RETURN(const PoolCall call, CallOf(ctx, window, x, *values));
  return Launched(
      LaunchMaxPool(call, x.data(), values->mutable_data(), indices->mutable_data<int64_t>()));
}

absl::Status AveragePool(const GpuContext& ctx, const Tensor& x, const PoolWindow& window,
                         Tensor* values) {
  TENON_ASSIGN_OR_RETURN(const PoolCall call, CallOf(ctx, window, x, *values));
  return Launched(LaunchAveragePool(call, x.data(), values->mutable_data()));
}

absl::Status AveragePoolBackward(const GpuContext& ctx, const Tensor& grad, const Tensor& x,
                                 const PoolWindow& window, Tensor* grad_x) {
  TENON_ASSIGN_OR_RETURN(const PoolCall call, CallOf(ctx, window, x, grad));
  return Launched(LaunchAveragePoolBackward(call, grad.data(), grad_x->mutable_data()));
}

absl::Status RunMaxPoolBackward(const char* op, const GpuContext& ctx, const Tensor& grad,
                                const Tensor& x, const Tensor* indices, const PoolWindow& window,
                                Tensor* grad_x) {
  TENON_ASSIGN_OR_RETURN(const PoolCall call, CallOf(ctx, window, x, grad));
  IndexChecks checks;
  const int64_t* winners = nullptr;
  if (indices != nullptr) {
    TENON_ASSIGN_OR_RETURN(checks.tally, ctx.Scratch<IndexTally>(1));
    TENON_ASSIGN_OR_RETURN(checks.outside_plane, SinkFor(ctx.device_context().queue(), op));
    winners = indices->data<int64_t>();
  } else {
    TENON_ASSIGN_OR_RETURN(int64_t* found, ctx.Scratch<int64_t>(grad.numel()));
    TENON_RETURN_IF_ERROR(Launched(LaunchMaxPool(call, x.data(), nullptr, found)));
    winners = found;
  }
  return Launched(
      LaunchMaxPoolBackward(call, grad.data(), winners, checks, grad_x->mutable_data()));
}

template <OpLiteral kOp>
absl::Status MaxPoolBackward(const GpuContext& ctx, const Tensor& grad, const Tensor& x,
                             const Tensor* indices, const PoolWindow& window, Tensor* grad_x) {
  return RunMaxPoolBackward(kOp.text.data(), ctx, grad, x, indices, window, grad_x);
}

size_t MaxPoolBackwardScratch(const GpuContext& /*ctx*/, const Tensor& grad, const Tensor& /*x*/,
                              const Tensor* indices, const PoolWindow& /*window*/,
                              Tensor* /*grad_x*/) {
  return ScratchFootprint(indices != nullptr ? sizeof(IndexTally) : grad.numel() * sizeof(int64_t));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `options` are calls to chain on.
#define TENON_GPU_DENSE(op, kernel, options, ...)                          \
  TENON_INTERNAL_GPU_KERNEL(op, kContiguous, kernel, __VA_ARGS__) options; \
  TENON_INTERNAL_GPU_KERNEL(op, kChannelsLast, kernel, __VA_ARGS__) options
// NOLINTEND(bugprone-macro-parentheses)

#define TENON_GPU_MAX_BACKWARD(op, ...) \
  TENON_GPU_DENSE(op, MaxPoolBackward<#op>, .Scratch(MaxPoolBackwardScratch), __VA_ARGS__)

TENON_FOR_EACH_POOLING_OP(TENON_GPU_DENSE, max_pool, , MaxPool, .Scratch(MaxPoolScratch),
                          TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_GPU_DENSE, max_pool, _with_indices, MaxPoolWithIndices, ,
                          TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_GPU_MAX_BACKWARD, max_pool, _backward, TENON_FLOATING_TYPES);
// An exact average is left to the composite, which sums in the fixed order.
TENON_FOR_EACH_POOLING_OP(TENON_GPU_DENSE, avg_pool, , AveragePool, .Exact(false),
                          TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_GPU_DENSE, avg_pool, _backward, AveragePoolBackward, ,
                          TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal::gpu
