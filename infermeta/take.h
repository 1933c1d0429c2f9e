#pragma once

#include "tenon/core/infer_context.h"

namespace tenon::internal {

absl::Status InferTake(InferContext& ctx, const TensorMeta& x, const TensorMeta& indices,
                       int64_t axis, TensorMeta* out);

absl::Status InferTakeAlongAxis(InferContext& ctx, const TensorMeta& x, const TensorMeta& indices,
                                int64_t axis, TensorMeta* out);

}  // namespace tenon::internal
