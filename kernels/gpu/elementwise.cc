#include "tenon/infermeta/elementwise.h"

#include "tenon/infermeta/promotion.h"
#include "tenon/kernels/gpu/internal/elementwise_plan.h"
#include "tenon/kernels/gpu/internal/op_literal.h"
#include "tenon/kernels/gpu/internal/queue_errors.h"
#include "tenon/kernels/gpu/internal/registration.h"

namespace tenon::internal::gpu {
namespace {

using enum ElementOp;

// For ops that compute in their output's dtype.
template <ElementOp kOp>
absl::Status Arithmetic(const GpuContext& ctx, const Operand& x, const Operand& y, Tensor* out) {
  return RunElementwise(ctx, kOp, out->dtype(), {x, y}, out);
}

template <ElementOp kOp>
absl::Status WithAlpha(const GpuContext& ctx, const Operand& x, const Operand& y, Scalar alpha,
                       Tensor* out) {
  if (alpha == 1) return Arithmetic<kOp>(ctx, x, y, out);
  // Negation is exact in floats and wraps in integers, so subtraction needs no code of its own.
  if constexpr (kOp == kSubtract) {
    alpha = IsFloating(out->dtype()) ? Scalar(-alpha.To<double>()) : 0 - alpha.To<uint64_t>();
  }
  return RunElementwise(ctx, kAddScaled, out->dtype(), {x, y, alpha}, out);
}

template <ElementOp kOp, OpLiteral kName>
absl::Status Division(const GpuContext& ctx, const Operand& x, const Operand& y, Tensor* out) {
  if (IsFloating(out->dtype()) || y.is_scalar()) return Arithmetic<kOp>(ctx, x, y, out);
  TENON_ASSIGN_OR_RETURN(const ErrorSink sink,
                         SinkFor(ctx.device_context().queue(), kName.text.data()));
  return RunElementwise(ctx, kOp, out->dtype(), {x, y}, out, sink);
}

// For ops that give bool, and compute in the operands' common type.
absl::Status Predicate(const GpuContext& ctx, ElementOp op, const Operand& x, const Operand& y,
                       Tensor* out) {
  TENON_ASSIGN_OR_RETURN(const DType common, CommonType(x, y));
  return RunElementwise(ctx, op, common, {x, y}, out);
}

template <ElementOp kOp, bool kSwapped = false>
absl::Status Comparison(const GpuContext& ctx, const Operand& x, const Operand& y,
                        const ComparisonPlan& plan, Tensor* out) {
  if (!plan.constant_result) return Predicate(ctx, kOp, kSwapped ? y : x, kSwapped ? x : y, out);
  return RunElementwise(ctx, kCopy, DType::kBool, {Operand(*plan.constant_result)}, out);
}

template <ElementOp kOp>
absl::Status Logical(const GpuContext& ctx, const Operand& x, const Operand& y, Tensor* out) {
  return Predicate(ctx, kOp, x, y, out);
}

template <ElementOp kOp>
absl::Status Ternary(const GpuContext& ctx, const Operand& x, const Operand& y, const Operand& z,
                     Tensor* out) {
  return RunElementwise(ctx, kOp, out->dtype(), {x, y, z}, out);
}

absl::Status Cast(const GpuContext& ctx, const Tensor& x, DType /*dtype*/, Tensor* out) {
  return CopyOnDevice(ctx, x, out);
}

TENON_GPU(add, WithAlpha<kAdd>, TENON_ALL_TYPES);
TENON_GPU(subtract, WithAlpha<kSubtract>, TENON_NUMERIC_TYPES);
TENON_GPU(multiply, Arithmetic<kMultiply>, TENON_ALL_TYPES);
TENON_GPU(divide, Arithmetic<kDivide>, TENON_ALL_TYPES);
TENON_GPU(floor_divide, (Division<kFloorDivide, "floor_divide">), TENON_NUMERIC_TYPES);
TENON_GPU(trunc_divide, (Division<kTruncDivide, "trunc_divide">), TENON_NUMERIC_TYPES);
TENON_GPU(remainder, (Division<kRemainder, "remainder">), TENON_NUMERIC_TYPES);
TENON_GPU(fmod, (Division<kFmod, "fmod">), TENON_NUMERIC_TYPES);
TENON_GPU(pow, Arithmetic<kPow>, TENON_NUMERIC_TYPES);
TENON_GPU(atan2, Arithmetic<kAtan2>, TENON_ALL_TYPES);
TENON_GPU(hypot, Arithmetic<kHypot>, TENON_ALL_TYPES);
TENON_GPU(copysign, Arithmetic<kCopysign>, TENON_ALL_TYPES);
TENON_GPU(maximum, Arithmetic<kMaximum>, TENON_ALL_TYPES);
TENON_GPU(minimum, Arithmetic<kMinimum>, TENON_ALL_TYPES);
TENON_GPU(fmax, Arithmetic<kFmax>, TENON_NUMERIC_TYPES);
TENON_GPU(fmin, Arithmetic<kFmin>, TENON_NUMERIC_TYPES);
TENON_GPU(equal, Comparison<kEqual>, TENON_ALL_TYPES);
TENON_GPU(not_equal, Comparison<kNotEqual>, TENON_ALL_TYPES);
TENON_GPU(less, Comparison<kLess>, TENON_ALL_TYPES);
TENON_GPU(less_equal, Comparison<kLessEqual>, TENON_ALL_TYPES);
TENON_GPU(greater, (Comparison<kLess, /*kSwapped=*/true>), TENON_ALL_TYPES);
TENON_GPU(greater_equal, (Comparison<kLessEqual, /*kSwapped=*/true>), TENON_ALL_TYPES);
TENON_GPU(logical_and, Logical<kLogicalAnd>, TENON_ALL_TYPES);
TENON_GPU(logical_or, Logical<kLogicalOr>, TENON_ALL_TYPES);
TENON_GPU(logical_xor, Logical<kLogicalXor>, TENON_ALL_TYPES);
TENON_GPU(bitwise_and, Arithmetic<kBitwiseAnd>, bool, TENON_INTEGER_TYPES);
TENON_GPU(bitwise_or, Arithmetic<kBitwiseOr>, bool, TENON_INTEGER_TYPES);
TENON_GPU(bitwise_xor, Arithmetic<kBitwiseXor>, bool, TENON_INTEGER_TYPES);
TENON_GPU(left_shift, Arithmetic<kLeftShift>, TENON_INTEGER_TYPES);
TENON_GPU(right_shift, Arithmetic<kRightShift>, TENON_INTEGER_TYPES);
TENON_GPU(clamp, Ternary<kClamp>, TENON_ALL_TYPES);
TENON_GPU(where, Ternary<kWhere>, TENON_ALL_TYPES);
TENON_GPU(cast, Cast, TENON_ALL_TYPES);
TENON_GPU(copy, CopyOnDevice, TENON_ALL_TYPES);

}  // namespace
}  // namespace tenon::internal::gpu
