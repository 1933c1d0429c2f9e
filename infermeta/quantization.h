#pragma once

#include <optional>

#include "tenon/core/infer_context.h"

namespace tenon::internal {

absl::Status InferQuantize(InferContext& ctx, const TensorMeta& x, const Operand& scale,
                           const Operand& zero_point, std::optional<DType> dtype, int64_t axis,
                           TensorMeta* out);

absl::Status InferDequantize(InferContext& ctx, const TensorMeta& x, const Operand& scale,
                             const Operand& zero_point, std::optional<DType> dtype, int64_t axis,
                             TensorMeta* out);

}  // namespace tenon::internal
