#include "tenon/infermeta/elementwise.h"

#include <array>

#include "tenon/infermeta/promotion.h"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 2> kBinaryNames{"x", "y"};

// An unknown size must turn out to be 1 or the other size, so a known size above 1 decides.
bool BroadcastInto(IntSpan other, Dims& shape) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  int64_t* size = shape.data() + (shape.size() - other.size());
  for (const int64_t incoming : other) {
    if (*size == 1 || (*size == kUnknownDim && incoming != 1)) {
      *size = incoming;
    } else if (incoming != *size && incoming != 1 && incoming != kUnknownDim) {
      return false;
    }
    ++size;
  }
  return true;
}

// An unknown size is taken to be the output's.
bool IsFullSize(IntSpan shape, IntSpan output) {
  return std::ranges::equal(shape, output,
                            [](int64_t size, int64_t full) { return size == full || size < 0; });
}

absl::Status InferBinary(InferContext& ctx, TensorMeta* out) {
  TENON_ASSIGN_OR_RETURN(out->dtype, CommonType(ctx.inputs()[0], ctx.inputs()[1]));
  ctx.set_key_dtype(out->dtype);
  return InferBroadcast(ctx, kBinaryNames, out);
}

bool IsOutOfRange(const Operand& operand, DType dtype) {
  return operand.is_scalar() && !IsFloating(dtype) && !operand.scalar().IsExactIn(dtype);
}

absl::Status CheckAlpha(const Scalar& alpha, DType dtype) {
  const bool is_one = !alpha.is_floating() && alpha.To<double>() == 1;
  if (is_one || IsFloating(dtype) || alpha.IsExactIn(dtype)) return absl::OkStatus();
  return InvalidArgument("alpha is ", alpha, ", but on ", dtype,
                         " operands it must be a whole number that fits ", dtype);
}

}  // namespace

absl::Status InferBroadcast(InferContext& ctx, absl::Span<const std::string_view> names,
                            TensorMeta* out) {
  const absl::Span<const Operand> inputs = ctx.inputs();
  for (const Operand& input : inputs) {
    if (input.meta() == nullptr) continue;
    if (out->shape.empty()) {
      out->shape = input.meta()->shape;
    } else if (!BroadcastInto(input.meta()->shape, out->shape)) {
      std::string shapes;
      for (size_t i = 0; i < std::min(inputs.size(), names.size()); ++i) {
        if (inputs[i].meta() == nullptr) continue;
        absl::StrAppend(&shapes, shapes.empty() ? "" : " and ", names[i], " is ",
                        ToString(inputs[i].meta()->shape));
      }
      return InvalidArgument("the shapes do not broadcast: ", shapes,
                             ", but counted from the end, sizes must be equal or 1");
    }
  }
  const Operand* full = std::ranges::find_if(inputs, [out](const Operand& input) {
    return input.meta() != nullptr && IsFullSize(input.meta()->shape, out->shape);
  });
  out->layout = full == inputs.end() ? kContiguous : full->meta()->layout;
  ctx.set_key_layout(out->layout);
  return absl::OkStatus();
}

absl::Status InferArithmetic(InferContext& ctx, const Operand& /*x*/, const Operand& /*y*/,
                             TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferBinary(ctx, out));
  for (size_t i = 0; i < kBinaryNames.size(); ++i) {
    if (IsOutOfRange(ctx.inputs()[i], out->dtype)) {
      return InvalidArgument(kBinaryNames[i], " is ", ctx.inputs()[i],
                             ", but an integer scalar must fit the common type, ", out->dtype);
    }
  }
  return absl::OkStatus();
}

absl::Status InferAdd(InferContext& ctx, const Operand& x, const Operand& y, Scalar alpha,
                      TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferArithmetic(ctx, x, y, out));
  return CheckAlpha(alpha, out->dtype);
}

absl::Status InferSubtract(InferContext& ctx, const Operand& x, const Operand& y, Scalar alpha,
                           TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferAdd(ctx, x, y, alpha, out));
  if (out->dtype != DType::kBool) return absl::OkStatus();
  return InvalidArgument(
      "x and y are both bool, but one must be a number; not_equal gives their xor");
}

absl::Status InferFloatingArithmetic(InferContext& ctx, const Operand& /*x*/, const Operand& /*y*/,
                                     TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferBinary(ctx, out));
  if (!IsFloating(out->dtype)) out->dtype = DType::kFloat32;
  return absl::OkStatus();
}

absl::Status internal::InferComparison(InferContext& ctx, bool if_less, bool if_greater,
                                       ComparisonPlan* plan, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(InferBinary(ctx, out));
  const DType common = std::exchange(out->dtype, DType::kBool);
  const Operand x = ctx.inputs()[0];
  const Operand y = ctx.inputs()[1];
  if (IsOutOfRange(x, common) || IsOutOfRange(y, common)) {
    // A tensor's scalar() is 0, which lies on the same side of such a value as its elements do.
    const std::partial_ordering order = x.scalar() <=> y.scalar();
    if (std::is_neq(order)) plan->constant_result = std::is_lt(order) ? if_less : if_greater;
  }
  for (size_t i = 0; i < kBinaryNames.size(); ++i) {
    const Scalar scalar = ctx.inputs()[i].scalar();
    if (!IsHalf(common) || !scalar.is_floating()) continue;
    // So that float16(0.1) == 0.1.
    ctx.ReplaceScalar(
        i, common == DType::kFloat16 ? float{scalar.To<Float16>()} : float{scalar.To<BFloat16>()});
  }
  return absl::OkStatus();
}

}  // namespace tenon
