// Paddle's views, indexing and constants.
#include "tenon/ops/dialects/internal/layers.h"
#include "tenon/ops/dialects/internal/paddle.h"

namespace tenon::internal {
namespace {

void OnX(MappingDeclaration& op) { op.With(PaddleOp).Input("x").Output("out"); }

// A size of 0 keeps x's.
Computed Reshaped(const HostCall& call) {
  Dims shape = ToDims(call.Attr<IntSpan>("shape"));
  for (int dim = 0; dim < std::min<int64_t>(std::ssize(shape), call.tensor(0).rank()); ++dim) {
    if (shape[dim] == 0 && call.tensor(0).numel() != 0) shape[dim] = call.tensor(0).shape()[dim];
  }
  return In(call).Reshape(shape);
}

absl::StatusOr<Tensor> Sliced(const HostCall& call) {
  const auto axes = call.Attr<IntSpan>("axes");
  TENON_RETURN_IF_ERROR(CheckLength(call, "starts", axes.size(), axes.size()));
  TENON_RETURN_IF_ERROR(CheckLength(call, "ends", axes.size(), axes.size()));
  Computed x = In(call);
  for (size_t i = 0; i < axes.size(); ++i)
    x = x.Slice(axes[i], call.Attr<IntSpan>("starts")[i], call.Attr<IntSpan>("ends")[i]);
  const auto dropped = call.Attr<IntSpan>("decrease_axis");
  return dropped.empty() ? x : x.Squeezed(dropped);
}

// Each axis counts in the result so far.
Computed UnsqueezedInTurn(const HostCall& call) {
  Computed x = In(call);
  for (const int64_t axis : call.Attr<IntSpan>("axis")) x = x.Unsqueezed({axis});
  return x;
}

Computed Embedded(const HostCall& call) {
  const Computed rows = In(call, 1).Call("take", {In(call)});
  const auto padding = call.Attr<int64_t>("padding_idx");
  return padding < 0 ? rows : In(call).Call("equal", {padding}).Unsqueezed({-1}).Choose(0, rows);
}

void Indexing(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OnX).Input("index").Becomes("indices").Attr<int64_t>("axis", 0).OrInput();
  op.Map([=](const HostCall& call) {
    return In(call).Along(tenon_op, call.Attr<int64_t>("axis"), {In(call, 1)});
  });
}

void Triangular(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OnX).Attr<int64_t>("diagonal", 0).Map([=](const HostCall& call) {
    return In(call).Call(tenon_op, {}, {{"diagonal", call.Attr<int64_t>("diagonal")}});
  });
}

void Making(MappingDeclaration& op) {
  op.With(PaddleOp).Attr<DType>("dtype", DType::kFloat32).IgnoredAttrs({"place"}).Output("out");
}

TENON_REGISTER_MAPPING("paddle", "cast")
    .With(OnX)
    .Attr<DType>("dtype")
    .Map([](const HostCall& call) { return In(call).As(call.Attr<DType>("dtype")); });
TENON_REGISTER_MAPPING("paddle", "reshape")
    .With(OnX)
    .Attr<IntList>("shape")
    .OrInput()
    .Map(Reshaped);
TENON_REGISTER_MAPPING("paddle", "transpose")
    .With(OnX)
    .Attr<IntList>("perm")
    .Map([](const HostCall& call) { return In(call).Permute(call.Attr<IntSpan>("perm")); });
TENON_REGISTER_MAPPING("paddle", "expand")
    .With(OnX)
    .Attr<IntList>("shape")
    .OrInput()
    .Map([](const HostCall& call) { return In(call).Expand(call.Attr<IntSpan>("shape")); });
TENON_REGISTER_MAPPING("paddle", "slice")
    .With(OnX)
    .Attr<IntList>("axes")
    .Attr<IntList>("starts")
    .OrInput()
    .Attr<IntList>("ends")
    .OrInput()
    .OptionalAttr<IntList>("decrease_axis")
    .IgnoredAttrs({"infer_flags"})
    .Map(Sliced);
TENON_REGISTER_MAPPING("paddle", "squeeze")
    .With(OnX)
    .OptionalAttr<IntList>("axis")
    .OrInput()
    .Map([](const HostCall& call) { return In(call).Squeezed(call.Attr<IntSpan>("axis")); });
TENON_REGISTER_MAPPING("paddle", "unsqueeze")
    .With(OnX)
    .Attr<IntList>("axis")
    .OrInput()
    .Map(UnsqueezedInTurn);
TENON_REGISTER_MAPPING("paddle", "flatten")
    .With(OnX)
    .Attr<int64_t>("start_axis", 1)
    .Attr<int64_t>("stop_axis", 1)
    .Map([](const HostCall& call) {
      return In(call).Flattened(call.Attr<int64_t>("start_axis"), call.Attr<int64_t>("stop_axis"));
    });

TENON_REGISTER_MAPPING("paddle", "concat")
    .With(PaddleOp)
    .Input("x")
    .Variadic()
    .Attr<int64_t>("axis", 0)
    .Output("out")
    .Map([](const HostCall& call) { return Concatenated(call, call.Attr<int64_t>("axis")); });
TENON_REGISTER_MAPPING("paddle", "gather").Alias("index_select").With(Indexing, "take");
TENON_REGISTER_MAPPING("paddle", "take_along_axis").With(Indexing, "take_along_axis");
TENON_REGISTER_MAPPING("paddle", "embedding")
    .With(OnX)
    .Input("weight")
    .Attr<int64_t>("padding_idx", -1)
    .IgnoredAttrs({"sparse"})
    .Map(Embedded);
TENON_REGISTER_MAPPING("paddle", "pad")
    .With(OnX)
    .Attr<IntList>("paddings")
    .Becomes("padding")
    .Attr<Scalar>("pad_value", 0)
    .OrInput()
    .Map([](const HostCall& call) {
      return In(call).Call(
          "pad", {},
          {{"padding", IntList(BeginningsThenEnds(call.Attr<IntSpan>("paddings")))},
           {"value", call.Attr<Scalar>("pad_value")}});
    });
TENON_REGISTER_MAPPING("paddle", "tril").With(Triangular, "tril");
TENON_REGISTER_MAPPING("paddle", "triu").With(Triangular, "triu");

TENON_REGISTER_MAPPING("paddle", "full")
    .Attr<IntList>("shape")
    .Attr<Scalar>("value")
    .With(Making)
    .Map([](const HostCall& call) {
      return Computed::Made(call, "full",
                            {{"shape", call.Attr<IntList>("shape")},
                             {"value", call.Attr<Scalar>("value")},
                             {"dtype", call.Attr<DType>("dtype")}});
    });
TENON_REGISTER_MAPPING("paddle", "arange")
    .Attr<Scalar>("start")
    .OrInput()
    .Attr<Scalar>("end")
    .OrInput()
    .Attr<Scalar>("step")
    .OrInput()
    .With(Making)
    .Map([](const HostCall& call) {
      return Computed::Made(call, "arange",
                            {{"start", call.Attr<Scalar>("start")},
                             {"stop", call.Attr<Scalar>("end")},
                             {"step", call.Attr<Scalar>("step")},
                             {"dtype", call.Attr<DType>("dtype")}});
    });

}  // namespace
}  // namespace tenon::internal
