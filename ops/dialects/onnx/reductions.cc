// ONNX's reductions, softmax and norms.
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/internal/layers.h"

namespace tenon::internal {
namespace {

using Reducing = Computed (*)(const Computed& x, IntSpan axes, bool keepdims);

// Over no axes, each element is a row of its own.
void Reduction(MappingDeclaration& op, Reducing reduce) {
  op.Input("data").Becomes("x").OptionalAttr<IntList>("axes").OrInput();
  op.Attr<bool>("keepdims", true).Attr<bool>("noop_with_empty_axes", false).Output("reduced");
  op.Map([=](const HostCall& call) {
    const auto axes = call.Attr<IntSpan>("axes");
    const Computed x = In(call);
    const bool keeps_all = axes.empty() && call.Attr<bool>("noop_with_empty_axes");
    return (keeps_all ? reduce(x.Unsqueezed({-1}), {-1}, false)
                      : reduce(x, axes, call.Attr<bool>("keepdims")))
        .As(x.dtype());
  });
}

Computed InReals(const Computed& x) {
  return IsFloating(x.dtype()) ? x.Widened() : x.As(DType::kFloat64);
}

Computed SumOfSquares(const Computed& x, IntSpan axes, bool keepdims) {
  const Computed wide = x.Widened();
  return (wide * wide).Reduce("sum", axes, keepdims);
}

Computed LogSumExp(const Computed& x, IntSpan axes, bool keepdims) {
  const Computed reals = InReals(x);
  const Computed largest = ExtremeOrIdentity(reals, /*is_max=*/true, axes, true);
  const Computed shift = largest.Call("isinf").Choose(0, largest);
  const Computed logs = (reals - shift).Call("exp").Reduce("sum", axes, keepdims).Call("log");
  return logs + shift.Reshape(logs.shape());
}

void Searching(MappingDeclaration& op, std::string_view tenon_op) {
  op.Input("data").Becomes("x").Attr<int64_t>("axis", 0).Attr<bool>("keepdims", true);
  op.Attr<bool>("select_last_index", false).Output("reduced").Map([=](const HostCall& call) {
    const auto axis = call.Attr<int64_t>("axis");
    const bool from_end = call.Attr<bool>("select_last_index");
    const Computed found =
        (from_end ? In(call).Flipped(axis) : In(call))
            .Call(tenon_op, {}, {{"axis", axis}, {"keepdims", call.Attr<bool>("keepdims")}});
    return from_end ? found * -1 + (In(call).size(axis) - 1) : found;
  });
}

void Softmaxing(MappingDeclaration& op, std::string_view tenon_op) {
  op.Input("input").Becomes("x").Attr<int64_t>("axis", -1).Output("output");
  op.Map(
      [=](const HostCall& call) { return In(call).Along(tenon_op, call.Attr<int64_t>("axis")); });
}

// Before opset 13, all the dims from the axis on are one row.
void OldSoftmaxing(MappingDeclaration& op, std::string_view tenon_op) {
  op.Input("input").Becomes("x").Attr<int64_t>("axis", 1).Output("output");
  op.Map([=](const HostCall& call) {
    return In(call)
        .Flattened(call.Attr<int64_t>("axis"), -1)
        .Call(tenon_op)
        .Reshape(call.tensor(0).shape());
  });
}

double EpsilonOf(const HostCall& call) { return call.Attr<double>("epsilon"); }

// ONNX lets a weight or a bias vary from row to row, and tenon does not.
Computed RowNorm(const HostCall& call, std::string_view tenon_op) {
  const auto axis = call.Attr<int64_t>("axis");
  const std::vector<NamedAttribute> attributes{{"axis", axis}, {"epsilon", EpsilonOf(call)}};
  const Computed x = In(call).HavingAxis(axis);
  const Computed weight = In(call, 1);
  const Computed bias = In(call, 2);
  if (x.rank() == 0 ||
      std::max(weight.rank(), bias.rank()) <= x.rank() - FromFront(axis, x.rank())) {
    return bias.is_absent() ? x.Call(tenon_op, {weight}, attributes)
                            : x.Call(tenon_op, {weight, bias}, attributes);
  }
  const Computed scaled = x.Widened().Call(tenon_op, {}, attributes) * weight;
  return (bias.is_absent() ? scaled : scaled + bias).As(x.dtype());
}

Outputs LayerNormalization(const HostCall& call) {
  const auto axes = [&] { return AxesFrom(call.Attr<int64_t>("axis"), call.tensor(0).rank()); };
  return FirstOf(
      call, {[&] { return RowNorm(call, "layer_norm"); },
             [&] { return NormMean(In(call), axes()).As(DType::kFloat32); },
             [&] { return NormScale(In(call), axes(), EpsilonOf(call)).As(DType::kFloat32); }});
}

void RowNormInputs(MappingDeclaration& op, std::string_view scale) {
  op.Input("X").Becomes("x").Input(scale).Becomes("weight").Attr<int64_t>("axis", -1);
  op.Attr<double>("epsilon", 1e-5).IgnoredAttrs({"stash_type"}).Output("Y");
}

Outputs BatchNormalization(const HostCall& call) {
  const Computed x = call.tensor(0).rank() == 1 ? In(call).Unsqueezed({1}) : In(call);
  const bool trains = call.Attr<bool>("training_mode");
  if (!trains && call.num_outputs() > 1)
    return InvalidArgument("it has more than one output only in training_mode");
  Dims others = AxesFrom(std::min(1, x.rank()), x.rank());
  if (!others.empty()) others[0] = 0;
  const Computed mean = trains ? x.Widened().Reduce("mean", others, false) : In(call, 3);
  const Computed variance =
      trains ? x.Widened().Call("var", {}, {{"axes", IntList(others)}, {"correction", 0.0}})
             : In(call, 4);
  const auto running = [&](size_t input, const Computed& current) {
    const auto momentum = call.Attr<double>("momentum");
    return (In(call, input) * momentum + current * (1 - momentum)).As(call.tensor(input).dtype());
  };
  return FirstOf(call, {[&] {
                          return x
                              .Call("batch_norm", {mean, variance, In(call, 1), In(call, 2)},
                                    {{"epsilon", EpsilonOf(call)}})
                              .Reshape(call.tensor(0).shape());
                        },
                        [&] { return running(3, mean); }, [&] { return running(4, variance); }});
}

TENON_REGISTER_MAPPING("onnx", "ReduceSum")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return x.Reduce("sum", axes, keepdims);
    });
TENON_REGISTER_MAPPING("onnx", "ReduceMean")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return (IsFloating(x.dtype()) ? x : InReals(x)).Reduce("mean", axes, keepdims);
    });
TENON_REGISTER_MAPPING("onnx", "ReduceMax")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return ExtremeOrIdentity(x, /*is_max=*/true, axes, keepdims);
    });
TENON_REGISTER_MAPPING("onnx", "ReduceMin")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return ExtremeOrIdentity(x, /*is_max=*/false, axes, keepdims);
    });
TENON_REGISTER_MAPPING("onnx", "ReduceProd").With(Reduction, ProductOver);
TENON_REGISTER_MAPPING("onnx", "ReduceSumSquare").With(Reduction, SumOfSquares);
TENON_REGISTER_MAPPING("onnx", "ReduceLogSumExp").With(Reduction, LogSumExp);
TENON_REGISTER_MAPPING("onnx", "ReduceL1")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return x.Call("abs").Reduce("sum", axes, keepdims);
    });
TENON_REGISTER_MAPPING("onnx", "ReduceL2")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return SumOfSquares(InReals(x), axes, keepdims).Call("sqrt");
    });
TENON_REGISTER_MAPPING("onnx", "ReduceLogSum")
    .With(Reduction, [](const Computed& x, IntSpan axes, bool keepdims) {
      return InReals(x).Reduce("sum", axes, keepdims).Call("log");
    });

TENON_REGISTER_MAPPING("onnx", "ArgMax").With(Searching, "argmax");
TENON_REGISTER_MAPPING("onnx", "ArgMin").With(Searching, "argmin");
TENON_REGISTER_MAPPING("onnx", "CumSum")
    .Input("x")
    .Attr<int64_t>("axis")
    .OrInput()
    .Attr<bool>("exclusive", false)
    .Attr<bool>("reverse", false)
    .Output("y")
    .Map([](const HostCall& call) {
      return RunningSumOf(In(call), call.Attr<int64_t>("axis"), call.Attr<bool>("exclusive"),
                          call.Attr<bool>("reverse"))
          .As(call.tensor(0).dtype());
    });

TENON_REGISTER_MAPPING("onnx", "Softmax").With(Softmaxing, "softmax");
TENON_REGISTER_MAPPING("onnx", "LogSoftmax").With(Softmaxing, "log_softmax");
TENON_REGISTER_MAPPING("onnx", "Softmax.1").Alias("Softmax.11").With(OldSoftmaxing, "softmax");
TENON_REGISTER_MAPPING("onnx", "LogSoftmax.1")
    .Alias("LogSoftmax.11")
    .With(OldSoftmaxing, "log_softmax");

TENON_REGISTER_MAPPING("onnx", "LayerNormalization")
    .With(RowNormInputs, "Scale")
    .Input("B")
    .Optional()
    .Becomes("bias")
    .OptionalOutput("Mean")
    .OptionalOutput("InvStdDev")
    .Map(LayerNormalization);
TENON_REGISTER_MAPPING("onnx", "RMSNormalization")
    .With(RowNormInputs, "scale")
    .Map([](const HostCall& call) { return RowNorm(call, "rms_norm").As(call.tensor(1).dtype()); });
TENON_REGISTER_MAPPING("onnx", "BatchNormalization")
    .Input("X")
    .Becomes("x")
    .Input("scale")
    .Becomes("weight")
    .Input("B")
    .Becomes("bias")
    .Input("input_mean")
    .Becomes("mean")
    .Input("input_var")
    .Becomes("variance")
    .Attr<double>("epsilon", 1e-5)
    .Attr<double>("momentum", 0.9)
    .Attr<bool>("training_mode", false)
    .FixedAttr("spatial", true)
    .IgnoredAttrs({"is_test", "consumed_inputs"})
    .Output("Y")
    .OptionalOutput("running_mean")
    .OptionalOutput("running_var")
    .Map(BatchNormalization);
TENON_REGISTER_MAPPING("onnx", "InstanceNormalization")
    .Input("input")
    .Input("scale")
    .Input("B")
    .Attr<double>("epsilon", 1e-5)
    .IgnoredAttrs({"consumed_inputs"})
    .Output("output")
    .Map([](const HostCall& call) {
      return GroupNormOf(In(call), In(call).size(1), In(call, 1), In(call, 2), EpsilonOf(call));
    });
TENON_REGISTER_MAPPING("onnx", "GroupNormalization")
    .Input("X")
    .Input("scale")
    .Input("bias")
    .Attr<int64_t>("num_groups")
    .Attr<double>("epsilon", 1e-5)
    .IgnoredAttrs({"stash_type"})
    .Output("Y")
    .Map([](const HostCall& call) {
      return GroupNormOf(In(call), call.Attr<int64_t>("num_groups"), In(call, 1), In(call, 2),
                         EpsilonOf(call));
    });

}  // namespace
}  // namespace tenon::internal
