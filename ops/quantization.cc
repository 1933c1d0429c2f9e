#include "tenon/ops/quantization.h"

#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/quantization.h"
#include "tenon/ops/internal/term.h"
#include "tenon/ops/internal/typed_function.h"

namespace tenon {
namespace internal {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

bool IsList(const Term& parameter) { return !parameter.is_scalar() && parameter.rank() == 1; }

// The scale or the zero point, such that it broadcasts to x.
Term ParameterOf(Tape& tape, size_t input, DType dtype) {
  const Term parameter = InputOf(tape, input).As(dtype);
  if (!IsList(parameter)) return parameter;
  if (parameter.shape()[0] == 1) return parameter.Reshape({});
  return parameter.Along(AttributeOf<int64_t>(tape, "axis"), tape.rank(tape.input(0)));
}

// The cast to the output's dtype saturates.
void QuantizeComposite(Tape& tape) {
  const Term x = InputOf(tape, 0).Widened();
  const Term steps = (x / ParameterOf(tape, kScale, x.dtype())).Call("round");
  const bool has_zero_point = !tape.input(kZeroPoint).is_absent();
  tape.Give(0, has_zero_point ? steps + ParameterOf(tape, kZeroPoint, x.dtype()) : steps);
}

// x - zero_point, in the type that the product is computed in.
Term StepsFromZero(Tape& tape) {
  const Term scale = InputOf(tape, kScale);
  const bool is_wide = AttributeOf<DType>(tape, "dtype") == DType::kFloat64 ||
                       (!scale.is_scalar() && scale.dtype() == DType::kFloat64);
  const DType compute = is_wide ? DType::kFloat64 : DType::kFloat32;
  const Term x = InputOf(tape, 0);
  if (tape.input(kZeroPoint).is_absent()) return x.As(compute);
  const DType lossless = SizeOf(x.dtype()) < 4 ? compute : DType::kInt64;
  return (x.As(lossless) - ParameterOf(tape, kZeroPoint, lossless)).As(compute);
}

void DequantizeComposite(Tape& tape) {
  const Term steps = StepsFromZero(tape);
  tape.Give(0, steps * ParameterOf(tape, kScale, steps.dtype()));
}

void DequantizeGradient(Tape& tape) {
  const Term scale = InputOf(tape, kScale);
  if (scale.is_scalar()) return;
  Term terms = GradOf(tape) * StepsFromZero(tape);
  if (IsList(scale)) {  // A gradient's leading dims are summed away.
    terms = scale.shape()[0] == 1 ? terms.Reshape({CountOf(terms.shape())})
                                  : terms.Swapped(AttributeOf<int64_t>(tape, "axis"), -1);
  }
  tape.Give(kScale, terms);
}

}  // namespace
}  // namespace internal

#define TENON_QUANTIZATION(op, Function)                                                   \
  TENON_INTERNAL_TYPED(op, Function, QuantizeAttrs,                                        \
                       (const Tensor& x, const Operand& scale, const Operand& zero_point), \
                       (x, scale, zero_point), (x, scale, zero_point),                     \
                       (internal::OrNone(attrs.dtype), attrs.axis))                        \
      .Input("x")                                                                          \
      .OperandInput("scale")                                                               \
      .OptionalOperandInput("zero_point")                                                  \
      .OptionalAttr<DType>("dtype")                                                        \
      .Attr<int64_t>("axis", QuantizeAttrs{}.axis)

TENON_QUANTIZATION(quantize, Quantize)
    .Doc("round(x / scale) + zero_point, saturated. A list of either lies along axis.")
    .Infer(internal::InferQuantize)
    .Composite(internal::QuantizeComposite);

TENON_QUANTIZATION(dequantize, Dequantize)
    .Doc("(x - zero_point) * scale. A list of either lies along axis.")
    .Infer(internal::InferDequantize)
    .Composite(internal::DequantizeComposite)
    .Gradient(internal::DequantizeGradient);

}  // namespace tenon
