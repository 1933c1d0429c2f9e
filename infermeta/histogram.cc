#include "tenon/infermeta/histogram.h"

#include <algorithm>
#include <cmath>

#include "tenon/infermeta/internal/checks.h"
#include "tenon/infermeta/promotion.h"

namespace tenon {
namespace {

absl::Status CheckWeight(const TensorMeta& x, const TensorMeta& weight) {
  TENON_RETURN_IF_ERROR(internal::CheckNumeric("weight", weight));
  if (internal::MayMatch(x.shape, weight.shape)) return absl::OkStatus();
  return InvalidArgument("weight has shape ", ToString(weight.shape), ", but must have x's shape, ",
                         ToString(x.shape));
}

absl::Status InferCounts(const TensorMeta& x, const TensorMeta* weight, int64_t bins, bool density,
                         int64_t batch_dims, TensorMeta* counts) {
  if (weight != nullptr) TENON_RETURN_IF_ERROR(CheckWeight(x, *weight));
  if (const int most = std::min(x.rank(), kMaxRank - 1); batch_dims < 0 || batch_dims > most) {
    return InvalidArgument("batch_dims is ", batch_dims, ", but must be from 0 to ", most,
                           " for x of shape ", ToString(x.shape));
  }
  // A size that x leaves unknown is taken from the weight.
  for (int64_t dim = 0; dim < batch_dims; ++dim) {
    counts->shape.push_back(std::max(x.shape[dim], (weight != nullptr ? *weight : x).shape[dim]));
  }
  counts->shape.push_back(bins);
  counts->dtype = weight != nullptr || density ? DType::kFloat64 : DType::kInt64;
  return absl::OkStatus();
}

}  // namespace

absl::Status internal::CheckBins(int64_t bins, const Scalar& min, const Scalar& max) {
  if (bins < 1 || bins > kMaxBins) {
    return InvalidArgument("bins is ", bins, ", but must be from 1 to ", kMaxBins);
  }
  if (!std::isfinite(min.To<double>()) || !std::isfinite(max.To<double>())) {
    return InvalidArgument("min is ", min, " and max is ", max, ", but both must be finite");
  }
  if (min > max) {
    return InvalidArgument("min is ", min, " and max is ", max, ", but min must not be above max");
  }
  return absl::OkStatus();
}

absl::Status internal::InferHistogram(InferContext& /*ctx*/, const TensorMeta& x,
                                      const TensorMeta* weight, int64_t bins, Scalar min,
                                      Scalar max, bool density, int64_t batch_dims,
                                      TensorMeta* counts) {
  TENON_RETURN_IF_ERROR(CheckNumeric("x", x));
  TENON_RETURN_IF_ERROR(CheckBins(bins, min, max));
  return InferCounts(x, weight, bins, density, batch_dims, counts);
}

absl::Status internal::InferHistogramEdges(InferContext& /*ctx*/, const TensorMeta& x, int64_t bins,
                                           Scalar min, Scalar max, TensorMeta* edges) {
  TENON_RETURN_IF_ERROR(CheckNumeric("x", x));
  TENON_RETURN_IF_ERROR(CheckBins(bins, min, max));
  *edges = {{bins + 1}, DType::kFloat64};
  return absl::OkStatus();
}

absl::Status internal::InferHistogramByEdges(InferContext& /*ctx*/, const TensorMeta& x,
                                             const TensorMeta& edges, const TensorMeta* weight,
                                             bool density, int64_t batch_dims,
                                             EdgeComparison* comparison, TensorMeta* counts) {
  TENON_RETURN_IF_ERROR(CheckNumeric("x", x));
  TENON_RETURN_IF_ERROR(CheckNumeric("edges", edges));
  const int64_t count = edges.rank() == 1 ? edges.shape[0] : 0;
  if (count != kUnknownDim && (count < 2 || count > kMaxBins + 1)) {
    return InvalidArgument("edges has shape ", ToString(edges.shape),
                           ", but must be a list of 2 to ", kMaxBins + 1, " values");
  }
  TENON_ASSIGN_OR_RETURN(const DType common,
                         About("x and edges", PromoteTypes(x.dtype, edges.dtype)));
  comparison->dtype = IsHalf(common) ? DType::kFloat32 : common;
  return InferCounts(x, weight, count == kUnknownDim ? count : count - 1, density, batch_dims,
                     counts);
}

absl::Status internal::InferBincount(InferContext& /*ctx*/, const TensorMeta& x,
                                     const TensorMeta* weight, int64_t minlength,
                                     TensorMeta* counts) {
  if (!IsInteger(x.dtype))
    return InvalidArgument("x is ", x.dtype, ", but must be an integer dtype");
  if (minlength < 0 || minlength > kMaxBins) {
    return InvalidArgument("minlength is ", minlength, ", but must be from 0 to ", kMaxBins);
  }
  return InferCounts(x, weight, kUnknownDim, /*density=*/false, /*batch_dims=*/0, counts);
}

}  // namespace tenon
