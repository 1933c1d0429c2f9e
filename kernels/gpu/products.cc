#include "tenon/core/internal/shapes.h"
#include "tenon/kernels/gpu/internal/driver.h"
#include "tenon/kernels/gpu/internal/product_kernels.h"
#include "tenon/kernels/gpu/internal/registration.h"

namespace tenon::internal::gpu {
namespace {

absl::Status Matmul(const GpuContext& ctx, const Tensor& x, const Tensor& y, Tensor* out) {
  return Launched(
      LaunchMatmul({MatmulWalk::Of(x, y, *out), x.data(), y.data(), out->mutable_data()}, x.dtype(),
                   ctx.stream()));
}

absl::Status Conv(const GpuContext& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias,
                  const PoolWindow& window, Tensor* out) {
  const int rank = window.spatial_rank;
  const auto stride = [](const Tensor& tensor, int from_end) {
    return MatmulWalk::StrideOf(tensor, from_end);
  };
  const int64_t channels = weight.shape()[1];
  const int64_t groups = channels == 0 ? 1 : window.channels / channels;
  MatmulWalk walk{window.output_plane(),
                  CountOf(weight.shape().subspan(1)),
                  weight.shape()[0] / groups,
                  {0, stride(x, rank + 1)},
                  {weight.strides()[1], weight.strides()[0]},
                  {out->layout() == kChannelsLast ? weight.shape()[0] : 1, stride(*out, rank + 1)},
                  {}};
  walk.batch.Append({window.batch, {stride(x, rank + 2), 0, stride(*out, rank + 2)}});
  walk.batch.Append(
      {groups, {channels * walk.x.column, walk.n * walk.y.column, walk.n * walk.out.column}});
  ConvCall call{{walk, x.data(), weight.data(), out->mutable_data()},
                window.axes,
                {},
                {},
                channels,
                groups,
                bias != nullptr ? bias->data() : nullptr,
                bias != nullptr ? bias->strides()[0] : 0};
  std::ranges::copy_backward(x.strides().last(rank), call.x_strides.end());
  std::ranges::copy_backward(weight.strides().last(rank), call.weight_strides.end());
  return Launched(LaunchConv(call, x.dtype(), ctx.stream()));
}

TENON_GPU(tenon::matmul, Matmul, TENON_NUMERIC_TYPES);
TENON_GPU(tenon::conv1d, Conv, TENON_FLOATING_TYPES);
TENON_GPU(tenon::conv2d, Conv, TENON_FLOATING_TYPES);
TENON_GPU(tenon::conv3d, Conv, TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal::gpu
