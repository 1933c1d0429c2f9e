// ATen's views, indexing and factories.
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/aten/declarations.h"

namespace tenon::internal {
namespace {

std::optional<int64_t> BoundOf(const HostCall& call, std::string_view name) {
  return call.Has(name) ? std::optional(call.Attr<int64_t>(name)) : std::nullopt;
}

void Reshaping(MappingDeclaration& op, std::string_view shape) {
  op.With(OfSelf).Attr<IntList>(shape).Map(
      [=](const HostCall& call) { return In(call).Reshape(call.Attr<IntSpan>(shape)); });
}

Computed Selected(const Computed& x, int64_t dim, int64_t index) {
  const int64_t length = x.size(dim);
  const int64_t first = index < 0 ? index + length : index;
  return x.HavingAxis(dim)
      .Requiring(first >= 0 && first < length, "index is ", index, ", but dim ", dim, " has size ",
                 length)
      .Slice(dim, first, std::min(first, length) + 1)
      .Squeezed({dim});
}

Outputs SplitEvenly(const HostCall& call, int64_t each) {
  const int64_t length = In(call).size(DimOf(call));
  if (each < (length > 0 ? 1 : 0))
    return InvalidArgument("the parts' size is ", each, ", but must be positive");
  Dims sizes;
  for (int64_t left = length; left > 0 || sizes.empty(); left -= sizes.back())
    sizes.push_back(std::min(each, left));
  return SplitInto(In(call), DimOf(call), sizes);
}

Outputs Unbind(const HostCall& call) {
  TENON_RETURN_IF_ERROR(ResolveAxis("self", call.tensor(0).meta(), DimOf(call)).status());
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < In(call).size(DimOf(call)); ++i) {
    TENON_ASSIGN_OR_RETURN(parts.emplace_back(),
                           absl::StatusOr<Tensor>(Selected(In(call), DimOf(call), i)));
  }
  return parts;
}

void Splitting(MappingDeclaration& op) {
  op.Input("self").Becomes("x").Attr<int64_t>("dim", 0).Becomes("axis").VariadicOutput("parts");
}

// `cat` passes over lists of nothing, whatever the others' rank.
Computed Joined(const HostCall& call, bool stacks) {
  std::vector<Computed> parts;
  for (size_t i = 0; i < call.inputs().size(); ++i) {
    if (stacks || call.tensor(i).shape() != IntSpan{0})
      parts.push_back(stacks ? In(call, i).Unsqueezed({DimOf(call)}) : In(call, i));
  }
  if (parts.empty()) return In(call);
  return parts[0].Along("concat", DimOf(call),
                        std::vector<Computed::Argument>(parts.begin() + 1, parts.end()));
}

void Joining(MappingDeclaration& op, bool stacks) {
  op.Overloads({"default"})
      .Input("tensors")
      .Variadic()
      .Attr<int64_t>("dim", 0)
      .Becomes("axis")
      .Output("result");
  op.Map([=](const HostCall& call) { return Joined(call, stacks); });
}

// The indices' dims come first, unless the dims that they index are neighbours.
absl::StatusOr<Tensor> IndexOp(const HostCall& call) {
  const int rank = call.tensor(0).rank();
  std::vector<Computed> indices;
  Dims order;
  for (size_t i = 1; i < call.inputs().size(); ++i) {
    if (call.inputs()[i].is_absent()) continue;
    if (call.tensor(i).dtype() == DType::kBool || call.tensor(i).dtype() == DType::kUInt8) {
      return InvalidArgument(call.input_name(i),
                             " is a mask, with which the result's size would depend on the data");
    }
    indices.push_back(In(call, i));
    order.push_back(static_cast<int64_t>(i) - 1);
  }
  if (indices.empty()) return In(call);
  if (indices.size() == 1) return In(call).Along("take", order[0], {indices[0]});
  const int64_t place = order.back() - order[0] + 1 == std::ssize(order) ? order[0] : 0;
  for (int dim = 0; dim < rank; ++dim) {
    if (std::ranges::count(order, dim) == 0) order.push_back(dim);
  }
  const Computed taken = IndexLeadingDims(call, In(call).Permute(order), indices);
  TENON_RETURN_IF_ERROR(absl::StatusOr<Tensor>(taken).status());
  Dims back = AxesFrom(0, taken.rank());
  const int64_t index_rank = taken.rank() - (rank - std::ssize(indices));
  std::rotate(back.begin(), back.begin() + index_rank, back.begin() + index_rank + place);
  return taken.Permute(back);
}

// ATen lists the last dim's beginning and end first.
Computed PaddedBy(const HostCall& call, std::string_view list, std::string_view mode,
                  const Scalar& value) {
  Dims padding = BeginningsThenEnds(call.Attr<IntSpan>(list));
  std::reverse(padding.begin(), padding.begin() + std::ssize(padding) / 2);
  std::reverse(padding.begin() + std::ssize(padding) / 2, padding.end());
  return In(call).Call("pad", {},
                       {{"padding", IntList(padding)}, {"mode", mode}, {"value", value}});
}

absl::StatusOr<Tensor> PadByMode(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const size_t mode,
                         Choice(call, "mode", {"constant", "reflect", "replicate", "circular"}));
  return PaddedBy(call, "pad", std::array{"constant", "reflect", "edge", "wrap"}[mode],
                  call.Attr<Scalar>("value"));
}

void Bordering(MappingDeclaration& op, std::string_view mode) {
  op.With(OfSelf).Attr<IntList>("padding").Map(
      [=](const HostCall& call) { return PaddedBy(call, "padding", mode, 0); });
}

void Triangular(MappingDeclaration& op, std::string_view tenon_op) {
  op.With(OfSelf).Attr<int64_t>("diagonal", 0).Map([=](const HostCall& call) {
    return In(call).Call(tenon_op, {}, {{"diagonal", call.Attr<int64_t>("diagonal")}});
  });
}

// The value is `fixed`, or else the attribute fill_value. The shape is the attribute size, or else
// self's, and so is the dtype.
void Filling(MappingDeclaration& op, std::optional<Scalar> fixed) {
  op.Overloads({"default"}).With(TensorOptions).Output("result");
  if (!fixed) op.Attr<Scalar>("fill_value").Becomes("value");
  op.Map([=](const HostCall& call) {
    const Tensor& like = call.tensor(0);
    Attribute dtype = like.defined() ? Attribute(like.dtype()) : Attribute();
    if (call.Has("dtype")) dtype = call.Attr<DType>("dtype");
    return Computed::Made(
        call, "full",
        {{"shape", IntList(call.Has("size") ? call.Attr<IntSpan>("size") : like.shape())},
         {"value", fixed ? *fixed : call.Attr<Scalar>("fill_value")},
         {"dtype", dtype}});
  });
}

void Sized(MappingDeclaration& op, std::optional<Scalar> fixed) {
  op.Attr<IntList>("size").Becomes("shape").With(Filling, fixed);
}
void Like(MappingDeclaration& op, std::optional<Scalar> fixed) {
  op.Input("self").With(Filling, fixed);
}
void New(MappingDeclaration& op, std::optional<Scalar> fixed) {
  op.Input("self").With(Sized, fixed);
}

// ATen's own decompositions use it to say in what order a tensor with dims of size 1 lies.
Computed Restrided(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  const auto strides = call.Attr<IntSpan>("stride");
  const auto count = std::ranges::count_if(x.shape(), [](int64_t size) { return size != 1; });
  const Dims dense = DenseStrides(x.shape(), kContiguous);
  bool is_itself =
      call.Attr<IntSpan>("size") == x.shape() && strides.size() == dense.size() && count <= 2;
  for (int dim = 0; is_itself && dim < x.rank(); ++dim)
    is_itself = x.shape()[dim] == 1 || (dim < 2 && strides[dim] == dense[dim]);
  return In(call).Requiring(is_itself, "only the strides of trailing dims of size 1 can be set");
}

Computed WithSlice(const HostCall& call) {
  const int64_t length = In(call).size(DimOf(call));
  const int64_t start =
      length - In(call).Slice(DimOf(call), BoundOf(call, "start"), {}).size(DimOf(call));
  const Computed part = In(call, 1).As(call.tensor(0).dtype());
  const Computed replaced = In(call).Slice(DimOf(call), start, BoundOf(call, "end"));
  return In(call)
      .Slice(DimOf(call), 0, start)
      .Requiring(part.shape() == replaced.shape(), "src has shape ", ToString(part.shape()),
                 ", but the slice has ", ToString(replaced.shape()))
      .Along("concat", DimOf(call),
             {part, In(call).Slice(DimOf(call), start + part.size(DimOf(call)), {})});
}

Attribute AskedDType(const HostCall& call) {
  return call.Has("dtype") ? Attribute(call.Attr<DType>("dtype")) : Attribute();
}

TENON_REGISTER_MAPPING("aten", "view").Alias("_unsafe_view").With(Reshaping, "size");
TENON_REGISTER_MAPPING("aten", "reshape").With(Reshaping, "shape");
TENON_REGISTER_MAPPING("aten", "flatten")
    .With(OfSelf)
    .Overloads({"using_ints"})
    .Attr<int64_t>("start_dim", 0)
    .Attr<int64_t>("end_dim", -1)
    .Map([](const HostCall& call) {
      return In(call).Flattened(call.Attr<int64_t>("start_dim"), call.Attr<int64_t>("end_dim"));
    });
TENON_REGISTER_MAPPING("aten", "permute")
    .With(OfSelf)
    .Attr<IntList>("dims")
    .Map([](const HostCall& call) { return In(call).Permute(call.Attr<IntSpan>("dims")); });
TENON_REGISTER_MAPPING("aten", "transpose")
    .With(OfSelf)
    .Overloads({"int"})
    .Attr<int64_t>("dim0")
    .Attr<int64_t>("dim1")
    .Map([](const HostCall& call) {
      return call.tensor(0).rank() == 0
                 ? In(call)
                 : In(call).Swapped(call.Attr<int64_t>("dim0"), call.Attr<int64_t>("dim1"));
    });
TENON_REGISTER_MAPPING("aten", "t").With(OfSelf).Map([](const HostCall& call) {
  return call.tensor(0).rank() < 2 ? In(call) : In(call).Swapped();
});
TENON_REGISTER_MAPPING("aten", "expand")
    .With(OfSelf)
    .Attr<IntList>("size")
    .IgnoredAttrs({"implicit"})
    .Map([](const HostCall& call) { return In(call).Expand(call.Attr<IntSpan>("size")); });
TENON_REGISTER_MAPPING("aten", "slice")
    .With(OfSelf)
    .Overloads({"Tensor"})
    .Attr<int64_t>("dim", 0)
    .Becomes("axis")
    .OptionalAttr<int64_t>("start")
    .OptionalAttr<int64_t>("end")
    .Attr<int64_t>("step", 1)
    .Map([](const HostCall& call) {
      return In(call).Slice(DimOf(call), BoundOf(call, "start"), BoundOf(call, "end"),
                            call.Attr<int64_t>("step"));
    });
TENON_REGISTER_MAPPING("aten", "select")
    .With(OfSelf)
    .Overloads({"int"})
    .Attr<int64_t>("dim")
    .Attr<int64_t>("index")
    .Map([](const HostCall& call) {
      return Selected(In(call), DimOf(call), call.Attr<int64_t>("index"));
    });
TENON_REGISTER_MAPPING("aten", "as_strided")
    .With(OfSelf)
    .Attr<IntList>("size")
    .Attr<IntList>("stride")
    .FixedAttr("storage_offset", int64_t{0})
    .Map(Restrided);
TENON_REGISTER_MAPPING("aten", "slice_scatter")
    .With(OfSelf)
    .Input("src")
    .Attr<int64_t>("dim", 0)
    .Becomes("axis")
    .OptionalAttr<int64_t>("start")
    .OptionalAttr<int64_t>("end")
    .FixedAttr("step", int64_t{1})
    .Map(WithSlice);
TENON_REGISTER_MAPPING("aten", "squeeze")
    .With(OfSelf)
    .Overloads({"dim", "dims"})
    .OptionalAttr<IntList>("dim")
    .Map([](const HostCall& call) {
      return call.Has("dim") && call.Attr<IntSpan>("dim").empty()
                 ? In(call)
                 : In(call).Squeezed(call.Attr<IntSpan>("dim"));
    });
TENON_REGISTER_MAPPING("aten", "unsqueeze")
    .With(OfSelf)
    .Attr<int64_t>("dim")
    .Map([](const HostCall& call) { return In(call).Unsqueezed({DimOf(call)}); });
TENON_REGISTER_MAPPING("aten", "split")
    .With(Splitting)
    .Overloads({"Tensor"})
    .Attr<int64_t>("split_size")
    .Map([](const HostCall& call) { return SplitEvenly(call, call.Attr<int64_t>("split_size")); });
TENON_REGISTER_MAPPING("aten", "split_with_sizes")
    .With(Splitting)
    .Overloads({"default"})
    .Attr<IntList>("split_sizes")
    .Map([](const HostCall& call) {
      return SplitInto(In(call), DimOf(call), call.Attr<IntSpan>("split_sizes"));
    });
TENON_REGISTER_MAPPING("aten", "unbind").With(Splitting).Overloads({"int"}).Map(Unbind);
TENON_REGISTER_MAPPING("aten", "alias")
    .Alias("detach")
    .Alias("lift_fresh")
    .With(OfSelf)
    .Map([](const HostCall& call) { return In(call); });

TENON_REGISTER_MAPPING("aten", "clone")
    .Alias("_to_copy")
    .Alias("lift_fresh_copy")
    .Alias("contiguous")
    .With(OfSelf)
    .With(TensorOptions)
    .Map([](const HostCall& call) {
      const bool converts =
          call.Has("dtype") && call.Attr<DType>("dtype") != call.tensor(0).dtype();
      return converts ? InAskedDType(call) : In(call).Call("copy");
    });
TENON_REGISTER_MAPPING("aten", "copy")
    .With(OfSelf)
    .Input("src")
    .IgnoredAttrs({"non_blocking"})
    .Map([](const HostCall& call) {
      return In(call, 1)
          .Expand(call.tensor(0).shape())
          .Call("cast", {}, {{"dtype", call.tensor(0).dtype()}});
    });
TENON_REGISTER_MAPPING("aten", "flip")
    .With(OfSelf)
    .Attr<IntList>("dims")
    .Map([](const HostCall& call) {
      Computed x = In(call);
      for (const int64_t dim : call.Attr<IntSpan>("dims")) x = x.rank() == 0 ? x : x.Flipped(dim);
      return x.Call("copy");
    });
TENON_REGISTER_MAPPING("aten", "repeat")
    .With(OfSelf)
    .Attr<IntList>("repeats")
    .Map([](const HostCall& call) { return Tiled(In(call), call.Attr<IntSpan>("repeats")); });
TENON_REGISTER_MAPPING("aten", "cat").Alias("concat").With(Joining, /*stacks=*/false);
TENON_REGISTER_MAPPING("aten", "stack").With(Joining, /*stacks=*/true);

TENON_REGISTER_MAPPING("aten", "embedding")
    .Overloads({"default"})
    .Input("weight")
    .Becomes("x")
    .Input("indices")
    .IgnoredAttrs({"padding_idx", "scale_grad_by_freq", "sparse"})
    .Output("result")
    .Map([](const HostCall& call) { return In(call).Call("take", {In(call, 1)}); });
TENON_REGISTER_MAPPING("aten", "index_select")
    .With(OfSelf)
    .Input("index")
    .Becomes("indices")
    .Attr<int64_t>("dim")
    .Becomes("axis")
    .Map([](const HostCall& call) {
      return In(call).Along("take", DimOf(call), {In(call, 1).Flattened(0, -1)});
    });
TENON_REGISTER_MAPPING("aten", "take")
    .With(OfSelf)
    .Input("index")
    .Becomes("indices")
    .Map([](const HostCall& call) {
      return In(call).Flattened(0, -1).Call("take", {In(call, 1)});
    });
TENON_REGISTER_MAPPING("aten", "gather")
    .With(OfSelf)
    .Input("index")
    .Becomes("indices")
    .Attr<int64_t>("dim")
    .Becomes("axis")
    .IgnoredAttrs({"sparse_grad"})
    .Map([](const HostCall& call) { return GatherElements(In(call), In(call, 1), DimOf(call)); });
TENON_REGISTER_MAPPING("aten", "take_along_dim")
    .With(OfSelf)
    .Input("indices")
    .OptionalAttr<int64_t>("dim")
    .Becomes("axis")
    .Map([](const HostCall& call) {
      if (call.Has("dim")) return In(call).Along("take_along_axis", DimOf(call), {In(call, 1)});
      return In(call).Flattened(0, -1).Call("take", {In(call, 1).Flattened(0, -1)});
    });
TENON_REGISTER_MAPPING("aten", "index")
    .Alias("_unsafe_index")
    .With(OfSelf)
    .Overloads({"Tensor"})
    .Input("indices")
    .Optional()
    .Variadic()
    .Map(IndexOp);
TENON_REGISTER_MAPPING("aten", "masked_fill")
    .With(OfSelf)
    .Overloads({"Scalar", "Tensor"})
    .Input("mask")
    .Becomes("condition")
    .OperandInput("value")
    .OrAttribute()
    .Map([](const HostCall& call) {
      return In(call, 1).Choose(In(call, 2).As(call.tensor(0).dtype()), In(call));
    });

TENON_REGISTER_MAPPING("aten", "pad")
    .Alias("constant_pad_nd")
    .With(OfSelf)
    .Attr<IntList>("pad")
    .Becomes("padding")
    .Attr<std::string>("mode", "constant")
    .Attr<Scalar>("value", 0)
    .Map(PadByMode);
TENON_REGISTER_MAPPING("aten", "reflection_pad1d")
    .Alias("reflection_pad2d")
    .Alias("reflection_pad3d")
    .With(Bordering, "reflect");
TENON_REGISTER_MAPPING("aten", "replication_pad1d")
    .Alias("replication_pad2d")
    .Alias("replication_pad3d")
    .With(Bordering, "edge");
TENON_REGISTER_MAPPING("aten", "tril").With(Triangular, "tril");
TENON_REGISTER_MAPPING("aten", "triu").With(Triangular, "triu");

TENON_REGISTER_MAPPING("aten", "full").With(Sized, std::nullopt);
TENON_REGISTER_MAPPING("aten", "zeros")
    .Alias("empty")
    .Overloads({"memory_format"})
    .With(Sized, 0.0);
TENON_REGISTER_MAPPING("aten", "ones").With(Sized, 1.0);
TENON_REGISTER_MAPPING("aten", "full_like").With(Like, std::nullopt);
TENON_REGISTER_MAPPING("aten", "zeros_like").Alias("empty_like").With(Like, 0);
TENON_REGISTER_MAPPING("aten", "ones_like").With(Like, 1);
TENON_REGISTER_MAPPING("aten", "new_full").With(New, std::nullopt);
TENON_REGISTER_MAPPING("aten", "new_zeros").Alias("new_empty").With(New, 0);
TENON_REGISTER_MAPPING("aten", "new_ones").With(New, 1);
TENON_REGISTER_MAPPING("aten", "scalar_tensor")
    .Overloads({"default"})
    .Attr<Scalar>("s")
    .Becomes("value")
    .With(TensorOptions)
    .Output("result")
    .Map([](const HostCall& call) {
      return Computed::Made(call, "full",
                            {{"shape", 1},
                             {"value", call.Attr<Scalar>("s")},
                             {"dtype", call.Has("dtype") ? AskedDType(call) : DType::kFloat32}})
          .Reshape({});
    });
TENON_REGISTER_MAPPING("aten", "arange")
    .Overloads({"default", "start", "start_step"})
    .Attr<Scalar>("start", 0)
    .Attr<Scalar>("end")
    .Becomes("stop")
    .Attr<Scalar>("step", 1)
    .With(TensorOptions)
    .Output("result")
    .Map([](const HostCall& call) {
      return Computed::Made(call, "arange",
                            {{"start", call.Attr<Scalar>("start")},
                             {"stop", call.Attr<Scalar>("end")},
                             {"step", call.Attr<Scalar>("step")},
                             {"dtype", AskedDType(call)}});
    });

}  // namespace
}  // namespace tenon::internal
