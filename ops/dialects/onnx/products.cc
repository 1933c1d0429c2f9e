// ONNX's products, and its quantising.
#include <cmath>

#include "tenon/infermeta/products.h"
#include "tenon/ops/dialects/internal/layers.h"
#include "tenon/ops/dialects/onnx/attributes.h"

namespace tenon::internal {
namespace {

Computed GemmOp(const HostCall& call) {
  const Computed a =
      call.Attr<bool>("transA") && call.tensor(0).rank() > 1 ? In(call).Swapped() : In(call);
  const Computed b = In(call, 1).Requiring(call.tensor(1).rank() == 2, "B is ", call.inputs()[1],
                                           ", but must be a matrix");
  const Computed product = a.Call("matmul", {call.Attr<bool>("transB") ? b.Swapped() : b})
                               .Scaled(call.Attr<double>("alpha"));
  const Computed addend = In(call, 2);
  if (addend.is_absent() || call.Attr<double>("beta") == 0)
    return product.As(call.tensor(0).dtype());
  return (product + addend.Scaled(call.Attr<double>("beta")).Expand(product.shape()))
      .As(call.tensor(0).dtype());
}

absl::StatusOr<Tensor> ConvOp(const HostCall& call) {
  const int rank = call.tensor(0).rank() - 2;
  if (rank < 1 || rank > 3) {
    return InvalidArgument("X has shape ", ToString(call.tensor(0).shape()),
                           ", but must have N, C and 1 to 3 spatial dims");
  }
  const auto kernel = call.Attr<IntSpan>("kernel_shape");
  if (!kernel.empty() &&
      kernel != call.tensor(1).shape().subspan(std::min(2, call.tensor(1).rank()))) {
    return InvalidArgument("kernel_shape is ", ToString(kernel), ", but W has shape ",
                           ToString(call.tensor(1).shape()));
  }
  TENON_ASSIGN_OR_RETURN(const Dims strides, ListOr(call, "strides", rank, 1));
  TENON_ASSIGN_OR_RETURN(const Dims dilations, ListOr(call, "dilations", rank, 1));
  TENON_ASSIGN_OR_RETURN(const Dims pads, ListOr(call, "pads", size_t{2} * rank, 0));
  TENON_ASSIGN_OR_RETURN(const AutoPad auto_pad, AutoPadOf(call));
  return In(call).Call(PoolOp("conv", rank), {In(call, 1), In(call, 2)},
                       {{"stride", IntList(strides)},
                        {"padding", auto_pad == AutoPad::kExplicit ? IntList(pads) : 0},
                        {"dilation", IntList(dilations)},
                        {"auto_pad", NameOf(auto_pad)},
                        {"groups", call.Attr<int64_t>("group")}});
}

absl::StatusOr<Tensor> ConvTransposeOp(const HostCall& call) {
  const int rank = std::clamp(call.tensor(0).rank() - 2, 1, 3);
  Spreading how{.stride = {}, .dilation = {}, .cuts = {}, .groups = call.Attr<int64_t>("group")};
  TENON_ASSIGN_OR_RETURN(how.stride, ListOr(call, "strides", rank, 1));
  TENON_ASSIGN_OR_RETURN(how.dilation, ListOr(call, "dilations", rank, 1));
  TENON_ASSIGN_OR_RETURN(how.cuts, ListOr(call, "pads", size_t{2} * rank, 0));
  TENON_ASSIGN_OR_RETURN(const Dims added, ListOr(call, "output_padding", rank, 0));
  TENON_ASSIGN_OR_RETURN(const Dims wanted, ListOr(call, "output_shape", rank, -1));
  TENON_ASSIGN_OR_RETURN(const AutoPad auto_pad, AutoPadOf(call));
  for (int i = 0; i < rank; ++i) {
    const int64_t size = In(call).size(2 + i);
    if (wanted[i] >= 0 || auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower) {
      const int64_t full = (size - 1) * how.stride[i] + added[i] +
                           (In(call, 1).size(2 + i) - 1) * how.dilation[i] + 1;
      const int64_t total = full - (wanted[i] >= 0 ? wanted[i] : size * how.stride[i]);
      how.cuts[i] =
          std::max<int64_t>(auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2, 0);
      how.cuts[rank + i] = total - how.cuts[i];
    }
    how.cuts[rank + i] -= added[i];
  }
  return TransposedConvolution(In(call), In(call, 1), In(call, 2), how);
}

class OnnxAttention {
 public:
  explicit OnnxAttention(const HostCall& call)
      : call_(call),
        query_(Heads(kQuery, "q_num_heads")),
        key_(WithPast(kPastKey, Heads(kKey, "kv_num_heads"))),
        value_(WithPast(kPastValue, Heads(kValue, "kv_num_heads"))),
        scale_(AttentionScale(
            call.Has("scale") ? std::optional(call.Attr<double>("scale")) : std::nullopt,
            query_.size(-1))) {}

  Outputs Run() const {
    return FirstOf(
        call_,
        {[&] {
           return call_.tensor(kQuery).rank() == 3 ? Result().Swapped(1, 2).Flattened(2, 3)
                                                   : Result();
         },
         [&] { return key_; }, [&] { return value_; },
         [&] { return Scores(call_.Attr<int64_t>("qk_matmul_output_mode")).As(query_.dtype()); }});
  }

 private:
  enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };

  bool Has(Input input) const { return !In(call_, input).is_absent(); }

  Computed Heads(Input input, std::string_view count) const {
    const Computed x = In(call_, input);
    if (x.rank() == 3) return x.Unflattened(2, {call_.Attr<int64_t>(count), -1}).Swapped(1, 2);
    return x.Requiring(x.rank() == 4, call_.input_name(input), " has shape ", ToString(x.shape()),
                       ", but must have rank 3 or 4");
  }

  Computed WithPast(Input past, const Computed& present) const {
    return Has(past) ? In(call_, past).Along("concat", 2, {present}) : present;
  }

  bool IsPlainlyCausal() const {
    return call_.Attr<bool>("is_causal") && !Has(kPastKey) && !Has(kLengths);
  }

  // The mask, with the keys that the lengths and the window hide taken out. It may be absent.
  Computed Mask(bool leaves_plain_causal) const {
    Computed mask = In(call_, kMask);
    if (!mask.is_absent() && mask.size(-1) < key_.size(2)) {
      const Scalar hidden = mask.dtype() == DType::kBool ? Scalar(false) : -INFINITY;
      mask =
          mask.Call("pad", {}, {{"padding", {0, key_.size(2) - mask.size(-1)}}, {"value", hidden}});
    }
    const auto narrow = [&](const Computed& is_seen) {
      if (mask.is_absent()) {
        mask = is_seen;
      } else {
        mask = mask.dtype() == DType::kBool ? mask.Call("logical_and", {is_seen})
                                            : is_seen.Choose(mask, -INFINITY);
      }
    };
    const Computed keys = Computed::Positions(call_, key_.size(2));
    const Computed lengths = In(call_, kLengths).Reshape({-1, 1, 1, 1});
    const Computed rows = Computed::Positions(call_, query_.size(2)).Unsqueezed({1});
    const Computed queries = Has(kLengths)
                                 ? rows + (lengths - query_.size(2))
                                 : rows + (Has(kPastKey) ? In(call_, kPastKey).size(2) : 0);
    if (Has(kLengths)) narrow(keys.Call("less", {lengths}));
    if (call_.Attr<bool>("is_causal") && !(leaves_plain_causal && IsPlainlyCausal()))
      narrow(keys.Call("less_equal", {queries}));
    if (const auto left = call_.Attr<int64_t>("left_window_size"); left >= 0)
      narrow(keys.Call("greater_equal", {queries - left}));
    if (const auto right = call_.Attr<int64_t>("right_window_size"); right >= 0)
      narrow(keys.Call("less_equal", {queries + right}));
    return mask;
  }

  Computed ForEachQueryHead(const Computed& x) const {
    const int64_t copies = query_.size(1) / std::max<int64_t>(x.size(1), 1);
    return x.Widened().Unsqueezed({2}).Expand({-1, -1, copies, -1, -1}).Flattened(1, 2);
  }

  // After the soft cap for a `stage` below 2, after the mask for 2, and after the softmax for 3.
  Computed Scores(int64_t stage) const {
    Computed scores = query_.Widened().Call("matmul", {ForEachQueryHead(key_).Swapped()}) * scale_;
    if (const auto cap = call_.Attr<double>("softcap"); cap > 0)
      scores = (scores / cap).Call("tanh") * cap;
    if (stage < 2) return scores;
    if (const Computed mask = Mask(/*leaves_plain_causal=*/false); !mask.is_absent()) {
      scores = mask.dtype() == DType::kBool ? mask.Choose(scores, -INFINITY) : scores + mask;
    }
    if (stage == 2) return scores;
    return scores.Reduce("amax", {-1}, true)
        .Call("equal", {-INFINITY})
        .Choose(0, scores.Call("softmax"));
  }

  Computed Result() const {
    if (call_.Attr<double>("softcap") > 0 || value_.dtype() != query_.dtype()) {
      return Scores(3).Call("matmul", {ForEachQueryHead(value_)}).As(query_.dtype());
    }
    return GroupedAttention(query_, key_, value_, Mask(/*leaves_plain_causal=*/true),
                            {{"causal", IsPlainlyCausal()}, {"scale", scale_}});
  }

  const HostCall& call_;
  Computed query_;
  Computed key_;
  Computed value_;
  double scale_;
};

absl::StatusOr<Tensor> RunQuantizing(const HostCall& call, std::string_view tenon_op) {
  const auto axis = call.Attr<int64_t>("axis");
  const auto block = call.Attr<int64_t>("block_size");
  const auto spread = [&](size_t input) {
    Computed values = In(call, input);
    if (block <= 0 || values.is_absent()) return values;
    return values.Along(
        "take", axis,
        {Computed::Positions(call, In(call).size(axis)).Call("floor_divide", {block})});
  };
  std::vector<NamedAttribute> attributes{{"axis", axis}};
  if (call.Attr<int64_t>("output_dtype") != 0) {
    TENON_ASSIGN_OR_RETURN(const DType dtype, OnnxDType(call, "output_dtype"));
    attributes.push_back({"dtype", dtype});
  }
  const bool needs_floats = tenon_op == "quantize" && !IsFloating(call.tensor(0).dtype());
  return (needs_floats ? In(call).As(DType::kFloat32) : In(call))
      .Call(tenon_op, {spread(1), spread(2)}, attributes);
}

void Quantizing(MappingDeclaration& op, std::string_view tenon_op, const std::string& side) {
  op.Input("x")
      .Input(side + "_scale")
      .Becomes("scale")
      .Input(side + "_zero_point")
      .Optional()
      .Becomes("zero_point");
  op.Attr<int64_t>("axis", 1)
      .Attr<int64_t>("block_size", 0)
      .Attr<int64_t>("output_dtype", 0)
      .Becomes("dtype");
  op.Output("y").Map([=](const HostCall& call) { return RunQuantizing(call, tenon_op); });
}

TENON_REGISTER_MAPPING("onnx", "MatMul")
    .Input("A")
    .Becomes("x")
    .Input("B")
    .Becomes("y")
    .Output("Y")
    .Map([](const HostCall& call) { return In(call).Call("matmul", {In(call, 1)}); });
TENON_REGISTER_MAPPING("onnx", "Gemm")
    .Input("A")
    .Becomes("x")
    .Input("B")
    .Becomes("y")
    .Input("C")
    .Optional()
    .Attr<double>("alpha", 1)
    .Attr<double>("beta", 1)
    .Attr<bool>("transA", false)
    .Attr<bool>("transB", false)
    .IgnoredAttrs({"broadcast"})
    .Output("Y")
    .Map(GemmOp);
TENON_REGISTER_MAPPING("onnx", "Conv")
    .Input("X")
    .Becomes("x")
    .Input("W")
    .Becomes("weight")
    .Input("B")
    .Optional()
    .Becomes("bias")
    .OptionalAttr<IntList>("kernel_shape")
    .OptionalAttr<IntList>("strides")
    .Becomes("stride")
    .OptionalAttr<IntList>("pads")
    .Becomes("padding")
    .OptionalAttr<IntList>("dilations")
    .Becomes("dilation")
    .Attr<int64_t>("group", 1)
    .Becomes("groups")
    .Attr<std::string>("auto_pad", "NOTSET")
    .Output("Y")
    .Map(ConvOp);
TENON_REGISTER_MAPPING("onnx", "ConvTranspose")
    .Input("X")
    .Becomes("x")
    .Input("W")
    .Becomes("weight")
    .Input("B")
    .Optional()
    .Becomes("bias")
    .Attr<std::string>("auto_pad", "NOTSET")
    .OptionalAttr<IntList>("dilations")
    .Attr<int64_t>("group", 1)
    .Becomes("groups")
    .OptionalAttr<IntList>("output_padding")
    .OptionalAttr<IntList>("output_shape")
    .OptionalAttr<IntList>("pads")
    .OptionalAttr<IntList>("strides")
    .IgnoredAttrs({"kernel_shape"})
    .Output("Y")
    .Map(ConvTransposeOp);
TENON_REGISTER_MAPPING("onnx", "Attention")
    .Input("Q")
    .Becomes("query")
    .Input("K")
    .Becomes("key")
    .Input("V")
    .Becomes("value")
    .Input("attn_mask")
    .Optional()
    .Becomes("mask")
    .Input("past_key")
    .Optional()
    .Input("past_value")
    .Optional()
    .Input("nonpad_kv_seqlen")
    .Optional()
    .Attr<bool>("is_causal", false)
    .OptionalAttr<double>("scale")
    .Attr<double>("softcap", 0)
    .OptionalAttr<int64_t>("q_num_heads")
    .OptionalAttr<int64_t>("kv_num_heads")
    .Attr<int64_t>("qk_matmul_output_mode", 0)
    .Attr<int64_t>("left_window_size", -1)
    .Attr<int64_t>("right_window_size", -1)
    .IgnoredAttrs({"softmax_precision"})
    .Output("Y")
    .OptionalOutput("present_key")
    .OptionalOutput("present_value")
    .OptionalOutput("qk_matmul_output")
    .Map([](const HostCall& call) { return OnnxAttention(call).Run(); });

TENON_REGISTER_MAPPING("onnx", "QuantizeLinear")
    .With(Quantizing, "quantize", "y")
    .IgnoredAttrs({"saturate", "precision"});
TENON_REGISTER_MAPPING("onnx", "DequantizeLinear").With(Quantizing, "dequantize", "x");

}  // namespace
}  // namespace tenon::internal
