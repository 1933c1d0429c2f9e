#include "tenon/infermeta/products.h"

#include <cmath>

#include "tenon/infermeta/internal/checks.h"
#include "tenon/infermeta/promotion.h"

namespace tenon::internal {
namespace {

IntSpan BatchOf(const TensorMeta& matrices) {
  return IntSpan(matrices.shape).first(std::max(matrices.rank() - 2, 0));
}

int64_t FromEnd(const TensorMeta& tensor, int dim) { return tensor.shape[tensor.rank() - dim]; }

absl::Status CheckFactor(std::string_view name, const Operand& factor) {
  if (factor.meta() != nullptr && factor.meta()->rank() > 0) return absl::OkStatus();
  return InvalidArgument(name, " is ", factor, ", but must be a tensor of rank 1 or more");
}

absl::Status CheckGroups(const TensorMeta& weight, int64_t channels, int64_t groups) {
  if (groups < 1) return InvalidArgument("groups is ", groups, ", but must be at least 1");
  if (weight.shape[0] != kUnknownDim && weight.shape[0] % groups != 0) {
    return InvalidArgument("weight has ", weight.shape[0],
                           " output channels, which groups = ", groups, " does not divide");
  }
  if (channels == kUnknownDim ||
      (channels % groups == 0 && MayMatch({weight.shape[1]}, {channels / groups}))) {
    return absl::OkStatus();
  }
  return InvalidArgument("x has ", channels, " channels, but weight has shape ",
                         ToString(weight.shape), ", whose second size times groups = ", groups,
                         " must be that many");
}

}  // namespace

absl::Status InferMatmul(InferContext& ctx, const Operand& x, const Operand& y, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFactor("x", x));
  TENON_RETURN_IF_ERROR(CheckFactor("y", y));
  TENON_ASSIGN_OR_RETURN(out->dtype, About("x and y", CommonType(x, y)));
  if (out->dtype == DType::kBool) return InvalidArgument("x and y are bool, but must be numbers");
  const TensorMeta& left = *x.meta();
  const TensorMeta& right = *y.meta();
  // A half type would round an integer factor.
  if (IsHalf(out->dtype) && left.dtype != right.dtype) out->dtype = DType::kFloat32;
  ctx.set_key_dtype(out->dtype);
  const auto mismatch = [&](std::string_view rule) {
    return InvalidArgument("x has shape ", ToString(left.shape), " and y has ",
                           ToString(right.shape), ", but ", rule);
  };
  if (!MayMatch({FromEnd(left, 1)}, {FromEnd(right, std::min(right.rank(), 2))})) {
    return mismatch("x must have as many columns as y has rows");
  }
  out->shape = ToDims(BatchOf(left));
  if (!BroadcastShape(BatchOf(right), out->shape)) {
    return mismatch("their dims before the last two must broadcast");
  }
  if (left.rank() > 1) out->shape.push_back(FromEnd(left, 2));
  if (right.rank() > 1) out->shape.push_back(FromEnd(right, 1));
  return absl::OkStatus();
}

absl::Status InferConvolution(InferContext& ctx, int spatial_rank, const TensorMeta& x,
                              const TensorMeta& weight, const TensorMeta* bias,
                              WindowRequest request, int64_t groups, PoolWindow* window,
                              TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  TENON_RETURN_IF_ERROR(CheckSameDType("weight", weight, "x", x));
  TENON_RETURN_IF_ERROR(CheckSpatialRank("x", x, spatial_rank));
  if (weight.rank() != spatial_rank + 2 ||
      std::ranges::count(IntSpan(weight.shape).last(spatial_rank), 0) != 0) {
    return InvalidArgument("weight has shape ", ToString(weight.shape),
                           ", but must have output channels, input channels for each group, and ",
                           spatial_rank, " kernel sizes above 0");
  }
  const int leading = x.rank() - spatial_rank;
  if (leading == 1) ctx.RuleOutChannelsLast();
  window->spatial_rank = spatial_rank;
  window->batch = leading == 2 ? x.shape[0] : 1;
  window->channels = x.shape[leading - 1];
  TENON_RETURN_IF_ERROR(CheckGroups(weight, window->channels, groups));
  if (bias != nullptr) {
    TENON_RETURN_IF_ERROR(CheckSameDType("bias", *bias, "x", x));
    if (!MayMatch(bias->shape, {weight.shape[0]})) {
      return InvalidArgument("bias has shape ", ToString(bias->shape),
                             ", but must have one value for each of weight's ", weight.shape[0],
                             " output channels");
    }
  }
  Dims sizes = ToDims(IntSpan(x.shape).last(spatial_rank));
  Dims kernel = ToDims(IntSpan(weight.shape).last(spatial_rank));
  for (int i = 0; i < spatial_rank; ++i) {
    if (kernel[i] == kUnknownDim) std::tie(sizes[i], kernel[i]) = std::pair(kUnknownDim, 1);
  }
  if (request.stride.empty()) return InvalidArgument("stride is [], but must have a value");
  request.kernel_size = kernel;
  const absl::Span<WindowAxis> axes = absl::MakeSpan(window->axes).last(spatial_rank);
  TENON_RETURN_IF_ERROR(ResolveAxes(sizes, request, axes));
  *out = {x.shape, x.dtype, leading == 2 ? x.layout : kContiguous};
  // Such an x is in both layouts, so the weight decides, as it does in PyTorch.
  if (leading == 2 && DenseLayoutsCoincide(x.shape)) out->layout = weight.layout;
  out->shape[leading - 1] = weight.shape[0];
  for (int i = 0; i < spatial_rank; ++i) out->shape[leading + i] = axes[i].output;
  return absl::OkStatus();
}

absl::Status InferAttention(InferContext& /*ctx*/, const TensorMeta& query, const TensorMeta& key,
                            const TensorMeta& value, const TensorMeta* mask, bool /*causal*/,
                            std::optional<double> /*scale*/, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("query", query));
  TENON_RETURN_IF_ERROR(CheckSameDType("key", key, "query", query));
  TENON_RETURN_IF_ERROR(CheckSameDType("value", value, "query", query));
  Dims shape = ToDims(BatchOf(query));
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 ||
      !MayMatch({FromEnd(query, 1), FromEnd(key, 2)}, {FromEnd(key, 1), FromEnd(value, 2)}) ||
      !BroadcastShape(BatchOf(key), shape) || !BroadcastShape(BatchOf(value), shape)) {
    return InvalidArgument("query, key and value have shapes ", ToString(query.shape), ", ",
                           ToString(key.shape), " and ", ToString(value.shape),
                           ", but must be (..., L, E), (..., S, E) and (..., S, V), with leading "
                           "dims that broadcast");
  }
  shape.insert(shape.end(), {FromEnd(query, 2), FromEnd(key, 2)});
  if (mask != nullptr && IsInteger(mask->dtype)) {
    return InvalidArgument("mask is ", mask->dtype, ", but must be bool or floating");
  }
  if (mask != nullptr && !MayBroadcastTo(mask->shape, shape)) {
    return InvalidArgument("mask has shape ", ToString(mask->shape),
                           ", but must broadcast to the scores, ", ToString(shape));
  }
  shape.back() = FromEnd(value, 1);
  *out = {shape, query.dtype};
  return absl::OkStatus();
}

double AttentionScale(std::optional<double> scale, int64_t depth) {
  return scale.value_or(1 / std::sqrt(static_cast<double>(std::max<int64_t>(depth, 1))));
}

}  // namespace tenon::internal
