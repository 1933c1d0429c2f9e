// Paddle's activations, reductions, norms and products, by the names and attributes of its
// ops.yaml.
#include "tenon/ops/dialects/internal/layers.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/internal/paddle.h"

namespace tenon::internal {
namespace {

void XToOut(MappingDeclaration& op) { op.With(PaddleOp).Input("x").Output("out"); }

void Unary(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(XToOut).Map([=](const HostCall& call) { return In(call).Call(tenon_op); });
}

Computed InAskedType(const HostCall& call, const Computed& x) {
  return call.Has("dtype") ? x.As(call.Attr<DType>("dtype")) : x;
}

void Reduction(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(XToOut)
      .OptionalAttr<IntList>("axis")
      .Becomes("axes")
      .OrInput()
      .Attr<bool>("keepdim", false)
      .OptionalAttr<DType>("dtype");
  op.Map([=](const HostCall& call) {
    return InAskedType(
        call, InAskedType(call, In(call))
                  .Reduce(tenon_op, call.Attr<IntSpan>("axis"), call.Attr<bool>("keepdim")));
  });
}

// x, or all of it in a row.
Computed FlatIfAsked(const HostCall& call) {
  return call.Attr<bool>("flatten") ? In(call).Flattened(0, -1) : In(call);
}
int64_t AxisUnlessFlat(const HostCall& call) {
  return call.Attr<bool>("flatten") ? 0 : call.Attr<int64_t>("axis");
}

void MayFlatten(MappingDeclaration& op) {
  op.With(XToOut).Attr<int64_t>("axis", -1).OrInput().Attr<bool>("flatten", false);
}

void Searching(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(MayFlatten)
      .Attr<bool>("keepdims", false)
      .OptionalAttr<DType>("dtype")
      .Map([=](const HostCall& call) {
        const bool keeps = call.Attr<bool>("keepdims");
        const Computed found = InAskedType(
            call, FlatIfAsked(call).Call(tenon_op, {},
                                         {{"axis", AxisUnlessFlat(call)}, {"keepdims", keeps}}));
        return keeps && call.Attr<bool>("flatten") ? found.Reshape(Dims(call.tensor(0).rank(), 1))
                                                   : found;
      });
}

void Softmaxing(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(XToOut).Attr<int64_t>("axis", -1).Map([=](const HostCall& call) {
    return In(call).Along(tenon_op, call.Attr<int64_t>("axis"));
  });
}

// Its parameters and statistics are flat lists.
Outputs LayerNormOp(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  TENON_ASSIGN_OR_RETURN(const int first,
                         ResolveAxis("x", x.meta(), call.Attr<int64_t>("begin_norm_axis")));
  const IntSpan shape = x.shape().subspan(first);
  const Dims axes = AxesFrom(first, x.rank());
  return FirstOf(call, {[&] {
                          return In(call).Call(
                              "layer_norm",
                              {In(call, 1).Reshape(shape), In(call, 2).Reshape(shape)},
                              {{"axis", first}, {"epsilon", call.Attr<double>("epsilon")}});
                        },
                        [&] { return In(call).Widened().Reduce("mean", axes, false); },
                        [&] {
                          return In(call).Widened().Call(
                              "var", {}, {{"axes", IntList(axes)}, {"correction", 0.0}});
                        }});
}

// Runs `layer` on x with its channels in dim 1, wherever data_format has them.
Computed ChannelsFirst(const HostCall& call, absl::FunctionRef<Computed(const Computed&)> layer) {
  const auto format = call.Attr<std::string_view>("data_format");
  if (format == "NLC" || format == "NHWC" || format == "NDHWC")
    return layer(In(call).Moved(-1, 1)).Moved(1, -1);
  const bool is_known = format == "NC" || format == "NCL" || format == "NCHW" ||
                        format == "NCDHW" || format == "AnyLayout";
  return layer(In(call).Requiring(is_known, "data_format is '", format,
                                  "', but must be such as NCHW or NHWC"));
}

Computed BatchNormOp(const HostCall& call) {
  return ChannelsFirst(call, [&](const Computed& x) {
    const bool infers = (call.Attr<bool>("is_test") && !call.Attr<bool>("trainable_statistics")) ||
                        call.Attr<bool>("use_global_stats");
    return x.Requiring(infers, "only inference can be honoured: set is_test or use_global_stats")
        .Call("batch_norm", {In(call, 1), In(call, 2), In(call, 3), In(call, 4)},
              {{"epsilon", call.Attr<double>("epsilon")}});
  });
}

Computed MatmulOp(const HostCall& call) {
  const auto factor = [&](size_t input, std::string_view flag) {
    return call.Attr<bool>(flag) && call.tensor(input).rank() > 1 ? In(call, input).Swapped()
                                                                  : In(call, input);
  };
  return factor(0, "transpose_x").Call("matmul", {factor(1, "transpose_y")});
}

absl::StatusOr<Tensor> Convolved(const HostCall& call, int rank) {
  TENON_ASSIGN_OR_RETURN(const size_t algorithm,
                         Choice(call, "padding_algorithm", {"EXPLICIT", "VALID", "SAME"}));
  const auto paddings = call.Attr<IntSpan>("paddings");
  const IntList padding = std::ssize(paddings) == int64_t{2} * rank
                              ? IntList(BeginningsThenEnds(paddings))
                              : IntList(paddings);
  return ChannelsFirst(call, [&](const Computed& x) {
    // Under SAME, Paddle also drops the dilation.
    return x.Call(PoolOp("conv", rank), {In(call, 1)},
                  {{"stride", call.Attr<IntList>("strides")},
                   {"padding", algorithm == 0 ? padding : 0},
                   {"dilation", algorithm == 2 ? 1 : call.Attr<IntList>("dilations")},
                   {"auto_pad", algorithm == 2 ? "same_upper" : "explicit"},
                   {"groups", call.Attr<int64_t>("groups")}});
  });
}

void Convolving(MappingDeclaration& op, int rank) {
  op.With(PaddleOp).Input("input").Becomes("x").Input("filter").Becomes("weight").Output("out");
  op.Attr<IntList>("strides", 1)
      .Becomes("stride")
      .Attr<IntList>("paddings", 0)
      .Becomes("padding")
      .Attr<IntList>("dilations", 1)
      .Becomes("dilation");
  op.Attr<std::string>("padding_algorithm", "EXPLICIT")
      .Attr<int64_t>("groups", 1)
      .Attr<std::string>("data_format", "NCHW");
  op.Map([=](const HostCall& call) { return Convolved(call, rank); });
}

TENON_REGISTER_MAPPING("paddle", "abs").With(Unary, "abs");
TENON_REGISTER_MAPPING("paddle", "sign").With(XToOut).Map([](const HostCall& call) {
  return In(call).Call("isnan").Choose(false, In(call).Call("sign"));
});
TENON_REGISTER_MAPPING("paddle", "floor").With(Unary, "floor");
TENON_REGISTER_MAPPING("paddle", "ceil").With(Unary, "ceil");
TENON_REGISTER_MAPPING("paddle", "round").With(Unary, "round").FixedAttr("decimals", 0);
TENON_REGISTER_MAPPING("paddle", "trunc").With(Unary, "trunc");
TENON_REGISTER_MAPPING("paddle", "relu").With(Unary, "relu");
TENON_REGISTER_MAPPING("paddle", "bitwise_not").With(Unary, "bitwise_not");
TENON_REGISTER_MAPPING("paddle", "logical_not").With(Unary, "logical_not");
TENON_REGISTER_MAPPING("paddle", "isnan").With(Unary, "isnan");
TENON_REGISTER_MAPPING("paddle", "isinf").With(Unary, "isinf");
TENON_REGISTER_MAPPING("paddle", "reciprocal").With(Unary, "reciprocal");
TENON_REGISTER_MAPPING("paddle", "sqrt").With(Unary, "sqrt");
TENON_REGISTER_MAPPING("paddle", "rsqrt").With(Unary, "rsqrt");
TENON_REGISTER_MAPPING("paddle", "exp").With(Unary, "exp");
TENON_REGISTER_MAPPING("paddle", "expm1").With(Unary, "expm1");
TENON_REGISTER_MAPPING("paddle", "log").With(Unary, "log");
TENON_REGISTER_MAPPING("paddle", "log1p").With(Unary, "log1p");
TENON_REGISTER_MAPPING("paddle", "sin").With(Unary, "sin");
TENON_REGISTER_MAPPING("paddle", "cos").With(Unary, "cos");
TENON_REGISTER_MAPPING("paddle", "tanh").With(Unary, "tanh");
TENON_REGISTER_MAPPING("paddle", "erf").With(Unary, "erf");
TENON_REGISTER_MAPPING("paddle", "sigmoid").With(Unary, "sigmoid");
TENON_REGISTER_MAPPING("paddle", "silu").Alias("swish").With(Unary, "silu");
TENON_REGISTER_MAPPING("paddle", "relu6").With(XToOut).Map([](const HostCall& call) {
  return In(call).Call("clamp", {0, 6});
});
TENON_REGISTER_MAPPING("paddle", "gelu")
    .With(XToOut)
    .Attr<bool>("approximate", false)
    .Map([](const HostCall& call) {
      return In(call).Call("gelu", {},
                           {{"approximate", call.Attr<bool>("approximate") ? "tanh" : "none"}});
    });
TENON_REGISTER_MAPPING("paddle", "leaky_relu")
    .With(XToOut)
    .Attr<double>("negative_slope", 0.02)
    .Map([](const HostCall& call) {
      return In(call).Call("leaky_relu", {},
                           {{"negative_slope", call.Attr<double>("negative_slope")}});
    });

TENON_REGISTER_MAPPING("paddle", "sum").With(Reduction, "sum");
TENON_REGISTER_MAPPING("paddle", "mean").With(Reduction, "mean");
TENON_REGISTER_MAPPING("paddle", "max").Alias("amax").With(Reduction, "amax");
TENON_REGISTER_MAPPING("paddle", "min").Alias("amin").With(Reduction, "amin");
TENON_REGISTER_MAPPING("paddle", "any").With(Reduction, "any");
TENON_REGISTER_MAPPING("paddle", "all").With(Reduction, "all");
TENON_REGISTER_MAPPING("paddle", "argmax").With(Searching, "argmax");
TENON_REGISTER_MAPPING("paddle", "argmin").With(Searching, "argmin");
TENON_REGISTER_MAPPING("paddle", "cumsum")
    .With(MayFlatten)
    .Attr<bool>("exclusive", false)
    .Attr<bool>("reverse", false)
    .Map([](const HostCall& call) {
      return RunningSumOf(FlatIfAsked(call), AxisUnlessFlat(call), call.Attr<bool>("exclusive"),
                          call.Attr<bool>("reverse"))
          .As(call.tensor(0).dtype());
    });

TENON_REGISTER_MAPPING("paddle", "softmax").With(Softmaxing, "softmax");
TENON_REGISTER_MAPPING("paddle", "log_softmax").With(Softmaxing, "log_softmax");
TENON_REGISTER_MAPPING("paddle", "layer_norm")
    .With(XToOut)
    .Input("scale")
    .Optional()
    .Becomes("weight")
    .Input("bias")
    .Optional()
    .Attr<double>("epsilon", 1e-5)
    .Attr<int64_t>("begin_norm_axis", 1)
    .OptionalOutput("mean")
    .OptionalOutput("variance")
    .Map(LayerNormOp);
TENON_REGISTER_MAPPING("paddle", "batch_norm")
    .With(XToOut)
    .Input("mean")
    .Input("variance")
    .Input("scale")
    .Optional()
    .Becomes("weight")
    .Input("bias")
    .Optional()
    .Attr<bool>("is_test", false)
    .Attr<double>("epsilon", 1e-5)
    .Attr<std::string>("data_format", "NCHW")
    .Attr<bool>("use_global_stats", false)
    .Attr<bool>("trainable_statistics", false)
    .IgnoredAttrs({"momentum"})
    .Map(BatchNormOp);

TENON_REGISTER_MAPPING("paddle", "matmul")
    .With(XToOut)
    .Input("y")
    .Attr<bool>("transpose_x", false)
    .Attr<bool>("transpose_y", false)
    .Map(MatmulOp);
TENON_REGISTER_MAPPING("paddle", "conv2d").Alias("depthwise_conv2d").With(Convolving, 2);
TENON_REGISTER_MAPPING("paddle", "conv3d").With(Convolving, 3);

}  // namespace
}  // namespace tenon::internal
