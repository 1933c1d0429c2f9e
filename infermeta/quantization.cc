#include "tenon/infermeta/quantization.h"

#include "tenon/infermeta/internal/checks.h"

namespace tenon::internal {
namespace {

absl::Status CheckGranularity(std::string_view name, const Operand& parameter, const TensorMeta& x,
                              int64_t axis) {
  if (parameter.meta() == nullptr) return absl::OkStatus();
  const IntSpan shape = parameter.meta()->shape;
  if (shape.empty() || shape == IntSpan{1}) return absl::OkStatus();
  if (shape.size() == 1) {
    TENON_ASSIGN_OR_RETURN(const int along, ResolveAxis("x", x, axis));
    if (MayMatch(shape, {x.shape[along]})) return absl::OkStatus();
  } else if (shape.size() == x.shape.size() && MayBroadcastTo(shape, x.shape)) {
    return absl::OkStatus();
  }
  return InvalidArgument(name, " has shape ", ToString(shape), " and x has ", ToString(x.shape),
                         ", but it must be one value, a list with one for each position along "
                         "axis ",
                         axis, ", or of x's rank and broadcast to it");
}

absl::Status CheckParameters(const TensorMeta& x, const Operand& scale, const Operand& zero_point,
                             DType quantized, int64_t axis) {
  if (scale.meta() != nullptr) TENON_RETURN_IF_ERROR(CheckFloating("scale", *scale.meta()));
  const bool fits = zero_point.meta() != nullptr ? zero_point.meta()->dtype == quantized
                                                 : zero_point.scalar().IsExactIn(quantized);
  if (!fits) return InvalidArgument("zero_point is ", zero_point, ", but must be ", quantized);
  TENON_RETURN_IF_ERROR(CheckGranularity("scale", scale, x, axis));
  return CheckGranularity("zero_point", zero_point, x, axis);
}

absl::Status CheckQuantized(std::string_view name, DType dtype) {
  if (IsInteger(dtype) && SizeOf(dtype) <= 4) return absl::OkStatus();
  return InvalidArgument(name, " is ", dtype, ", but must be an integer of at most 32 bits");
}

}  // namespace

absl::Status InferQuantize(InferContext& /*ctx*/, const TensorMeta& x, const Operand& scale,
                           const Operand& zero_point, std::optional<DType> dtype, int64_t axis,
                           TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckFloating("x", x));
  const bool is_typed = zero_point.meta() != nullptr;
  *out = {x.shape, dtype.value_or(is_typed ? zero_point.meta()->dtype : DType::kUInt8), x.layout};
  TENON_RETURN_IF_ERROR(CheckQuantized(dtype ? "dtype" : "zero_point", out->dtype));
  return CheckParameters(x, scale, zero_point, out->dtype, axis);
}

absl::Status InferDequantize(InferContext& /*ctx*/, const TensorMeta& x, const Operand& scale,
                             const Operand& zero_point, std::optional<DType> dtype, int64_t axis,
                             TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckQuantized("x", x.dtype));
  TENON_RETURN_IF_ERROR(CheckParameters(x, scale, zero_point, x.dtype, axis));
  const bool is_typed = scale.meta() != nullptr;
  *out = {x.shape, dtype.value_or(is_typed ? scale.meta()->dtype : DType::kFloat32), x.layout};
  if (IsFloating(out->dtype)) return absl::OkStatus();
  return InvalidArgument("dtype is ", out->dtype, ", but must be floating");
}

}  // namespace tenon::internal
