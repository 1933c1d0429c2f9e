// Infermeta of the histogram ops.
#pragma once

#include "tenon/core/infer_context.h"

namespace tenon {

inline constexpr int64_t kMaxBins = int64_t{1} << 28;

absl::Status InferHistogram(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                            int64_t bins, Scalar min, Scalar max, bool density, int64_t batch_dims,
                            TensorMeta* counts);

absl::Status InferHistogramEdges(InferContext& ctx, const TensorMeta& x, int64_t bins, Scalar min,
                                 Scalar max, TensorMeta* edges);

}  // namespace tenon
