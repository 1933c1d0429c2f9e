// Reductions, cumsum, softmax and the norms.
#include "tenon/infermeta/reduction.h"

#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/gpu/internal/driver.h"
#include "tenon/kernels/gpu/internal/registration.h"
#include "tenon/kernels/gpu/internal/row_kernels.h"

namespace tenon::internal::gpu {
namespace {

RowCall RowsOf(const Tensor& x, IntSpan axes, Tensor* out) {
  return {RowWalk::Of(x, axes, *out), x.data(), x.dtype(), out->mutable_data(), out->dtype()};
}

int64_t ChunksIn(int64_t length) { return (length + kSumChunk - 1) / kSumChunk; }

// Each pass leaves a row's chunks' results in scratch, until one chunk is left.
template <Reducer kReducer, bool kAverages = false>
absl::Status Reduce(const GpuContext& ctx, const Tensor& x, IntSpan axes, bool /*keepdims*/,
                    Tensor* out) {
  RowCall call = RowsOf(x, axes, out);
  const auto divisor = static_cast<double>(kAverages ? call.walk.elements.count : 1);
  const DType wide = VisitDType(x.dtype(), []<typename T>() { return kDTypeOf<WideType<T>>; });
  while (call.walk.elements.count > kSumChunk) {
    const int64_t chunks = ChunksIn(call.walk.elements.count);
    RowCall pass = call;
    TENON_ASSIGN_OR_RETURN(pass.out, ctx.Scratch<double>(out->numel() * chunks));
    pass.out_dtype = wide;
    int64_t stride = chunks;
    for (int axis = call.walk.rows.rank; axis-- > 0; stride *= call.walk.rows.axes[axis].size) {
      pass.walk.rows.axes[axis].strides[1] = call.walk.rows.axes[axis].strides[0] = stride;
    }
    TENON_RETURN_IF_ERROR(Launched(LaunchReduceChunks(pass, kReducer, 1, ctx.stream())));
    call.walk.elements = {};
    call.walk.elements.Append({chunks, {1, 0}});
    std::tie(call.x, call.x_dtype) = std::pair(pass.out, wide);
  }
  return Launched(LaunchReduceChunks(call, kReducer, divisor, ctx.stream()));
}

size_t ReduceScratch(const GpuContext& /*ctx*/, const Tensor& x, IntSpan /*axes*/,
                     bool /*keepdims*/, Tensor* out) {
  size_t bytes = 0;
  for (int64_t length = x.numel() / out->numel(); length > kSumChunk; length = ChunksIn(length)) {
    bytes += ScratchFootprint(out->numel() * ChunksIn(length) * sizeof(double));
  }
  return bytes;
}

absl::Status Cumsum(const GpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  return Launched(LaunchCumsum(RowsOf(x, {axis}, out), ctx.stream()));
}

template <bool kTakesLog>
absl::Status Softmax(const GpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  return Launched(LaunchSoftmax(RowsOf(x, {axis}, out), kTakesLog, ctx.stream()));
}

Walk OverRow(const Tensor* parameter, IntSpan shape) {
  if (parameter == nullptr) return {};
  Walk walk(parameter->data(), parameter->dtype());
  for (int dim = 1; dim <= std::ssize(shape); ++dim) {
    walk.Extend(shape[shape.size() - dim], MatmulWalk::StrideOf(*parameter, dim));
  }
  return walk;
}

template <bool kCenters>
absl::Status Normalize(const GpuContext& ctx, const Tensor& x, const Tensor* weight,
                       const Tensor* bias, int64_t axis, double epsilon, Tensor* out) {
  const Dims axes = AxesFrom(axis, x.rank());
  const IntSpan shape = x.shape().last(axes.size());
  return Launched(LaunchNorm(RowsOf(x, axes, out),
                             {kCenters, epsilon, OverRow(weight, shape), OverRow(bias, shape)},
                             ctx.stream()));
}

absl::Status RmsNorm(const GpuContext& ctx, const Tensor& x, const Tensor* weight, int64_t axis,
                     double epsilon, Tensor* out) {
  return Normalize<false>(ctx, x, weight, nullptr, axis, epsilon, out);
}

TENON_GPU(tenon::sum, Reduce<Reducer::kSum>, TENON_ALL_TYPES).Scratch(ReduceScratch);
TENON_GPU(tenon::mean, (Reduce<Reducer::kSum, true>), TENON_FLOATING_TYPES).Scratch(ReduceScratch);
TENON_GPU(tenon::amax, Reduce<Reducer::kMax>, TENON_ALL_TYPES).Scratch(ReduceScratch);
TENON_GPU(tenon::amin, Reduce<Reducer::kMin>, TENON_ALL_TYPES).Scratch(ReduceScratch);
TENON_GPU(tenon::cumsum, Cumsum, TENON_ALL_TYPES);
TENON_GPU(tenon::softmax, Softmax<false>, TENON_FLOATING_TYPES);
TENON_GPU(tenon::log_softmax, Softmax<true>, TENON_FLOATING_TYPES);
TENON_GPU(tenon::layer_norm, Normalize<true>, TENON_FLOATING_TYPES);
TENON_GPU(tenon::rms_norm, RmsNorm, TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal::gpu
