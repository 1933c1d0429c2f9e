// ATen's reductions, softmax and norms.
#include <cmath>

#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/aten/declarations.h"

namespace tenon::internal {
namespace {

bool KeepsDim(const HostCall& call) { return call.Attr<bool>("keepdim"); }
IntSpan DimsOf(const HostCall& call) { return call.Attr<IntSpan>("dim"); }

void OverDims(MappingDeclaration& op) {
  op.With(OfSelf)
      .OptionalAttr<IntList>("dim")
      .Becomes("axes")
      .Attr<bool>("keepdim", false)
      .OptionalAttr<DType>("dtype");
}

void Reduction(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OverDims).Map([=](const HostCall& call) {
    const Computed reduced = InAskedDType(call).Reduce(tenon_op, DimsOf(call), KeepsDim(call));
    return call.Has("dtype") ? reduced.As(call.Attr<DType>("dtype")) : reduced;
  });
}

// Here an empty list of dims reduces none, and uint8 stays uint8.
void Truth(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OverDims).Overloads({"dim", "dims"}).Map([=](const HostCall& call) {
    const bool keeps_all = call.Has("dim") && DimsOf(call).empty();
    const Computed truth = keeps_all ? In(call).As(DType::kBool)
                                     : In(call).Reduce(tenon_op, DimsOf(call), KeepsDim(call));
    return call.tensor(0).dtype() == DType::kUInt8 ? truth.As(DType::kUInt8) : truth;
  });
}

Computed VarianceOf(const HostCall& call, const Computed& x) {
  const double correction = call.Has("correction")
                                ? call.Attr<double>("correction")
                                : static_cast<double>(call.Attr<bool>("unbiased"));
  return x.Call(
      "var", {},
      {{"axes", IntList(DimsOf(call))}, {"keepdims", KeepsDim(call)}, {"correction", correction}});
}

void Spread(MappingDeclaration& op) {
  op.With(OverDims)
      .Overloads({"dim", "correction"})
      .OptionalAttr<double>("correction")
      .Attr<bool>("unbiased", true);
}

void Searching(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OfSelf).OptionalAttr<int64_t>("dim").Becomes("axis").Attr<bool>("keepdim", false);
  op.Map([=](const HostCall& call) {
    if (call.Has("dim"))
      return In(call).Call(tenon_op, {}, {{"axis", DimOf(call)}, {"keepdims", KeepsDim(call)}});
    return In(call).Flattened(0, -1).Call(tenon_op).Reshape(
        Dims(KeepsDim(call) ? call.tensor(0).rank() : 0, 1));
  });
}

void ExtremeAndIndex(MappingDeclaration& op, std::string_view reduction, std::string_view search) {
  op.Input("self")
      .Becomes("x")
      .Attr<int64_t>("dim")
      .Becomes("axis")
      .Attr<bool>("keepdim", false)
      .Output("values")
      .Output("indices");
  op.Map([=](const HostCall& call) {
    return FirstOf(call, {[&] { return In(call).Reduce(reduction, {DimOf(call)}, KeepsDim(call)); },
                          [&] {
                            return In(call).Call(
                                search, {}, {{"axis", DimOf(call)}, {"keepdims", KeepsDim(call)}});
                          }});
  });
}

void AlongDim(MappingDeclaration& op) {
  op.With(OfSelf).Overloads({"int"}).Attr<int64_t>("dim").Becomes("axis").OptionalAttr<DType>(
      "dtype");
}

void Softmaxing(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(AlongDim).Attr<bool>("half_to_float", false).Map([=](const HostCall& call) {
    return (call.Attr<bool>("half_to_float") ? In(call).Widened() : InAskedDType(call))
        .Along(tenon_op, DimOf(call));
  });
}

Computed SafeSoftmax(const HostCall& call) {
  const Computed x = InAskedDType(call);
  const Computed is_hidden = x.Call("equal", {-INFINITY}).Reduce("all", {DimOf(call)}, true);
  return is_hidden.Choose(0, x.Along("softmax", DimOf(call)));
}

Computed RowNorm(const HostCall& call, std::string_view tenon_op, double epsilon) {
  const auto shape = call.Attr<IntSpan>("normalized_shape");
  const IntSpan given = call.tensor(0).shape();
  const bool fits =
      !shape.empty() && shape.size() <= given.size() && shape == given.last(shape.size());
  const std::vector<Computed::Argument> parameters(call.inputs().begin() + 1, call.inputs().end());
  return In(call)
      .Requiring(fits, "normalized_shape is ", ToString(shape),
                 ", but must be the end of input's shape, ", ToString(given))
      .Call(tenon_op, parameters, {{"axis", -std::ssize(shape)}, {"epsilon", epsilon}});
}

double EpsOf(const HostCall& call) { return call.Attr<double>("eps"); }

void Normalized(MappingDeclaration& op) {
  op.Overloads({"default"}).Input("input").Becomes("x").Input("weight").Optional().Output("result");
}

void WithBias(MappingDeclaration& op) {
  op.With(Normalized)
      .Input("bias")
      .Optional()
      .Attr<double>("eps", 1e-5)
      .Becomes("epsilon")
      .IgnoredAttrs({"cudnn_enable", "cudnn_enabled"});
}

// The statistics have the parameters' dtype, or else the input's.
Outputs WithStatistics(const HostCall& call, const Computed& result, const Computed& rows,
                       IntSpan axes) {
  const DType dtype = call.tensor(call.tensor(1).defined() ? 1 : 0).dtype();
  return FirstOf(call, {[&] { return result; }, [&] { return NormMean(rows, axes).As(dtype); },
                        [&] { return NormScale(rows, axes, EpsOf(call)).As(dtype); }});
}

Outputs NativeLayerNorm(const HostCall& call) {
  const int64_t dims =
      std::min<int64_t>(std::ssize(call.Attr<IntSpan>("normalized_shape")), call.tensor(0).rank());
  return WithStatistics(call, RowNorm(call, "layer_norm", EpsOf(call)), In(call),
                        AxesFrom(-dims, call.tensor(0).rank()));
}

Computed GroupNormIn(const HostCall& call, std::string_view groups) {
  return GroupNormOf(In(call), call.Attr<int64_t>(groups), In(call, 1), In(call, 2), EpsOf(call));
}

Outputs NativeGroupNorm(const HostCall& call) {
  const Dims shape{In(call).size(0), call.Attr<int64_t>("group")};
  const Computed rows =
      call.num_outputs() > 1 ? In(call).Reshape({shape[0], shape[1], -1}) : In(call);
  TENON_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                         WithStatistics(call, GroupNormIn(call, "group"), rows, {2}));
  for (size_t i = 1; i < outputs.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(outputs[i],
                           absl::StatusOr<Tensor>(Computed(call, outputs[i]).Reshape(shape)));
  }
  return outputs;
}

// In inference, the saved statistics are empty.
void BatchNormalizing(MappingDeclaration& op) {
  op.With(WithBias).Input("running_mean").Becomes("mean").Input("running_var").Becomes("variance");
  op.FixedAttr("training", false).IgnoredAttrs({"momentum"}).Map([](const HostCall& call) {
    const auto nothing = [&] { return In(call, 3).Slice(0, 0, 0); };
    return FirstOf(call, {[&] {
                            return In(call).Call(
                                "batch_norm", {In(call, 3), In(call, 4), In(call, 1), In(call, 2)},
                                {{"epsilon", EpsOf(call)}});
                          },
                          nothing, nothing});
  });
}

TENON_REGISTER_MAPPING("aten", "sum").Overloads({"dim_IntList"}).With(Reduction, "sum");
TENON_REGISTER_MAPPING("aten", "mean").Overloads({"dim"}).With(Reduction, "mean");
TENON_REGISTER_MAPPING("aten", "amax").Alias("max.default").With(Reduction, "amax");
TENON_REGISTER_MAPPING("aten", "amin").Alias("min.default").With(Reduction, "amin");
TENON_REGISTER_MAPPING("aten", "max.dim").With(ExtremeAndIndex, "amax", "argmax");
TENON_REGISTER_MAPPING("aten", "min.dim").With(ExtremeAndIndex, "amin", "argmin");
TENON_REGISTER_MAPPING("aten", "any").With(Truth, "any");
TENON_REGISTER_MAPPING("aten", "all").With(Truth, "all");
TENON_REGISTER_MAPPING("aten", "var").With(Spread).Map([](const HostCall& call) {
  return VarianceOf(call, In(call));
});
TENON_REGISTER_MAPPING("aten", "std").With(Spread).Map([](const HostCall& call) {
  return InFloat(call, [&](const Computed& x) { return VarianceOf(call, x).Call("sqrt"); });
});
TENON_REGISTER_MAPPING("aten", "var_mean")
    .With(Spread)
    .Output("mean")
    .Map([](const HostCall& call) {
      return FirstOf(call, {[&] { return VarianceOf(call, In(call)); },
                            [&] { return In(call).Reduce("mean", DimsOf(call), KeepsDim(call)); }});
    });
TENON_REGISTER_MAPPING("aten", "argmax").With(Searching, "argmax");
TENON_REGISTER_MAPPING("aten", "argmin").With(Searching, "argmin");
TENON_REGISTER_MAPPING("aten", "cumsum").With(AlongDim).Map([](const HostCall& call) {
  const Computed sums = InAskedDType(call).Along("cumsum", DimOf(call));
  return call.Has("dtype") ? sums.As(call.Attr<DType>("dtype")) : sums;
});

TENON_REGISTER_MAPPING("aten", "softmax").Alias("_softmax").With(Softmaxing, "softmax");
TENON_REGISTER_MAPPING("aten", "log_softmax").Alias("_log_softmax").With(Softmaxing, "log_softmax");
TENON_REGISTER_MAPPING("aten", "_safe_softmax").With(AlongDim).Map(SafeSoftmax);

TENON_REGISTER_MAPPING("aten", "layer_norm")
    .With(WithBias)
    .Attr<IntList>("normalized_shape")
    .Map(NativeLayerNorm);
TENON_REGISTER_MAPPING("aten", "native_layer_norm")
    .With(WithBias)
    .Attr<IntList>("normalized_shape")
    .Output("mean")
    .Output("rstd")
    .Map(NativeLayerNorm);
TENON_REGISTER_MAPPING("aten", "rms_norm")
    .With(Normalized)
    .Attr<IntList>("normalized_shape")
    .OptionalAttr<double>("eps")
    .Map([](const HostCall& call) {
      const double spacing = call.tensor(0).dtype() == DType::kFloat64 ? 0x1p-52 : 0x1p-23;
      return RowNorm(call, "rms_norm", call.Has("eps") ? EpsOf(call) : spacing);
    });
TENON_REGISTER_MAPPING("aten", "group_norm")
    .With(WithBias)
    .Attr<int64_t>("num_groups")
    .Map([](const HostCall& call) { return GroupNormIn(call, "num_groups"); });
TENON_REGISTER_MAPPING("aten", "native_group_norm")
    .With(WithBias)
    .Attr<int64_t>("group")
    .IgnoredAttrs({"N", "C", "HxW"})
    .Output("mean")
    .Output("rstd")
    .Map(NativeGroupNorm);
TENON_REGISTER_MAPPING("aten", "batch_norm").With(BatchNormalizing);
TENON_REGISTER_MAPPING("aten", "native_batch_norm")
    .Alias("_native_batch_norm_legit_no_training")
    .With(BatchNormalizing)
    .Output("save_mean")
    .Output("save_invstd");

}  // namespace
}  // namespace tenon::internal
