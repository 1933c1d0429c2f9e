// ONNX's elementwise ops, of every opset.
#include "tenon/infermeta/promotion.h"
#include "tenon/ops/dialects/internal/rewording.h"
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {
namespace {

// The dtypes that an op's type parameter may be.
struct Types {
  std::string_view description;
  bool (*include)(DType);
};

constexpr Types kAny{"of any dtype", [](DType) { return true; }};
constexpr Types kNumbers{"numeric", [](DType dtype) { return dtype != DType::kBool; }};
constexpr Types kIntegers{"an integer", IsInteger};
constexpr Types kBools{"bool", [](DType dtype) { return dtype == DType::kBool; }};

absl::Status CheckType(const HostCall& call, size_t index, DType dtype, const Types& types) {
  if (types.include(dtype)) return absl::OkStatus();
  return InvalidArgument(call.input_name(index), " is ", call.inputs()[index], ", but must be ",
                         types.description);
}

// ONNX does not promote: the inputs from `first` on have one dtype, which a scalar must keep.
absl::StatusOr<DType> SharedType(const HostCall& call, const Types& types, size_t first = 0) {
  const absl::Span<const Operand> inputs = call.inputs();
  size_t model = first;
  while (model < inputs.size() && inputs[model].tensor() == nullptr) ++model;
  if (model == inputs.size()) {
    return InvalidArgument(call.input_name(first), " is the scalar ", inputs[first],
                           ", but an input must be a tensor, to give the dtype");
  }
  const DType dtype = call.tensor(model).dtype();
  TENON_RETURN_IF_ERROR(CheckType(call, model, dtype, types));
  for (size_t i = first; i < inputs.size(); ++i) {
    const Operand& input = inputs[i];
    if (input.is_absent()) continue;
    if (input.is_scalar() ? CommonType(inputs[model], input).value_or(dtype) == dtype
                          : input.tensor()->dtype() == dtype) {
      continue;
    }
    return InvalidArgument(call.input_name(i), " is ", input, ", but must be ", dtype, ", as ",
                           call.input_name(model), " is");
  }
  return dtype;
}

IntSpan ShapeOf(const Operand& operand) {
  return operand.tensor() != nullptr ? operand.tensor()->shape() : IntSpan();
}

// Before opset 7 only the second input broadcasts, when asked to, and from `axis` on.
absl::StatusOr<OwnedOperand> AlignedSecond(const HostCall& call) {
  const Operand& second = call.inputs()[1];
  if (!call.Has("broadcast") && !call.Has("axis")) return OwnedOperand(second);
  const IntSpan full = ShapeOf(call.inputs()[0]);
  const IntSpan part = ShapeOf(second);
  const auto refuse = [&](std::string_view rule) {
    return InvalidArgument(call.input_name(0), " has shape ", ToString(full), " and ",
                           call.input_name(1), " has ", ToString(part), ", but ", rule);
  };
  if (!call.Attr<bool>("broadcast")) {
    if (full != part) return refuse("they must be equal where broadcast is 0 or only axis is set");
    return OwnedOperand(second);
  }
  const int64_t spare = std::ssize(full) - std::ssize(part);
  const int64_t axis = call.Has("axis") ? call.Attr<int64_t>("axis") : spare;
  bool fits = axis >= 0 && axis <= spare;
  for (size_t i = 0; fits && i < part.size(); ++i) fits = part[i] == 1 || part[i] == full[axis + i];
  if (!fits) {
    return refuse(absl::StrCat("under broadcast the second must match the first from axis ", axis));
  }
  if (second.is_scalar()) return OwnedOperand(second);
  TENON_ASSIGN_OR_RETURN(Tensor aligned, WithTrailingDims(*second.tensor(), spare - axis));
  return OwnedOperand(std::move(aligned));
}

absl::StatusOr<Tensor> RunBinary(const HostCall& call, std::string_view op, const Types& types) {
  TENON_RETURN_IF_ERROR(SharedType(call, types).status());
  TENON_ASSIGN_OR_RETURN(const OwnedOperand second, AlignedSecond(call));
  return Run(call, op, {call.inputs()[0], second});
}

absl::StatusOr<Tensor> Div(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const DType dtype, SharedType(call, kNumbers));
  return RunBinary(call, IsFloating(dtype) ? "divide" : "trunc_divide", kNumbers);
}

absl::StatusOr<Tensor> Mod(const HostCall& call) {
  return RunBinary(call, call.Attr<bool>("fmod") ? "fmod" : "remainder", kNumbers);
}

absl::StatusOr<Tensor> BitShift(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const size_t direction, Choice(call, "direction", {"LEFT", "RIGHT"}));
  return RunBinary(call, direction == 0 ? "left_shift" : "right_shift", kIntegers);
}

absl::StatusOr<Tensor> PowerIn(const HostCall& call, DType dtype, const Tensor& base,
                               const Operand& exponent) {
  TENON_ASSIGN_OR_RETURN(const Tensor widened, CastTo(call, base, dtype));
  TENON_ASSIGN_OR_RETURN(const Tensor power, Run(call, "pow", {widened, exponent}));
  return CastTo(call, power, base.dtype());
}

// Truncation would turn a floating pow's last-place error into a whole unit, so whole exponents go
// through the integer pow.
absl::StatusOr<Tensor> IntegerToFloatingPower(const HostCall& call, const Tensor& base,
                                              const Operand& exponent) {
  TENON_ASSIGN_OR_RETURN(const Tensor truncated, PowerIn(call, DType::kFloat64, base, exponent));
  TENON_ASSIGN_OR_RETURN(const OwnedOperand whole, ConvertTo(call, exponent, DType::kInt64));
  TENON_ASSIGN_OR_RETURN(const Tensor exact, PowerIn(call, DType::kInt64, base, whole));
  if (exponent.is_scalar()) return exponent.scalar().IsExactIn(DType::kInt64) ? exact : truncated;
  TENON_ASSIGN_OR_RETURN(const Tensor is_whole, Run(call, "equal", {whole, exponent}));
  return Run(call, "where", {is_whole, exact, truncated});
}

// The one op whose inputs may differ in dtype. The result has the base's.
absl::StatusOr<Tensor> Pow(const HostCall& call) {
  const Tensor& base = call.tensor(0);
  TENON_RETURN_IF_ERROR(CheckType(call, 0, base.dtype(), kNumbers));
  TENON_ASSIGN_OR_RETURN(const OwnedOperand aligned, AlignedSecond(call));
  const Operand exponent = aligned;
  // A scalar has the base's dtype unless it is of a higher kind.
  const DType dtype = exponent.is_scalar() ? CommonType(base, exponent).value_or(base.dtype())
                                           : exponent.tensor()->dtype();
  TENON_RETURN_IF_ERROR(CheckType(call, 1, dtype, kNumbers));
  if (dtype == base.dtype()) return Run(call, "pow", {base, exponent});
  if (IsFloating(base.dtype())) {
    // In float32 a large odd exponent would become even, and lose a negative base's sign.
    const bool needs_float64 = IsInteger(dtype) && SizeOf(dtype) >= 4;
    return PowerIn(call, needs_float64 ? DType::kFloat64 : base.dtype(), base, exponent);
  }
  if (IsFloating(dtype)) return IntegerToFloatingPower(call, base, exponent);
  TENON_ASSIGN_OR_RETURN(const OwnedOperand whole, ConvertTo(call, exponent, DType::kInt64));
  return PowerIn(call, DType::kInt64, base, whole);
}

absl::StatusOr<Tensor> Fold(const HostCall& call, std::string_view op) {
  TENON_ASSIGN_OR_RETURN(const DType dtype, SharedType(call, kNumbers));
  const absl::Span<const Operand> inputs = call.inputs();
  if (inputs.size() == 1) return Run(call, "copy", inputs);
  absl::StatusOr<Tensor> result;
  for (size_t i = 1; i < inputs.size(); ++i) {
    result = Run(call, op, {i == 1 ? inputs[0] : *result, inputs[i]});
    if (result.ok()) continue;
    return Reworded(result.status(), {{"x", i == 1 ? call.input_name(0) : "the result so far"},
                                      {"y", call.input_name(i)}});
  }
  return CastTo(call, *result, dtype);  // Two scalars at the start give a default dtype.
}

absl::StatusOr<Tensor> Where(const HostCall& call) {
  TENON_RETURN_IF_ERROR(SharedType(call, kAny, /*first=*/1).status());
  return Run(call, "where", call.inputs());
}

absl::StatusOr<OwnedOperand> ClipBound(const HostCall& call, size_t index) {
  const Tensor& bound = call.tensor(index);
  if (bound.rank() == 0) return OwnedOperand(call.inputs()[index]);
  // Exporters often write a bound of shape [1], which must not change the output's rank.
  if (bound.numel() != 1) {
    return InvalidArgument(call.input_name(index), " has shape ", ToString(bound.shape()),
                           ", but must hold one value");
  }
  TENON_ASSIGN_OR_RETURN(Tensor rank_zero, bound.View({}, {}));
  return OwnedOperand(std::move(rank_zero));
}

absl::StatusOr<Tensor> Clip(const HostCall& call) {
  TENON_RETURN_IF_ERROR(SharedType(call, kNumbers).status());
  TENON_ASSIGN_OR_RETURN(const OwnedOperand min, ClipBound(call, 1));
  TENON_ASSIGN_OR_RETURN(const OwnedOperand max, ClipBound(call, 2));
  return Run(call, "clamp", {call.tensor(0), min, max});
}

// Opset 1's hint for reusing memory.
void ConsumedInputs(MappingDeclaration& op) { op.IgnoredAttrs({"consumed_inputs"}); }

void OldBroadcast(MappingDeclaration& op) {
  op.OptionalAttr<bool>("broadcast").OptionalAttr<int64_t>("axis").With(ConsumedInputs);
}

void AAndB(MappingDeclaration& op) {
  op.OperandInput("A").Becomes("x").OperandInput("B").Becomes("y").Output("C");
}

void XAndY(MappingDeclaration& op) {
  op.OperandInput("X").Becomes("x").OperandInput("Y").Becomes("y");
}

void Binary(MappingDeclaration& op, std::string_view tenon_op, Types types) {
  op.With(AAndB).Map([=](const HostCall& call) { return RunBinary(call, tenon_op, types); });
}

void Folded(MappingDeclaration& op, std::string_view tenon_op) {
  op.OperandInput("data").Variadic().With(ConsumedInputs);
  op.Map([=](const HostCall& call) { return Fold(call, tenon_op); });
}

TENON_REGISTER_MAPPING("onnx", "Add").With(Binary, "add", kNumbers).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Sub").With(Binary, "subtract", kNumbers).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Mul").With(Binary, "multiply", kNumbers).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Div").With(AAndB).With(OldBroadcast).Map(Div);
TENON_REGISTER_MAPPING("onnx", "Mod").With(AAndB).Attr<bool>("fmod", false).Map(Mod);
TENON_REGISTER_MAPPING("onnx", "Pow")
    .Input("X")
    .Becomes("x")
    .OperandInput("Y")
    .Becomes("y")
    .With(OldBroadcast)
    .Output("Z")
    .Map(Pow);
TENON_REGISTER_MAPPING("onnx", "Max").With(Folded, "maximum").Output("max");
TENON_REGISTER_MAPPING("onnx", "Min").With(Folded, "minimum").Output("min");

TENON_REGISTER_MAPPING("onnx", "Equal").With(Binary, "equal", kAny).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Greater").With(Binary, "greater", kNumbers).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Less").With(Binary, "less", kNumbers).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "GreaterOrEqual").With(Binary, "greater_equal", kNumbers);
TENON_REGISTER_MAPPING("onnx", "LessOrEqual").With(Binary, "less_equal", kNumbers);

TENON_REGISTER_MAPPING("onnx", "And").With(Binary, "logical_and", kBools).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Or").With(Binary, "logical_or", kBools).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "Xor").With(Binary, "logical_xor", kBools).With(OldBroadcast);
TENON_REGISTER_MAPPING("onnx", "BitwiseAnd").With(Binary, "bitwise_and", kIntegers);
TENON_REGISTER_MAPPING("onnx", "BitwiseOr").With(Binary, "bitwise_or", kIntegers);
TENON_REGISTER_MAPPING("onnx", "BitwiseXor").With(Binary, "bitwise_xor", kIntegers);
TENON_REGISTER_MAPPING("onnx", "BitShift")
    .With(XAndY)
    .Attr<std::string>("direction")
    .Output("Z")
    .Map(BitShift);

TENON_REGISTER_MAPPING("onnx", "Where")
    .OperandInput("condition")
    .With(XAndY)
    .Output("output")
    .Map(Where);

// Before opset 11 the bounds are attributes.
void Bounds(MappingDeclaration& op) {
  for (const char* bound : {"min", "max"}) op.OperandInput(bound).Optional().OrAttribute();
}

TENON_REGISTER_MAPPING("onnx", "Clip")
    .Input("input")
    .Becomes("x")
    .With(Bounds)
    .With(ConsumedInputs)
    .Output("output")
    .Map(Clip);

}  // namespace
}  // namespace tenon::internal
