// ONNX's views, indexing and constants.
#include "tenon/infermeta/internal/checks.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/internal/layers.h"

namespace tenon::internal {
namespace {

int64_t AxisOf(const HostCall& call) { return call.Attr<int64_t>("axis"); }

Computed ReshapeOp(const HostCall& call) {
  Dims shape = ToDims(call.Attr<IntSpan>("shape"));
  for (int dim = 0; dim < std::min<int64_t>(std::ssize(shape), call.tensor(0).rank()); ++dim) {
    if (shape[dim] == 0 && !call.Attr<bool>("allowzero")) shape[dim] = call.tensor(0).shape()[dim];
  }
  return In(call).Reshape(shape);
}

Computed TransposeOp(const HostCall& call) {
  Dims reversed = AxesFrom(0, call.tensor(0).rank());
  std::ranges::reverse(reversed);
  return In(call).Permute(call.Has("perm") ? call.Attr<IntSpan>("perm") : IntSpan(reversed));
}

absl::StatusOr<Tensor> SliceOp(const HostCall& call) {
  const auto starts = call.Attr<IntSpan>("starts");
  for (const char* list : {"ends", "axes", "steps"}) {
    TENON_RETURN_IF_ERROR(CheckLength(call, list, starts.size(), starts.size()));
  }
  Computed x = In(call);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = call.Has("axes") ? call.Attr<IntSpan>("axes")[i] : static_cast<int64_t>(i);
    // Backwards too, a start before the first element is the first element.
    const int64_t start = std::max(starts[i], -x.size(axis));
    x = x.Slice(axis, start, call.Attr<IntSpan>("ends")[i],
                call.Has("steps") ? call.Attr<IntSpan>("steps")[i] : 1);
  }
  // Few hosts can hold a negative stride.
  return std::ranges::any_of(call.Attr<IntSpan>("steps"), [](int64_t step) { return step < 0; })
             ? x.Call("copy")
             : x;
}

// The input and the shape broadcast together.
Computed ExpandOp(const HostCall& call) {
  const auto wanted = call.Attr<IntSpan>("shape");
  Dims shape = ToDims(wanted);
  const bool fits = BroadcastShape(call.tensor(0).shape(), shape);
  return In(call)
      .Requiring(fits, "input has shape ", ToString(call.tensor(0).shape()),
                 ", which does not broadcast with ", ToString(wanted))
      .Expand(shape);
}

Computed SqueezeOp(const HostCall& call) {
  const auto axes = call.Attr<IntSpan>("axes");
  const Computed squeezed = In(call).Squeezed(axes);
  return squeezed.Requiring(
      axes.empty() || squeezed.rank() + std::ssize(axes) == call.tensor(0).rank(), "axes is ",
      ToString(axes), ", but not all of those have size 1 in ", ToString(call.tensor(0).shape()));
}

absl::StatusOr<Tensor> FlattenOp(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  if (AxisOf(call) < -x.rank() || AxisOf(call) > x.rank()) {
    return InvalidArgument("axis is ", AxisOf(call), ", but must be from ", -x.rank(), " to ",
                           x.rank());
  }
  const int axis = FromFront(AxisOf(call), x.rank());
  return In(call).Reshape({CountOf(x.shape().first(axis)), CountOf(x.shape().subspan(axis))});
}

Outputs SplitOp(const HostCall& call) {
  if (call.Has("split")) return SplitInto(In(call), AxisOf(call), call.Attr<IntSpan>("split"));
  constexpr int64_t kMostParts = 1 << 20;
  const int64_t count =
      call.Has("num_outputs") ? call.Attr<int64_t>("num_outputs") : call.num_outputs();
  if (count < 1 || count > kMostParts)
    return InvalidArgument("without split, num_outputs must be from 1 to ", kMostParts);
  const int64_t length = In(call).size(AxisOf(call));
  const int64_t each = (length + count - 1) / count;
  Dims sizes;
  for (int64_t i = 0; i < count; ++i)
    sizes.push_back(std::clamp<int64_t>(length - i * each, 0, each));
  return SplitInto(In(call), AxisOf(call), sizes);
}

absl::StatusOr<Tensor> ShapeOp(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  const auto bound = [&](std::string_view name) {
    const auto given = call.Attr<int64_t>(name);
    return std::clamp<int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank());
  };
  const int64_t count = std::max<int64_t>(bound("end") - bound("start"), 0);
  return Tabulate(call, {{count}, DType::kInt64, kContiguous, x.device()},
                  [&](int64_t i) -> Scalar { return x.shape()[bound("start") + i]; });
}

absl::StatusOr<Tensor> GatherNd(const HostCall& call) {
  const Computed indices = In(call, 1);
  const auto batch_dims = call.Attr<int64_t>("batch_dims");
  if (batch_dims < 0 || batch_dims >= indices.rank() ||
      batch_dims + indices.size(-1) > call.tensor(0).rank()) {
    return InvalidArgument("indices has shape ", ToString(indices.shape()),
                           ", which with batch_dims = ", batch_dims,
                           " does not index data of shape ", ToString(call.tensor(0).shape()));
  }
  std::vector<Computed> coordinates;
  coordinates.reserve(call.tensor(0).rank());
  for (int64_t dim = 0; dim < batch_dims; ++dim) {
    coordinates.push_back(PerChannel(Computed::Positions(call, indices.size(dim)),
                                     static_cast<int>(indices.rank() - dim)));
  }
  for (int64_t i = 0; i < indices.size(-1); ++i)
    coordinates.push_back(indices.Slice(-1, i, i + 1).Squeezed({-1}));
  return IndexLeadingDims(call, In(call), coordinates);
}

absl::StatusOr<Tensor> PadOp(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  const Dims axes = call.Has("axes") ? ToDims(call.Attr<IntSpan>("axes")) : AxesFrom(0, x.rank());
  TENON_RETURN_IF_ERROR(CheckLength(call, "pads", 2 * axes.size(), 2 * axes.size()));
  const auto pads = call.Attr<IntSpan>("pads");
  Dims padding(size_t{2} * x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(const int dim, ResolveAxis("data", x.meta(), axes[i]));
    std::tie(padding[dim], padding[x.rank() + dim]) = std::pair(pads[i], pads[axes.size() + i]);
  }
  const auto value = call.Attr<Scalar>(call.Has("constant_value") ? "constant_value" : "value");
  const auto padded = [&](const Computed& inside, const Dims& by) {
    return inside.Call(
        "pad", {},
        {{"padding", IntList(by)}, {"mode", call.Attr<std::string>("mode")}, {"value", value}});
  };
  const auto [least, most] = std::ranges::minmax(padding.empty() ? Dims{0} : padding);
  if (least >= 0 || most <= 0 || call.Attr<std::string_view>("mode") != "constant")
    return padded(In(call), padding);
  // What one end cuts may be what the other adds.
  Dims cuts = padding;
  for (size_t i = 0; i < cuts.size(); ++i) cuts[i] -= padding[i] = std::max<int64_t>(padding[i], 0);
  return padded(padded(In(call), padding), cuts);
}

absl::StatusOr<Tensor> RangeOp(const HostCall& call) {
  std::vector<NamedAttribute> attributes{
      {"start", 0}, {"stop", 0}, {"step", 0}, {"dtype", call.tensor(0).dtype()}};
  for (size_t i = 0; i < 3; ++i) {
    if (call.tensor(i).numel() != 1)
      return InvalidArgument(call.input_name(i), " is ", call.inputs()[i],
                             ", but must hold one number");
    TENON_ASSIGN_OR_RETURN(const std::vector<Scalar> numbers,
                           NumbersIn(call.tensor(i), call.options()));
    attributes[i].value = numbers[0];
  }
  return Computed::Made(call, "arange", attributes);
}

absl::StatusOr<Tensor> ConstantOfShape(const HostCall& call) {
  const Tensor& sizes = call.tensor(0);
  if (sizes.rank() != 1 || sizes.numel() > kMaxRank ||
      (call.tensor(1).defined() && call.tensor(1).numel() != 1)) {
    return InvalidArgument("input must be a list of at most ", kMaxRank,
                           " sizes, and value must hold one number");
  }
  TENON_ASSIGN_OR_RETURN(const std::vector<Scalar> numbers, NumbersIn(sizes, call.options()));
  Dims shape;
  for (const Scalar& size : numbers) shape.push_back(size.To<int64_t>());
  TENON_ASSIGN_OR_RETURN(const std::vector<Scalar> value, call.tensor(1).defined()
                                                              ? NumbersIn(call.tensor(1), {})
                                                              : std::vector<Scalar>{0.0});
  return Computed::Made(
      call, "full",
      {{"shape", IntList(shape)}, {"value", value[0]}, {"dtype", call.tensor(1).dtype()}});
}

absl::StatusOr<Tensor> ConstantOp(const HostCall& call) {
  const auto is_given = [](const Operand& input) { return !input.is_absent(); };
  if (std::ranges::count_if(call.inputs(), is_given) != 1)
    return InvalidArgument("it must have exactly one value");
  const size_t given = std::ranges::find_if(call.inputs(), is_given) - call.inputs().begin();
  const std::array dtypes{call.tensor(0).dtype(), DType::kFloat32, DType::kFloat32, DType::kInt64,
                          DType::kInt64};
  return In(call, given).As(dtypes[given]);
}

// Each value is a tensor, which comes as an attribute.
void ConstantValues(MappingDeclaration& op) {
  for (const char* name : {"value", "value_float", "value_floats", "value_int", "value_ints"})
    op.Input(name).Optional().OrAttribute();
}

void DataIn(MappingDeclaration& op, std::string_view output) {
  op.Input("data").Becomes("x").Output(output);
}

TENON_REGISTER_MAPPING("onnx", "Reshape")
    .With(DataIn, "reshaped")
    .Attr<IntList>("shape")
    .OrInput()
    .Attr<bool>("allowzero", false)
    .IgnoredAttrs({"consumed_inputs"})
    .Map(ReshapeOp);
TENON_REGISTER_MAPPING("onnx", "Transpose")
    .With(DataIn, "transposed")
    .OptionalAttr<IntList>("perm")
    .Map(TransposeOp);
TENON_REGISTER_MAPPING("onnx", "Slice")
    .With(DataIn, "output")
    .Attr<IntList>("starts")
    .OrInput()
    .Attr<IntList>("ends")
    .OrInput()
    .OptionalAttr<IntList>("axes")
    .OrInput()
    .OptionalAttr<IntList>("steps")
    .OrInput()
    .Map(SliceOp);
TENON_REGISTER_MAPPING("onnx", "Expand")
    .Input("input")
    .Attr<IntList>("shape")
    .OrInput()
    .Output("output")
    .Map(ExpandOp);
TENON_REGISTER_MAPPING("onnx", "Squeeze")
    .With(DataIn, "squeezed")
    .OptionalAttr<IntList>("axes")
    .OrInput()
    .Map(SqueezeOp);
TENON_REGISTER_MAPPING("onnx", "Unsqueeze")
    .With(DataIn, "expanded")
    .Attr<IntList>("axes")
    .OrInput()
    .Map([](const HostCall& call) { return In(call).Unsqueezed(call.Attr<IntSpan>("axes")); });
TENON_REGISTER_MAPPING("onnx", "Flatten")
    .Input("input")
    .Attr<int64_t>("axis", 1)
    .Output("output")
    .Map(FlattenOp);
TENON_REGISTER_MAPPING("onnx", "Split")
    .Input("input")
    .OptionalAttr<IntList>("split")
    .OrInput()
    .Attr<int64_t>("axis", 0)
    .OptionalAttr<int64_t>("num_outputs")
    .VariadicOutput("outputs")
    .Map(SplitOp);
TENON_REGISTER_MAPPING("onnx", "Shape")
    .With(DataIn, "shape")
    .Attr<int64_t>("start", 0)
    .Attr<int64_t>("end", kMaxRank)
    .Map(ShapeOp);
TENON_REGISTER_MAPPING("onnx", "Size").With(DataIn, "size").Map([](const HostCall& call) {
  return Filled(call, {{}, DType::kInt64, kContiguous, call.tensor(0).device()},
                call.tensor(0).numel());
});

TENON_REGISTER_MAPPING("onnx", "Concat")
    .Input("inputs")
    .Variadic()
    .Attr<int64_t>("axis")
    .Output("concat_result")
    .Map([](const HostCall& call) { return Concatenated(call, AxisOf(call)); });
TENON_REGISTER_MAPPING("onnx", "Tile")
    .Input("input")
    .Attr<IntList>("repeats")
    .OrInput()
    .Output("output")
    .Map([](const HostCall& call) { return Tiled(In(call), call.Attr<IntSpan>("repeats")); });
TENON_REGISTER_MAPPING("onnx", "Gather")
    .With(DataIn, "output")
    .Input("indices")
    .Attr<int64_t>("axis", 0)
    .Map([](const HostCall& call) { return In(call).Along("take", AxisOf(call), {In(call, 1)}); });
TENON_REGISTER_MAPPING("onnx", "GatherElements")
    .With(DataIn, "output")
    .Input("indices")
    .Attr<int64_t>("axis", 0)
    .Map([](const HostCall& call) { return GatherElements(In(call), In(call, 1), AxisOf(call)); });
TENON_REGISTER_MAPPING("onnx", "GatherND")
    .With(DataIn, "output")
    .Input("indices")
    .Attr<int64_t>("batch_dims", 0)
    .Map(GatherNd);
TENON_REGISTER_MAPPING("onnx", "Pad")
    .With(DataIn, "output")
    .Attr<IntList>("pads")
    .OrInput()
    .OptionalAttr<Scalar>("constant_value")
    .OrInput()
    .OptionalAttr<IntList>("axes")
    .OrInput()
    .Attr<Scalar>("value", 0)
    .Attr<std::string>("mode", "constant")
    .Map(PadOp);
TENON_REGISTER_MAPPING("onnx", "Trilu")
    .Input("input")
    .Becomes("x")
    .Attr<int64_t>("k", 0)
    .OrInput()
    .Attr<bool>("upper", true)
    .Output("output")
    .Map([](const HostCall& call) {
      return In(call).Call(call.Attr<bool>("upper") ? "triu" : "tril", {},
                           {{"diagonal", call.Attr<int64_t>("k")}});
    });

TENON_REGISTER_MAPPING("onnx", "Range")
    .Input("start")
    .Input("limit")
    .Becomes("stop")
    .Input("delta")
    .Becomes("step")
    .IgnoredAttrs({"stash_type"})
    .Output("output")
    .Map(RangeOp);
TENON_REGISTER_MAPPING("onnx", "ConstantOfShape")
    .Input("input")
    .Input("value")
    .Optional()
    .OrAttribute()
    .Output("output")
    .Map(ConstantOfShape);
TENON_REGISTER_MAPPING("onnx", "Constant").With(ConstantValues).Output("output").Map(ConstantOp);

}  // namespace
}  // namespace tenon::internal
