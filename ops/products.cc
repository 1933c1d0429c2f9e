// `matmul` is a primitive, and convolution and attention are composites of it.
#include "tenon/ops/products.h"

#include <cmath>

#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/products.h"
#include "tenon/ops/internal/term.h"
#include "tenon/ops/internal/typed_function.h"
#include "tenon/ops/internal/unfolded_convolution.h"

namespace tenon {
namespace internal {
namespace {

Term WithDimAt(const Term& x, int from_end) {
  Dims shape = x.shape();
  shape.insert(shape.end() - from_end, 1);
  return x.Reshape(shape);
}

void MatmulGradient(Tape& tape) {
  Term grad = GradOf(tape).Widened();
  Term x = InputOf(tape, 0).As(grad.dtype());
  Term y = InputOf(tape, 1).As(grad.dtype());
  const bool is_column = y.rank() == 1;
  if (is_column) std::tie(y, grad) = std::pair(WithDimAt(y, 0), WithDimAt(grad, 0));
  if (x.rank() == 1) std::tie(x, grad) = std::pair(WithDimAt(x, 1), WithDimAt(grad, 1));
  tape.Give(0, grad.Times(y.Swapped()));
  if (y.rank() == 2 && x.rank() > 2) {  // One product sums over the batch too.
    const auto as_matrix = [](const Term& stack) {
      const Dims shape = stack.shape();
      return stack.Reshape({CountOf(IntSpan(shape).first(shape.size() - 1)), shape.back()});
    };
    std::tie(x, grad) = std::pair(as_matrix(x), as_matrix(grad));
  }
  tape.Give(1, is_column ? grad.Swapped().Times(x) : x.Swapped().Times(grad));
}

struct AttentionTerms {
  explicit AttentionTerms(Tape& tape)
      : query(InputOf(tape, 0).Widened()),
        key(InputOf(tape, 1).Widened()),
        value(InputOf(tape, 2).Widened()),
        mask(InputOf(tape, 3)),
        scale(AttentionScale(GivenScale(tape), query.shape().back())),
        weights(Weights(Masked(tape, query.Times(key.Swapped()) * scale))) {}

  static std::optional<double> GivenScale(const Tape& tape) {
    if (tape.attribute("scale").type() == AttributeType::kNone) return std::nullopt;
    return AttributeOf<double>(tape, "scale");
  }

  Term Masked(Tape& tape, Term scores) const {
    if (!mask.is_absent()) {
      scores = mask.dtype() == DType::kBool ? mask.Choose(scores, -INFINITY)
                                            : scores + mask.As(scores.dtype());
    }
    if (!AttributeOf<bool>(tape, "causal")) return scores;
    const Dims shape = scores.shape();
    const Term is_seen = Repeated(tape, true, DType::kBool, IntSpan(shape).last(2)).Call("tril");
    return is_seen.Choose(scores, -INFINITY);
  }

  // softmax, but for a row that is wholly masked, which gives zeros.
  static Term Weights(const Term& scores) {
    if (scores.shape().back() == 0) return scores;
    const Term is_hidden = scores.Reduce("amax", {-1}).Equals(-INFINITY);
    return is_hidden.Choose(0, is_hidden.Choose(0, scores).Call("softmax"));
  }

  static void Composite(Tape& tape) {
    const AttentionTerms terms(tape);
    tape.Give(0, terms.weights.Times(terms.value));
  }

  static void Gradient(Tape& tape) {
    const AttentionTerms terms(tape);
    const Term grad = GradOf(tape).Widened();
    const Term of_weights = grad.Times(terms.value.Swapped());
    const Term of_scores =
        terms.weights * (of_weights - (of_weights * terms.weights).Reduce("sum", {-1}));
    tape.Give(0, of_scores.Times(terms.key) * terms.scale);
    tape.Give(1, of_scores.Swapped().Times(terms.query) * terms.scale);
    tape.Give(2, terms.weights.Swapped().Times(grad));
    if (!terms.mask.is_absent() && IsFloating(terms.mask.dtype())) tape.Give(3, of_scores);
  }

  Term query;
  Term key;
  Term value;
  Term mask;
  double scale;
  Term weights;
};

void Convolving(OpDeclaration& op) {
  const ConvAttrs defaults;
  op.Doc(
        "The cross-correlation of x with weight, which is (out channels, C / groups, kernel...), "
        "plus bias.")
      .Input("x")
      .Input("weight")
      .OptionalInput("bias")
      .Attr<IntList>("stride", defaults.stride)
      .Attr<IntList>("padding", defaults.padding)
      .Attr<IntList>("dilation", defaults.dilation)
      .Attr<std::string>("auto_pad", std::string(NameOf(defaults.auto_pad)))
      .Attr<int64_t>("groups", defaults.groups)
      .Composite(ConvolveUnfolded);
}

}  // namespace
}  // namespace internal

TENON_DECLARE_OP(matmul)
    .Doc("The matrix product, by NumPy's rules, in the common type.")
    .OperandInput("x")
    .OperandInput("y")
    .Output("out")
    .Shadowable()
    .Infer(internal::InferMatmul)
    .Gradient(internal::MatmulGradient);

absl::Status MatmulInto(const Tensor& x, const Tensor& y, Tensor* out, const CallOptions& options) {
  static const internal::OpHandle op("matmul");
  return op.Call({x, y}, {}, {out}, options);
}

absl::StatusOr<Tensor> Matmul(const Tensor& x, const Tensor& y, const CallOptions& options) {
  return internal::Allocating([&](Tensor* out) { return MatmulInto(x, y, out, options); });
}

#define TENON_CONV(n)                                                               \
  TENON_INTERNAL_TYPED(conv##n##d, Conv##n##d, ConvAttrs,                           \
                       (const Tensor& x, const Tensor& weight, const Tensor* bias), \
                       (x, weight, bias), (x, weight, internal::OrAbsent(bias)),    \
                       (attrs.stride, attrs.padding, attrs.dilation,                \
                        internal::NameOf(attrs.auto_pad), attrs.groups))            \
      .With(internal::Convolving)                                                   \
      .Infer(internal::InferConv<n>)

TENON_CONV(1);
TENON_CONV(2);
TENON_CONV(3);

TENON_INTERNAL_TYPED(attention, Attention, AttentionAttrs,
                     (const Tensor& query, const Tensor& key, const Tensor& value,
                      const Tensor* mask),
                     (query, key, value, mask), (query, key, value, internal::OrAbsent(mask)),
                     (attrs.causal, internal::OrNone(attrs.scale)))
    .Doc("softmax(query @ key.T * scale + mask) @ value. A bool mask is true where a key is seen.")
    .Input("query")
    .Input("key")
    .Input("value")
    .OptionalInput("mask")
    .Attr<bool>("causal", false)
    .OptionalAttr<double>("scale")
    .Infer(internal::InferAttention)
    .Composite(internal::AttentionTerms::Composite)
    .Gradient(internal::AttentionTerms::Gradient)
    .Ulps(64, 2e-5);

}  // namespace tenon
