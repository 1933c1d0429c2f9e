// ATen's products.
#include "tenon/ops/dialects/aten/declarations.h"

namespace tenon::internal {
namespace {

void Product(MappingDeclaration& op, std::string_view other) {
  op.With(OfSelf).Input(other).Becomes("y").Map(
      [](const HostCall& call) { return In(call).Call("matmul", {In(call, 1)}); });
}

void AddedProduct(MappingDeclaration& op, std::string_view first, std::string_view second) {
  op.Overloads({"default"}).Input("self").Input(first).Becomes("x").Input(second).Becomes("y");
  op.Attr<Scalar>("beta", 1)
      .Attr<Scalar>("alpha", 1)
      .Output("result")
      .Map([](const HostCall& call) {
        const Computed product =
            In(call, 1).Call("matmul", {In(call, 2)}).Scaled(call.Attr<Scalar>("alpha"));
        const auto beta = call.Attr<Scalar>("beta");
        return beta == 0 ? product : product + In(call).Scaled(beta).Expand(product.shape());
      });
}

Computed Linear(const HostCall& call) {
  const Computed weight = In(call, 1);
  const Computed product =
      In(call).Call("matmul", {weight.rank() == 2 ? weight.Swapped() : weight});
  return In(call, 2).is_absent() ? product : product + In(call, 2);
}

void Filtering(MappingDeclaration& op) {
  op.Input("input").Becomes("x").Input("weight").Input("bias").Optional().Output("result");
  op.Attr<IntList>("stride", 1).Attr<IntList>("dilation", 1).Attr<int64_t>("groups", 1);
}

Computed Filtered(const HostCall& call, const NamedAttribute& padding) {
  const int rank = call.tensor(1).rank() - 2;
  return In(call)
      .Requiring(rank >= 1 && rank <= 3, "weight has shape ", ToString(call.tensor(1).shape()),
                 ", but must have rank 3, 4 or 5")
      .Call(PoolOp("conv", rank), {In(call, 1), In(call, 2)},
            {{"stride", call.Attr<IntList>("stride")},
             padding,
             {"dilation", call.Attr<IntList>("dilation")},
             {"groups", call.Attr<int64_t>("groups")}});
}

void Padded(MappingDeclaration& op) {
  op.With(Filtering)
      .Overloads({"default"})
      .Attr<IntList>("padding", 0)
      .Map([](const HostCall& call) {
        return Filtered(call, {"padding", call.Attr<IntList>("padding")});
      });
}

absl::StatusOr<Tensor> Convolution(const HostCall& call) {
  if (!call.Attr<bool>("transposed"))
    return Filtered(call, {"padding", call.Attr<IntList>("padding")});
  const int rank = std::clamp(call.tensor(1).rank() - 2, 1, 3);
  Spreading how{{}, {}, Dims(size_t{2} * rank), call.Attr<int64_t>("groups")};
  for (const char* list : {"stride", "dilation", "padding", "output_padding"})
    TENON_RETURN_IF_ERROR(CheckLength(call, list, 1, rank));
  for (int i = 0; i < rank; ++i) {
    const auto at = [&](std::string_view list) {
      return call.Attr<IntSpan>(list)[i % call.Attr<IntSpan>(list).size()];
    };
    how.stride.push_back(at("stride"));
    how.dilation.push_back(at("dilation"));
    how.cuts[i] = at("padding");
    how.cuts[rank + i] = at("padding") - at("output_padding");
  }
  return TransposedConvolution(In(call), In(call, 1), In(call, 2), how);
}

absl::StatusOr<Tensor> FilteredByName(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const size_t mode, Choice(call, "padding", {"valid", "same"}));
  return Filtered(call, {"auto_pad", mode == 0 ? "valid" : "same_upper"});
}

void Attending(MappingDeclaration& op) {
  op.Overloads({"default"})
      .Input("query")
      .Input("key")
      .Input("value")
      .Input("attn_mask")
      .Optional()
      .Becomes("mask");
  op.FixedAttr("dropout_p", 0.0)
      .Attr<bool>("is_causal", false)
      .OptionalAttr<double>("scale")
      .IgnoredAttrs({"enable_gqa"});
  op.Output("output").Map([](const HostCall& call) {
    const Attribute scale = call.Has("scale") ? Attribute(call.Attr<double>("scale")) : Attribute();
    return GroupedAttention(In(call), In(call, 1), In(call, 2), In(call, 3),
                            {{"causal", call.Attr<bool>("is_causal")}, {"scale", scale}});
  });
}

TENON_REGISTER_MAPPING("aten", "matmul").With(Product, "other");
TENON_REGISTER_MAPPING("aten", "mm").Alias("bmm").With(Product, "mat2");
TENON_REGISTER_MAPPING("aten", "mv").With(Product, "vec");
TENON_REGISTER_MAPPING("aten", "dot").With(Product, "tensor");
TENON_REGISTER_MAPPING("aten", "addmm").With(AddedProduct, "mat1", "mat2");
TENON_REGISTER_MAPPING("aten", "baddbmm").With(AddedProduct, "batch1", "batch2");
TENON_REGISTER_MAPPING("aten", "linear")
    .Overloads({"default"})
    .Input("input")
    .Becomes("x")
    .Input("weight")
    .Becomes("y")
    .Input("bias")
    .Optional()
    .Output("result")
    .Map(Linear);

TENON_REGISTER_MAPPING("aten", "conv1d").Alias("conv2d").Alias("conv3d").With(Padded);
TENON_REGISTER_MAPPING("aten", "conv1d.padding")
    .Alias("conv2d.padding")
    .Alias("conv3d.padding")
    .With(Filtering)
    .Attr<std::string>("padding", "valid")
    .Map(FilteredByName);
TENON_REGISTER_MAPPING("aten", "convolution")
    .With(Padded)
    .Attr<bool>("transposed", false)
    .Attr<IntList>("output_padding", 0)
    .Map(Convolution);

// The second also has a log-sum-exp in ATen, which only its own backward op reads.
TENON_REGISTER_MAPPING("aten", "scaled_dot_product_attention")
    .Alias("_scaled_dot_product_flash_attention_for_cpu")
    .With(Attending);

}  // namespace
}  // namespace tenon::internal
