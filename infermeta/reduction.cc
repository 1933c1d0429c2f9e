#include "tenon/infermeta/reduction.h"

#include <numeric>

#include "tenon/infermeta/internal/checks.h"

namespace tenon::internal {
namespace {

// As in PyTorch, a tensor of rank 0 is a row of one element.
absl::Status CheckRowAxis(const TensorMeta& x, int64_t axis) {
  if (x.rank() == 0 && (axis == 0 || axis == -1)) return absl::OkStatus();
  return ResolveAxis("x", x, axis).status();
}

DType SumDType(DType dtype) {
  return IsFloating(dtype) || dtype == DType::kUInt64 ? dtype : DType::kInt64;
}

absl::Status CheckEpsilon(double epsilon) {
  if (epsilon >= 0) return absl::OkStatus();
  return InvalidArgument("epsilon is ", epsilon, ", but must not be negative or NaN");
}

absl::Status CheckAffine(std::string_view name, const TensorMeta* parameter, IntSpan normalized) {
  if (parameter == nullptr) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(CheckFloating(name, *parameter));
  if (MayBroadcastTo(parameter->shape, normalized)) return absl::OkStatus();
  return InvalidArgument(name, " has shape ", ToString(parameter->shape),
                         ", but must broadcast to x's dims from axis on, ", ToString(normalized));
}

absl::Status CheckPerChannel(std::string_view name, const TensorMeta* values, int64_t channels) {
  if (values == nullptr) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(CheckFloating(name, *values));
  if (MayMatch(values->shape, {channels})) return absl::OkStatus();
  return InvalidArgument(name, " has shape ", ToString(values->shape),
                         ", but must have one value for each of x's ", channels, " channels");
}

}  // namespace

Dims SortedAxes(IntSpan axes, int rank) {
  if (axes.empty() || rank == 0) return AxesFrom(0, rank);
  Dims sorted;
  for (const int64_t axis : axes) sorted.push_back(FromFront(axis, rank));
  std::ranges::sort(sorted);
  return sorted;
}

Dims AxesFrom(int64_t first, int rank) {
  const int start = FromFront(first, rank);
  Dims axes(rank - start);
  std::iota(axes.begin(), axes.end(), start);
  return axes;
}

absl::Status InferReduced(const TensorMeta& x, IntSpan axes, bool keepdims, DType dtype,
                          TensorMeta* out) {
  if (!std::ranges::all_of(axes, [&](int64_t axis) { return CheckRowAxis(x, axis).ok(); })) {
    const int rank = std::max(x.rank(), 1);
    return InvalidArgument("axes is ", ToString(axes), ", but each must be from ", -rank, " to ",
                           rank - 1);
  }
  const Dims sorted = SortedAxes(axes, x.rank());
  if (x.rank() > 0 ? std::ranges::adjacent_find(sorted) != sorted.end() : axes.size() > 1) {
    return InvalidArgument("axes is ", ToString(axes), ", but may name each axis only once");
  }
  *out = {{}, dtype, keepdims ? x.layout : kContiguous};
  for (int dim = 0; dim < x.rank(); ++dim) {
    const bool is_reduced = std::ranges::binary_search(sorted, dim);
    if (!is_reduced || keepdims) out->shape.push_back(is_reduced ? 1 : x.shape[dim]);
  }
  return absl::OkStatus();
}

absl::Status InferSum(InferContext& /*ctx*/, const TensorMeta& x, IntSpan axes, bool keepdims,
                      TensorMeta* out) {
  return InferReduced(x, axes, keepdims, SumDType(x.dtype), out);
}

absl::Status InferMean(InferContext& /*ctx*/, const TensorMeta& x, IntSpan axes, bool keepdims,
                       TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  return InferReduced(x, axes, keepdims, x.dtype, out);
}

absl::Status InferExtreme(InferContext& /*ctx*/, const TensorMeta& x, IntSpan axes, bool keepdims,
                          TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferReduced(x, axes, keepdims, x.dtype, out));
  for (const int64_t axis : SortedAxes(axes, x.rank())) {
    if (x.shape[axis] != 0) continue;
    return InvalidArgument("x has shape ", ToString(x.shape), ", so axis ", axis,
                           " is empty and has no largest or least element");
  }
  return absl::OkStatus();
}

absl::Status InferTruth(InferContext& /*ctx*/, const TensorMeta& x, IntSpan axes, bool keepdims,
                        TensorMeta* out) {
  return InferReduced(x, axes, keepdims, DType::kBool, out);
}

absl::Status InferVar(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                      double /*correction*/, TensorMeta* out) {
  return InferMean(ctx, x, axes, keepdims, out);
}

absl::Status InferArgExtreme(InferContext& ctx, const TensorMeta& x, int64_t axis, bool keepdims,
                             TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckRowAxis(x, axis));
  TENON_RETURN_IF_ERROR(InferExtreme(ctx, x, {axis}, keepdims, out));
  out->dtype = DType::kInt64;
  return absl::OkStatus();
}

absl::Status InferCumsum(InferContext& /*ctx*/, const TensorMeta& x, int64_t axis,
                         TensorMeta* out) {
  *out = {x.shape, SumDType(x.dtype), x.layout};
  return CheckRowAxis(x, axis);
}

absl::Status InferSoftmax(InferContext& /*ctx*/, const TensorMeta& x, int64_t axis,
                          TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  *out = x;
  return CheckRowAxis(x, axis);
}

absl::Status InferLayerNorm(InferContext& /*ctx*/, const TensorMeta& x, const TensorMeta* weight,
                            const TensorMeta* bias, int64_t axis, double epsilon, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  TENON_ASSIGN_OR_RETURN(const int first, ResolveAxis("x", x, axis));
  TENON_RETURN_IF_ERROR(CheckAffine("weight", weight, IntSpan(x.shape).subspan(first)));
  TENON_RETURN_IF_ERROR(CheckAffine("bias", bias, IntSpan(x.shape).subspan(first)));
  *out = x;
  return CheckEpsilon(epsilon);
}

absl::Status InferRmsNorm(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                          int64_t axis, double epsilon, TensorMeta* out) {
  return InferLayerNorm(ctx, x, weight, nullptr, axis, epsilon, out);
}

absl::Status InferBatchNorm(InferContext& /*ctx*/, const TensorMeta& x, const TensorMeta& mean,
                            const TensorMeta& variance, const TensorMeta* weight,
                            const TensorMeta* bias, double epsilon, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  if (x.rank() < 2) {
    return InvalidArgument("x has shape ", ToString(x.shape), ", but must be (N, C, ...)");
  }
  TENON_RETURN_IF_ERROR(CheckPerChannel("mean", &mean, x.shape[1]));
  TENON_RETURN_IF_ERROR(CheckPerChannel("variance", &variance, x.shape[1]));
  TENON_RETURN_IF_ERROR(CheckPerChannel("weight", weight, x.shape[1]));
  TENON_RETURN_IF_ERROR(CheckPerChannel("bias", bias, x.shape[1]));
  *out = x;
  return CheckEpsilon(epsilon);
}

}  // namespace tenon::internal
