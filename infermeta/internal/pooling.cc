#include "tenon/infermeta/internal/pooling.h"

#include "tenon/infermeta/internal/checks.h"

namespace tenon::internal {
namespace {

absl::Status CheckLikePooled(std::string_view name, const TensorMeta& tensor, DType dtype,
                             IntSpan shape) {
  if (tensor.dtype == dtype && MayMatch(tensor.shape, shape)) return absl::OkStatus();
  return InvalidArgument(name, " is ", tensor.dtype, ToString(tensor.shape), ", but must be ",
                         dtype, ToString(shape), " to match the forward pass on x");
}

}  // namespace

absl::Status InferPool(InferContext& ctx, int spatial_rank, const TensorMeta& x,
                       const PoolRequest& request, PoolWindow* window, TensorMeta* values) {
  if (request.averages) TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  TENON_RETURN_IF_ERROR(CheckSpatialRank("x", x, spatial_rank));
  if (request.divisor_override == 0) {
    return InvalidArgument("divisor_override is 0, but must be another integer, or left out");
  }
  const int leading = x.rank() - spatial_rank;
  if (leading == 1) ctx.RuleOutChannelsLast();
  window->spatial_rank = spatial_rank;
  window->batch = leading == 2 ? x.shape[0] : 1;
  window->channels = x.shape[leading - 1];
  window->count_include_pad = request.count_include_pad;
  window->divisor_override = request.divisor_override.value_or(0);
  const absl::Span<WindowAxis> axes = absl::MakeSpan(window->axes).last(spatial_rank);
  const auto resolve = [&](const auto& windows) {
    return ResolveAxes(IntSpan(x.shape).last(spatial_rank), windows, axes);
  };
  TENON_RETURN_IF_ERROR(std::visit(resolve, request.windows));

  *values = x;
  for (int i = 0; i < spatial_rank; ++i) values->shape[leading + i] = axes[i].output;
  return absl::OkStatus();
}

absl::Status InferPoolBackward(InferContext& ctx, int spatial_rank, const TensorMeta& grad,
                               const TensorMeta& x, const TensorMeta* indices,
                               const PoolRequest& request, PoolWindow* window, TensorMeta* grad_x) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  TensorMeta pooled;
  TENON_RETURN_IF_ERROR(InferPool(ctx, spatial_rank, x, request, window, &pooled));
  TENON_RETURN_IF_ERROR(CheckLikePooled("grad", grad, x.dtype, pooled.shape));
  if (indices != nullptr) {
    TENON_RETURN_IF_ERROR(CheckLikePooled("indices", *indices, DType::kInt64, pooled.shape));
  }
  ctx.set_key_layout(x.layout);
  *grad_x = x;
  return absl::OkStatus();
}

absl::Status InferAdaptiveBackward(InferContext& ctx, int spatial_rank, const TensorMeta& grad,
                                   const TensorMeta& x, const TensorMeta* indices,
                                   PoolWindow* window, TensorMeta* grad_x) {
  TENON_RETURN_IF_ERROR(CheckSpatialRank("grad", grad, spatial_rank));
  const PoolRequest request{
      AdaptiveRequest{IntSpan(grad.shape).last(spatial_rank), /*is_from_gradient=*/true}};
  return InferPoolBackward(ctx, spatial_rank, grad, x, indices, request, window, grad_x);
}

}  // namespace tenon::internal
