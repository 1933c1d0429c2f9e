// The elementwise ops. There are no shifts: they show what the fallback policy does.
#include "backend.h"
#include "known_queues.h"
#include "map.h"

namespace tenon::opencl {
namespace {

using sdk::Context;
using sdk::kDTypeOf;
using sdk::Operand;
using sdk::Output;

constexpr auto kOperations = std::to_array<std::pair<std::string_view, Operation>>({
    {"add", kAdd},
    {"subtract", kSubtract},
    {"multiply", kMultiply},
    {"divide", kDivide},
    {"floor_divide", kFloorDivide},
    {"trunc_divide", kTruncDivide},
    {"remainder", kRemainder},
    {"fmod", kFmod},
    {"pow", kPow},
    {"atan2", kAtan2},
    {"hypot", kHypot},
    {"copysign", kCopysign},
    {"maximum", kMaximum},
    {"minimum", kMinimum},
    {"fmax", kFmax},
    {"fmin", kFmin},
    {"equal", kEqual},
    {"not_equal", kNotEqual},
    {"less", kLess},
    {"less_equal", kLessEqual},
    {"greater", kGreater},
    {"greater_equal", kGreaterEqual},
    {"logical_and", kLogicalAnd},
    {"logical_or", kLogicalOr},
    {"logical_xor", kLogicalXor},
    {"bitwise_and", kBitwiseAnd},
    {"bitwise_or", kBitwiseOr},
    {"bitwise_xor", kBitwiseXor},
    {"clamp", kClamp},
    {"where", kWhere},
});

MapInput InputOf(const Operand& operand) { return {operand.tensor(), operand.scalar().c_scalar()}; }

Status Run(const Context& ctx, const MapCall& call, const Output& out) {
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx.queue(), &queue));
  return Map(*queue, call, out);
}

// Going by the op's name saves an instance of each kernel template for each op.
Status RunByName(const Context& ctx, TenonDType dtype, const std::array<MapInput, 3>& inputs,
                 const Output& out) {
  for (const auto& [name, operation] : kOperations) {
    if (name == ctx.op()) return Run(ctx, {name, operation, ComputeTypeOf(dtype), inputs}, out);
  }
  return sdk::Error(TENON_INTERNAL, "the op is registered, but has no operation");
}

// The result's dtype gives the compute type, so integers divide as float32.
Status Arithmetic(const Context& ctx, const Operand& x, const Operand& y, Output* out) {
  return RunByName(ctx, out->dtype(), {InputOf(x), InputOf(y)}, *out);
}
TENON_OPENCL_FOR_ANY_DTYPE(Arithmetic);

Status WithAlpha(const Context& ctx, const Operand& x, const Operand& y, sdk::Scalar alpha,
                 Output* out) {
  return RunByName(ctx, out->dtype(), {InputOf(x), InputOf(y), {nullptr, alpha.c_scalar()}}, *out);
}
TENON_OPENCL_FOR_ANY_DTYPE(WithAlpha);

Status Ternary(const Context& ctx, const Operand& a, const Operand& b, const Operand& c,
               Output* out) {
  return RunByName(ctx, out->dtype(), {InputOf(a), InputOf(b), InputOf(c)}, *out);
}
TENON_OPENCL_FOR_ANY_DTYPE(Ternary);

// Converting to the common type never makes a zero, nor takes one away.
template <typename T>
Status Logical(const Context& ctx, const Operand& x, const Operand& y, Output* out) {
  return RunByName(ctx, kDTypeOf<T>, {InputOf(x), InputOf(y)}, *out);
}

template <typename T>
Status Comparison(const Context& ctx, const Operand& x, const Operand& y,
                  const TenonComparisonPlan& plan, Output* out) {
  if (!plan.is_constant) return RunByName(ctx, kDTypeOf<T>, {InputOf(x), InputOf(y)}, *out);
  const MapInput result{nullptr, {TENON_SCALAR_BOOL, plan.constant_result ? 1 : 0, 0}};
  return Run(ctx, {ctx.op(), kCopy, ComputeType::kSigned, {result}}, *out);
}

Status CopyInput(const Context& ctx, const sdk::Tensor& x, Output* out) {
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx.queue(), &queue));
  return CopyTensor(*queue, x, *out);
}
TENON_OPENCL_FOR_ANY_DTYPE(CopyInput);

Status Cast(const Context& ctx, const sdk::Tensor& x, sdk::DType /*dtype*/, Output* out) {
  return CopyInput(ctx, x, out);
}
TENON_OPENCL_FOR_ANY_DTYPE(Cast);

TENON_OPENCL_KERNEL(add, kWithAlpha, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(subtract, kWithAlpha, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(multiply, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(divide, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(floor_divide, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(trunc_divide, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(remainder, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(fmod, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(pow, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(atan2, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(hypot, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(copysign, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(maximum, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(minimum, kArithmetic, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(fmax, kArithmetic, TENON_OPENCL_NUMBERS);
TENON_OPENCL_KERNEL(fmin, kArithmetic, TENON_OPENCL_NUMBERS);

TENON_OPENCL_KERNEL(equal, Comparison, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(not_equal, Comparison, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(less, Comparison, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(less_equal, Comparison, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(greater, Comparison, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(greater_equal, Comparison, TENON_OPENCL_ALL_TYPES);

TENON_OPENCL_KERNEL(logical_and, Logical, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(logical_or, Logical, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(logical_xor, Logical, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(bitwise_and, kArithmetic, bool, TENON_OPENCL_INTEGERS);
TENON_OPENCL_KERNEL(bitwise_or, kArithmetic, bool, TENON_OPENCL_INTEGERS);
TENON_OPENCL_KERNEL(bitwise_xor, kArithmetic, bool, TENON_OPENCL_INTEGERS);

TENON_OPENCL_KERNEL(clamp, kTernary, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(where, kTernary, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(cast, kCast, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(copy, kCopyInput, TENON_OPENCL_ALL_TYPES);

}  // namespace
}  // namespace tenon::opencl
