// ONNX's elementwise ops of one input, and its casts.
#include <cmath>

#include "tenon/ops/dialects/internal/layers.h"
#include "tenon/ops/dialects/onnx/attributes.h"

namespace tenon::internal {
namespace {

void XToY(MappingDeclaration& op) {
  op.Input("X").Becomes("x").IgnoredAttrs({"consumed_inputs"}).Output("Y");
}

// ONNX keeps the dtype, where tenon gives float32 for integers.
void Unary(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(XToY).Map(
      [=](const HostCall& call) { return In(call).Call(tenon_op).As(call.tensor(0).dtype()); });
}

void Formula(MappingDeclaration& op, Computed (*formula)(const HostCall&, const Computed&)) {
  op.With(XToY).Map([=](const HostCall& call) {
    return InFloat(call, [&](const Computed& x) { return formula(call, x); });
  });
}

double AlphaOf(const HostCall& call) { return call.Attr<double>("alpha"); }

Computed InfinityTest(const HostCall& call) {
  const Computed x = In(call);
  const bool positive = call.Attr<bool>("detect_positive");
  if (positive != call.Attr<bool>("detect_negative"))
    return x.Call("equal", {positive ? INFINITY : -INFINITY});
  return x.Call("isinf").Call("logical_and", {positive});
}

Computed Total(const HostCall& call, bool averages) {
  Computed total = In(call).Widened();
  for (size_t i = 1; i < call.inputs().size(); ++i) total = total + In(call, i);
  return (averages ? total / std::ssize(call.inputs()) : total).As(call.tensor(0).dtype());
}

absl::StatusOr<Tensor> CastOp(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const DType dtype, OnnxDType(call, "to"));
  return In(call).As(dtype);
}

// These two matter only for 8-bit floats.
void Casting(MappingDeclaration& op) {
  op.IgnoredAttrs({"saturate", "round_mode"}).Output("output");
}

Outputs Dropout(const HostCall& call) {
  if (call.Attr<bool>("training_mode") && call.Attr<double>("ratio") != 0) {
    return InvalidArgument("training_mode is set, but only inference can be honoured");
  }
  const Tensor& x = call.tensor(0);
  return FirstOf(
      call, {[&] { return In(call); },
             [&] {
               return Computed(
                   call,
                   Filled(call, {x.meta().shape, DType::kBool, kContiguous, x.device()}, true));
             }});
}

TENON_REGISTER_MAPPING("onnx", "Abs").With(Unary, "abs");
TENON_REGISTER_MAPPING("onnx", "Neg").With(Unary, "negative");
TENON_REGISTER_MAPPING("onnx", "Sign").With(Unary, "sign");
TENON_REGISTER_MAPPING("onnx", "Floor").With(Unary, "floor");
TENON_REGISTER_MAPPING("onnx", "Ceil").With(Unary, "ceil");
TENON_REGISTER_MAPPING("onnx", "Round").With(Unary, "round");
TENON_REGISTER_MAPPING("onnx", "Relu").With(Unary, "relu");
TENON_REGISTER_MAPPING("onnx", "Not").With(Unary, "logical_not");
TENON_REGISTER_MAPPING("onnx", "BitwiseNot").With(Unary, "bitwise_not");
TENON_REGISTER_MAPPING("onnx", "Reciprocal").With(Unary, "reciprocal");
TENON_REGISTER_MAPPING("onnx", "Sqrt").With(Unary, "sqrt");
TENON_REGISTER_MAPPING("onnx", "Exp").With(Unary, "exp");
TENON_REGISTER_MAPPING("onnx", "Log").With(Unary, "log");
TENON_REGISTER_MAPPING("onnx", "Sin").With(Unary, "sin");
TENON_REGISTER_MAPPING("onnx", "Cos").With(Unary, "cos");
TENON_REGISTER_MAPPING("onnx", "Tanh").With(Unary, "tanh");
TENON_REGISTER_MAPPING("onnx", "Erf").With(Unary, "erf");
TENON_REGISTER_MAPPING("onnx", "Sigmoid").With(Unary, "sigmoid");

TENON_REGISTER_MAPPING("onnx", "IsNaN").With(XToY).Map([](const HostCall& call) {
  return In(call).Call("isnan");
});
TENON_REGISTER_MAPPING("onnx", "IsInf")
    .With(XToY)
    .Attr<bool>("detect_negative", true)
    .Attr<bool>("detect_positive", true)
    .Map(InfinityTest);

TENON_REGISTER_MAPPING("onnx", "Gelu")
    .With(XToY)
    .Attr<std::string>("approximate", "none")
    .Map([](const HostCall& call) {
      return In(call).Call("gelu", {}, {{"approximate", call.Attr<std::string>("approximate")}});
    });
TENON_REGISTER_MAPPING("onnx", "LeakyRelu")
    .With(XToY)
    .Attr<double>("alpha", 0.01)
    .Map([](const HostCall& call) {
      return In(call).Call("leaky_relu", {}, {{"negative_slope", AlphaOf(call)}});
    });
TENON_REGISTER_MAPPING("onnx", "PRelu").With(XToY).Input("slope").Map([](const HostCall& call) {
  return In(call).Call("less", {0}).Choose(In(call) * In(call, 1), In(call));
});
TENON_REGISTER_MAPPING("onnx", "ThresholdedRelu")
    .Attr<double>("alpha", 1)
    .With(Formula, [](const HostCall& call, const Computed& x) {
      return x.Call("greater", {AlphaOf(call)}).Choose(x, 0);
    });
TENON_REGISTER_MAPPING("onnx", "Elu")
    .Attr<double>("alpha", 1)
    .With(Formula, [](const HostCall& call, const Computed& x) { return EluOf(x, AlphaOf(call)); });
TENON_REGISTER_MAPPING("onnx", "Selu")
    .Attr<double>("alpha", 1.6732631921768188)
    .Attr<double>("gamma", 1.0507010221481323)
    .With(Formula, [](const HostCall& call, const Computed& x) {
      return EluOf(x, AlphaOf(call), call.Attr<double>("gamma"));
    });
TENON_REGISTER_MAPPING("onnx", "HardSigmoid")
    .Attr<double>("alpha", 0.2)
    .Attr<double>("beta", 0.5)
    .With(Formula, [](const HostCall& call, const Computed& x) {
      return HardSigmoidOf(x, AlphaOf(call), call.Attr<double>("beta"));
    });
TENON_REGISTER_MAPPING("onnx", "HardSwish")
    .With(Formula, [](const HostCall& /*call*/, const Computed& x) {
      return x * HardSigmoidOf(x, 1.0 / 6, 0.5);
    });
TENON_REGISTER_MAPPING("onnx", "Swish")
    .Attr<double>("alpha", 1)
    .With(Formula, [](const HostCall& call, const Computed& x) {
      return AlphaOf(call) == 1 ? x.Call("silu") : x * (x * AlphaOf(call)).Call("sigmoid");
    });
TENON_REGISTER_MAPPING("onnx", "Softplus")
    .With(Formula, [](const HostCall& /*call*/, const Computed& x) { return SoftplusOf(x); });
TENON_REGISTER_MAPPING("onnx", "Softsign")
    .With(Formula,
          [](const HostCall& /*call*/, const Computed& x) { return x / (x.Call("abs") + 1); });
TENON_REGISTER_MAPPING("onnx", "Mish")
    .With(Formula, [](const HostCall& /*call*/, const Computed& x) {
      return x * SoftplusOf(x).Call("tanh");
    });

TENON_REGISTER_MAPPING("onnx", "Sum")
    .Input("data")
    .Variadic()
    .IgnoredAttrs({"consumed_inputs"})
    .Output("sum")
    .Map([](const HostCall& call) { return Total(call, /*averages=*/false); });
TENON_REGISTER_MAPPING("onnx", "Mean")
    .Input("data")
    .Variadic()
    .IgnoredAttrs({"consumed_inputs"})
    .Output("mean")
    .Map([](const HostCall& call) { return Total(call, /*averages=*/true); });

TENON_REGISTER_MAPPING("onnx", "Cast").Input("input").Attr<int64_t>("to").With(Casting).Map(CastOp);
TENON_REGISTER_MAPPING("onnx", "CastLike")
    .Input("input")
    .Input("target_type")
    .With(Casting)
    .Map([](const HostCall& call) { return In(call).As(call.tensor(1).dtype()); });
TENON_REGISTER_MAPPING("onnx", "Identity")
    .Input("input")
    .Output("output")
    .Map([](const HostCall& call) { return In(call); });
TENON_REGISTER_MAPPING("onnx", "Dropout")
    .Input("data")
    .Attr<double>("ratio", 0.5)
    .OrInput()
    .Attr<bool>("training_mode", false)
    .OrInput()
    .IgnoredAttrs({"seed", "is_test", "consumed_inputs"})
    .Output("output")
    .OptionalOutput("mask")
    .Map(Dropout);

}  // namespace
}  // namespace tenon::internal
