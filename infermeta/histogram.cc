#include "tenon/infermeta/histogram.h"

#include <algorithm>
#include <cmath>

#include "tenon/infermeta/internal/checks.h"
#include "tenon/infermeta/promotion.h"

namespace tenon {
namespace {

using internal::kHistogramRevision;

// Takes each size that `to` leaves unknown from `from`, which broadcasts to it.
void LearnSizes(IntSpan from, absl::Span<int64_t> to) {
  to = to.last(from.size());
  for (size_t dim = 0; dim < from.size(); ++dim) {
    if (to[dim] == kUnknownDim && from[dim] != 1) to[dim] = from[dim];
  }
}

void NoteBools(InferContext& ctx, const TensorMeta& input) {
  if (input.dtype == DType::kBool) ctx.RequireRevision(kHistogramRevision, "a bool input");
}

absl::Status CheckWeight(InferContext& ctx, const TensorMeta& x, const TensorMeta& weight) {
  NoteBools(ctx, weight);
  if (internal::MayMatch(x.shape, weight.shape)) return absl::OkStatus();
  ctx.RequireRevision(kHistogramRevision, "a weight that broadcasts");
  if (internal::MayBroadcastTo(weight.shape, x.shape)) return absl::OkStatus();
  return InvalidArgument("weight has shape ", ToString(weight.shape), ", but must have x's shape, ",
                         ToString(x.shape), ", or broadcast to it");
}

// An output with a row of `length` values for each slice of x.
absl::Status InferRows(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                       int64_t batch_dims, int64_t length, TensorMeta* rows) {
  NoteBools(ctx, x);
  rows->shape = x.shape;
  if (weight != nullptr) {
    TENON_RETURN_IF_ERROR(CheckWeight(ctx, x, *weight));
    LearnSizes(weight->shape, absl::MakeSpan(rows->shape));
  }
  if (const int most = std::min(x.rank(), kMaxRank - 1); batch_dims < 0 || batch_dims > most) {
    return InvalidArgument("batch_dims is ", batch_dims, ", but must be from 0 to ", most,
                           " for x of shape ", ToString(x.shape));
  }
  rows->shape.resize(batch_dims);
  rows->shape.push_back(length);
  return absl::OkStatus();
}

absl::Status InferCounts(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                         int64_t bins, bool density, int64_t batch_dims, TensorMeta* counts) {
  counts->dtype = weight != nullptr || density ? DType::kFloat64 : DType::kInt64;
  return InferRows(ctx, x, weight, batch_dims, bins, counts);
}

// Checks the dims of `edges` before its last, which choose a list for each slice.
absl::Status InferEdgeLists(InferContext& ctx, const TensorMeta& edges, TensorMeta* counts) {
  ctx.RequireRevision(kHistogramRevision, "a list of edges for each slice");
  const IntSpan lists = IntSpan(edges.shape).first(edges.rank() - 1);
  const auto slices = absl::MakeSpan(counts->shape).first(counts->rank() - 1);
  if (!internal::MayBroadcastTo(lists, slices)) {
    return InvalidArgument("edges has shape ", ToString(edges.shape),
                           ", but its dims before the last must broadcast to ", ToString(slices),
                           ", the dims of x that batch_dims = ", slices.size(), " keeps");
  }
  LearnSizes(lists, slices);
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

absl::Status internal::InferHistogram(InferContext& ctx, const TensorMeta& x,
                                      const TensorMeta* weight, int64_t bins, Scalar min,
                                      Scalar max, bool density, int64_t batch_dims,
                                      TensorMeta* counts) {
  TENON_RETURN_IF_ERROR(CheckBins(bins, min, max));
  return InferCounts(ctx, x, weight, bins, density, batch_dims, counts);
}

absl::Status internal::InferHistogramEdges(InferContext& ctx, const TensorMeta& x, int64_t bins,
                                           Scalar min, Scalar max, int64_t batch_dims,
                                           TensorMeta* edges) {
  TENON_RETURN_IF_ERROR(CheckBins(bins, min, max));
  if (batch_dims != 0) ctx.RequireRevision(kHistogramRevision, "batch_dims");
  edges->dtype = DType::kFloat64;
  return InferRows(ctx, x, nullptr, batch_dims, bins + 1, edges);
}

absl::Status internal::InferHistogramByEdges(InferContext& ctx, const TensorMeta& x,
                                             const TensorMeta& edges, const TensorMeta* weight,
                                             bool density, int64_t batch_dims,
                                             EdgeComparison* comparison, TensorMeta* counts) {
  TENON_RETURN_IF_ERROR(CheckNumeric("edges", edges));
  const int64_t count = edges.rank() == 0 ? 0 : edges.shape.back();
  if (count != kUnknownDim && (count < 2 || count > kMaxBins + 1)) {
    return InvalidArgument("edges has shape ", ToString(edges.shape),
                           ", but must be a list of 2 to ", kMaxBins + 1,
                           " values, or one such list for each slice");
  }
  TENON_ASSIGN_OR_RETURN(const DType common,
                         About("x and edges", PromoteTypes(x.dtype, edges.dtype)));
  comparison->dtype = IsHalf(common) ? DType::kFloat32 : common;
  TENON_RETURN_IF_ERROR(InferCounts(ctx, x, weight, count == kUnknownDim ? count : count - 1,
                                    density, batch_dims, counts));
  return edges.rank() == 1 ? absl::OkStatus() : InferEdgeLists(ctx, edges, counts);
}

absl::Status internal::InferBincount(InferContext& ctx, const TensorMeta& x,
                                     const TensorMeta* weight, int64_t minlength,
                                     TensorMeta* counts) {
  if (IsFloating(x.dtype))
    return InvalidArgument("x is ", x.dtype, ", but must be an integer dtype or bool");
  if (minlength < 0 || minlength > kMaxBins) {
    return InvalidArgument("minlength is ", minlength, ", but must be from 0 to ", kMaxBins);
  }
  return InferCounts(ctx, x, weight, kUnknownDim, /*density=*/false, /*batch_dims=*/0, counts);
}

}  // namespace tenon
