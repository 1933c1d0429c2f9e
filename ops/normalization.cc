// These are all composites, so the formulas here say what bits an exact kernel must give.
#include "tenon/ops/normalization.h"

#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/internal/moments.h"
#include "tenon/ops/internal/typed_function.h"

namespace tenon {
namespace internal {
namespace {

Dims SoftmaxAxis(const Tape& tape) { return {AttributeOf<int64_t>(tape, "axis")}; }

Term LessLargest(Tape& tape) {
  const Term x = InputOf(tape, 0).Widened();
  return x - x.Reduce("amax", SoftmaxAxis(tape));
}

Term Probabilities(Tape& tape) {
  const Term powers = LessLargest(tape).Call("exp");
  return powers * powers.Reduce("sum", SoftmaxAxis(tape)).Call("reciprocal");
}

bool IsEmpty(Tape& tape) { return CountOf(tape.shape(tape.input(0))) == 0; }

void SoftmaxComposite(Tape& tape) { tape.Give(0, Probabilities(tape)); }

void LogSoftmaxComposite(Tape& tape) {
  const Term shifted = LessLargest(tape);
  // The largest term's 1 is left out of the sum, where it would round the small ones away.
  const Term is_largest = shifted.Equals(0);
  const Term others = is_largest.Choose(0, shifted.Call("exp")).Reduce("sum", SoftmaxAxis(tape));
  const Term ties = is_largest.As(shifted.dtype()).Reduce("sum", SoftmaxAxis(tape));
  tape.Give(0, shifted - (others + (ties - 1)).Call("log1p"));
}

// A half type's own result is too coarse, so it is worked out again.
Term SoftmaxOfInput(Tape& tape) {
  return InputOf(tape, 0).Widened().Call("softmax", {}, tape.attributes());
}

void SoftmaxGradient(Tape& tape) {
  const Term y = IsHalf(GradOf(tape).dtype()) ? SoftmaxOfInput(tape) : Term(tape, tape.output());
  const Term grad = GradOf(tape).Widened();
  tape.Give(0, y * (grad - (grad * y).Reduce("sum", SoftmaxAxis(tape))));
}

void LogSoftmaxGradient(Tape& tape) {
  const Term grad = GradOf(tape).Widened();
  tape.Give(0, grad - SoftmaxOfInput(tape) * grad.Reduce("sum", SoftmaxAxis(tape)));
}

// A layer norm if kCenters, and otherwise an RMS norm, up to its weight and bias.
template <bool kCenters>
struct RowNorm {
  explicit RowNorm(Tape& tape)
      : axes(AxesFrom(AttributeOf<int64_t>(tape, "axis"), tape.rank(tape.input(0)))),
        x(kCenters ? Centered(InputOf(tape, 0).Widened(), axes) : InputOf(tape, 0).Widened()),
        scale((MeanOver(x * x, axes) + AttributeOf<double>(tape, "epsilon"))
                  .Call("sqrt")
                  .Call("reciprocal")),
        weight(InputOf(tape, 1).As(x.dtype())) {}

  static void Composite(Tape& tape) {
    const RowNorm norm(tape);
    Term y = norm.x * norm.scale;
    if (!norm.weight.is_absent()) y = y * norm.weight;
    if (kCenters && !tape.input(2).is_absent()) y = y + InputOf(tape, 2).As(y.dtype());
    tape.Give(0, y);
  }

  static void Gradient(Tape& tape) {
    if (IsEmpty(tape)) return;
    const RowNorm norm(tape);
    const Term normalized = norm.x * norm.scale;
    const Term grad = GradOf(tape).Widened();
    const Term inner = norm.weight.is_absent() ? grad : grad * norm.weight;
    const Term across = inner - normalized * MeanOver(inner * normalized, norm.axes);
    tape.Give(0, (kCenters ? across - MeanOver(inner, norm.axes) : across) * norm.scale);
    if (!norm.weight.is_absent()) tape.Give(1, grad * normalized);
    if (kCenters && !tape.input(2).is_absent()) tape.Give(2, grad);
  }

  Dims axes;
  Term x;
  Term scale;
  Term weight;
};

struct ChannelNorm {
  enum Input : uint8_t { kX, kMean, kVariance, kWeight, kBias };

  explicit ChannelNorm(Tape& tape)
      : tape(tape),
        x(InputOf(tape, kX).Widened()),
        variance(PerChannel(kVariance) + AttributeOf<double>(tape, "epsilon")),
        root(variance.Call("sqrt")),
        scale(Has(kWeight) ? PerChannel(kWeight) / root : root.Call("reciprocal")),
        centered(x - PerChannel(kMean)) {}

  bool Has(Input input) const { return !tape.input(input).is_absent(); }
  Term PerChannel(Input input) const {
    return InputOf(tape, input).As(x.dtype()).Along(1, x.rank());
  }

  static void Composite(Tape& tape) {
    const ChannelNorm norm(tape);
    const Term scaled = norm.centered * norm.scale;
    tape.Give(0, norm.Has(kBias) ? scaled + norm.PerChannel(kBias) : scaled);
  }

  static void Gradient(Tape& tape) {
    const ChannelNorm norm(tape);
    Dims others = AxesFrom(1, norm.x.rank());
    others[0] = 0;
    const auto give = [&](Input input, const Term& terms) {
      if (norm.Has(input)) tape.Give(input, terms.Reduce("sum", others, /*keepdims=*/false));
    };
    const Term grad = GradOf(tape).Widened();
    const Term scaled = grad * norm.scale;
    tape.Give(kX, scaled);
    give(kMean, scaled * -1);
    give(kVariance, scaled * norm.centered / (norm.variance * -2));
    give(kWeight, grad * norm.centered / norm.root);
    give(kBias, grad);
  }

  Tape& tape;
  Term x;
  Term variance;
  Term root;
  Term scale;
  Term centered;
};

// The kit's tolerance for a kernel that is not exact. Its data is within 100 of zero.
void AlongSoftmaxAxis(OpDeclaration& op) {
  op.Attr<int64_t>("axis", SoftmaxAttrs{}.axis).Infer(InferSoftmax).Ulps(64, 2e-6);
}

void OverLastDims(OpDeclaration& op) {
  op.Attr<int64_t>("axis", NormAttrs{}.axis)
      .Attr<double>("epsilon", NormAttrs{}.epsilon)
      .Ulps(64, 2e-5);
}

}  // namespace
}  // namespace internal

TENON_INTERNAL_TYPED_X(softmax, Softmax, SoftmaxAttrs, attrs.axis)
    .Doc("exp(x), divided by its sum along axis.")
    .With(internal::AlongSoftmaxAxis)
    .Composite(internal::SoftmaxComposite)
    .Gradient(internal::SoftmaxGradient);

TENON_INTERNAL_TYPED_X(log_softmax, LogSoftmax, SoftmaxAttrs, attrs.axis)
    .Doc("The logarithm of softmax(x).")
    .With(internal::AlongSoftmaxAxis)
    .Composite(internal::LogSoftmaxComposite)
    .Gradient(internal::LogSoftmaxGradient);

TENON_INTERNAL_TYPED(layer_norm, LayerNorm, NormAttrs,
                     (const Tensor& x, const Tensor* weight, const Tensor* bias), (x, weight, bias),
                     (x, internal::OrAbsent(weight), internal::OrAbsent(bias)),
                     (attrs.axis, attrs.epsilon))
    .Doc("(x - mean) / sqrt(variance + epsilon) * weight + bias, over the dims from axis on.")
    .Input("x")
    .OptionalInput("weight")
    .OptionalInput("bias")
    .With(internal::OverLastDims)
    .Infer(internal::InferLayerNorm)
    .Composite(internal::RowNorm<true>::Composite)
    .Gradient(internal::RowNorm<true>::Gradient);

TENON_INTERNAL_TYPED(rms_norm, RmsNorm, NormAttrs, (const Tensor& x, const Tensor* weight),
                     (x, weight), (x, internal::OrAbsent(weight)), (attrs.axis, attrs.epsilon))
    .Doc("x / sqrt(mean(x * x) + epsilon) * weight, over the dims from axis on.")
    .Input("x")
    .OptionalInput("weight")
    .With(internal::OverLastDims)
    .Infer(internal::InferRmsNorm)
    .Composite(internal::RowNorm<false>::Composite)
    .Gradient(internal::RowNorm<false>::Gradient);

TENON_INTERNAL_TYPED(batch_norm, BatchNorm, BatchNormAttrs,
                     (const Tensor& x, const Tensor& mean, const Tensor& variance,
                      const Tensor* weight, const Tensor* bias),
                     (x, mean, variance, weight, bias),
                     (x, mean, variance, internal::OrAbsent(weight), internal::OrAbsent(bias)),
                     (attrs.epsilon))
    .Doc("(x - mean) * (weight / sqrt(variance + epsilon)) + bias, for each channel.")
    .Input("x")
    .Input("mean")
    .Input("variance")
    .OptionalInput("weight")
    .OptionalInput("bias")
    .Attr<double>("epsilon", BatchNormAttrs{}.epsilon)
    .Infer(internal::InferBatchNorm)
    .Composite(internal::ChannelNorm::Composite)
    .Gradient(internal::ChannelNorm::Gradient)
    .Ulps(64, 2e-5);

}  // namespace tenon
