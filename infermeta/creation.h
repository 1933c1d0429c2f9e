// Shape inference for the ops that make a tensor, or a border or a triangle of one.
#pragma once

#include <optional>

#include "tenon/core/infer_context.h"

namespace tenon::internal {

absl::Status InferFull(InferContext& ctx, IntSpan shape, Scalar value, std::optional<DType> dtype,
                       TensorMeta* out);

absl::Status InferArange(InferContext& ctx, Scalar start, Scalar stop, Scalar step,
                         std::optional<DType> dtype, TensorMeta* out);

// Whether arange counts in integers, and not in float64.
inline bool CountsExactly(Scalar start, Scalar stop, Scalar step) {
  return start.Whole() && stop.Whole() && step.Whole();
}

// What pad's `padding` adds to one dim.
struct Border {
  int64_t before = 0;
  int64_t after = 0;
};
Border BorderOf(IntSpan padding, int dim, int rank);

absl::Status InferPad(InferContext& ctx, const TensorMeta& x, IntSpan padding,
                      std::string_view mode, Scalar value, TensorMeta* out);

absl::Status InferTriangle(InferContext& ctx, const TensorMeta& x, int64_t diagonal,
                           TensorMeta* out);

}  // namespace tenon::internal
