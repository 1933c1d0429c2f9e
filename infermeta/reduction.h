// Shape inference for the ops that work along axes: reductions, cumsum, softmax and the norms.
#pragma once

#include "tenon/core/infer_context.h"

namespace tenon::internal {

// The axes that a checked list names, from the front and in order. An empty list names them all.
Dims SortedAxes(IntSpan axes, int rank);

// Those from `first` to the last.
Dims AxesFrom(int64_t first, int rank);

// Checks the axes of any reduction, whose result is `dtype`.
absl::Status InferReduced(const TensorMeta& x, IntSpan axes, bool keepdims, DType dtype,
                          TensorMeta* out);

absl::Status InferSum(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                      TensorMeta* out);
absl::Status InferMean(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                       TensorMeta* out);
absl::Status InferExtreme(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                          TensorMeta* out);
absl::Status InferTruth(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                        TensorMeta* out);
absl::Status InferVar(InferContext& ctx, const TensorMeta& x, IntSpan axes, bool keepdims,
                      double correction, TensorMeta* out);
absl::Status InferArgExtreme(InferContext& ctx, const TensorMeta& x, int64_t axis, bool keepdims,
                             TensorMeta* out);
absl::Status InferCumsum(InferContext& ctx, const TensorMeta& x, int64_t axis, TensorMeta* out);

absl::Status InferSoftmax(InferContext& ctx, const TensorMeta& x, int64_t axis, TensorMeta* out);
absl::Status InferLayerNorm(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                            const TensorMeta* bias, int64_t axis, double epsilon, TensorMeta* out);
absl::Status InferRmsNorm(InferContext& ctx, const TensorMeta& x, const TensorMeta* weight,
                          int64_t axis, double epsilon, TensorMeta* out);
absl::Status InferBatchNorm(InferContext& ctx, const TensorMeta& x, const TensorMeta& mean,
                            const TensorMeta& variance, const TensorMeta* weight,
                            const TensorMeta* bias, double epsilon, TensorMeta* out);

}  // namespace tenon::internal
