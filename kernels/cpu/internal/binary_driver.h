// Feeds operands of any strides and dtypes to a binary loop, in tiles and on several threads.
#pragma once

#include "tenon/core/cpu_context.h"
#include "tenon/core/operand.h"
#include "tenon/kernels/cpu/internal/binary_simd.h"

namespace tenon::internal {

// `dtype` is the common type, or float32 for a division of integers. `alpha` is read by kAddScaled.
void RunBinary(const CpuContext& ctx, BinaryOp op, DType dtype, const Operand& x, const Operand& y,
               Tensor* out, const Scalar& alpha = 1);

}  // namespace tenon::internal
