// ATen's elementwise ops of one input.
#include "tenon/ops/dialects/aten/declarations.h"

namespace tenon::internal {
namespace {

void Unary(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OfSelf).Map([=](const HostCall& call) { return In(call).Call(tenon_op); });
}

void Formula(MappingDeclaration& op, Computed (*formula)(const HostCall&, const Computed&)) {
  op.With(OfSelf).Map([=](const HostCall& call) {
    return InFloat(call, [&](const Computed& x) { return formula(call, x); });
  });
}

// ATen's sign of NaN is 0.
Computed SignOp(const HostCall& call) {
  const Computed x = In(call);
  return IsFloating(x.dtype()) ? x.Call("isnan").Choose(0, x.Call("sign")) : x.Call("sign");
}

Computed Clamped(const HostCall& call, const Scalar& least, const Scalar& most) {
  const DType dtype = call.tensor(0).dtype();
  return In(call).Call("clamp", {StoredAs(least, dtype), StoredAs(most, dtype)});
}

TENON_REGISTER_MAPPING("aten", "neg").Alias("negative").With(Unary, "negative");
TENON_REGISTER_MAPPING("aten", "abs").With(Unary, "abs");
TENON_REGISTER_MAPPING("aten", "sign").With(OfSelf).Map(SignOp);
TENON_REGISTER_MAPPING("aten", "floor").With(Unary, "floor");
TENON_REGISTER_MAPPING("aten", "ceil").With(Unary, "ceil");
TENON_REGISTER_MAPPING("aten", "round").With(Unary, "round");
TENON_REGISTER_MAPPING("aten", "trunc").With(Unary, "trunc");
TENON_REGISTER_MAPPING("aten", "relu").With(Unary, "relu");
TENON_REGISTER_MAPPING("aten", "bitwise_not").With(Unary, "bitwise_not");
TENON_REGISTER_MAPPING("aten", "logical_not").With(Unary, "logical_not");
TENON_REGISTER_MAPPING("aten", "isnan").With(Unary, "isnan");
TENON_REGISTER_MAPPING("aten", "isinf").With(Unary, "isinf");
TENON_REGISTER_MAPPING("aten", "reciprocal").With(Unary, "reciprocal");
TENON_REGISTER_MAPPING("aten", "sqrt").With(Unary, "sqrt");
TENON_REGISTER_MAPPING("aten", "rsqrt").With(Unary, "rsqrt");
TENON_REGISTER_MAPPING("aten", "exp").With(Unary, "exp");
TENON_REGISTER_MAPPING("aten", "expm1").With(Unary, "expm1");
TENON_REGISTER_MAPPING("aten", "log").With(Unary, "log");
TENON_REGISTER_MAPPING("aten", "log1p").With(Unary, "log1p");
TENON_REGISTER_MAPPING("aten", "sin").With(Unary, "sin");
TENON_REGISTER_MAPPING("aten", "cos").With(Unary, "cos");
TENON_REGISTER_MAPPING("aten", "tanh").With(Unary, "tanh");
TENON_REGISTER_MAPPING("aten", "erf").With(Unary, "erf");
TENON_REGISTER_MAPPING("aten", "sigmoid").With(Unary, "sigmoid");
TENON_REGISTER_MAPPING("aten", "silu").With(Unary, "silu");

TENON_REGISTER_MAPPING("aten", "gelu")
    .With(OfSelf)
    .Attr<std::string>("approximate", "none")
    .Map([](const HostCall& call) {
      return In(call).Call("gelu", {}, {{"approximate", call.Attr<std::string>("approximate")}});
    });
TENON_REGISTER_MAPPING("aten", "leaky_relu")
    .With(OfSelf)
    .Attr<double>("negative_slope", 0.01)
    .Map([](const HostCall& call) {
      return In(call).Call("leaky_relu", {},
                           {{"negative_slope", call.Attr<double>("negative_slope")}});
    });
TENON_REGISTER_MAPPING("aten", "hardtanh")
    .With(OfSelf)
    .Attr<Scalar>("min_val", -1)
    .Attr<Scalar>("max_val", 1)
    .Map([](const HostCall& call) {
      return Clamped(call, call.Attr<Scalar>("min_val"), call.Attr<Scalar>("max_val"));
    });
TENON_REGISTER_MAPPING("aten", "relu6").With(OfSelf).Map([](const HostCall& call) {
  return Clamped(call, 0, 6);
});
TENON_REGISTER_MAPPING("aten", "hardsigmoid")
    .With(Formula, [](const HostCall& /*call*/, const Computed& x) {
      return HardSigmoidOf(x, 1.0 / 6, 0.5);
    });
TENON_REGISTER_MAPPING("aten", "hardswish")
    .With(Formula, [](const HostCall& /*call*/, const Computed& x) {
      return x * HardSigmoidOf(x, 1.0 / 6, 0.5);
    });
TENON_REGISTER_MAPPING("aten", "elu")
    .Attr<double>("alpha", 1)
    .Attr<double>("scale", 1)
    .Attr<double>("input_scale", 1)
    .With(Formula, [](const HostCall& call, const Computed& x) {
      return EluOf(x, call.Attr<double>("alpha"), call.Attr<double>("scale"),
                   call.Attr<double>("input_scale"));
    });

}  // namespace
}  // namespace tenon::internal
