// `sum`, `amax`, `amin` and `cumsum` are primitives, and the rest are composites of them.
#include "tenon/ops/reduction.h"

#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/ops/internal/moments.h"
#include "tenon/ops/internal/typed_function.h"

namespace tenon {
namespace internal {
namespace {

Dims ReducedAxes(Tape& tape) {
  return SortedAxes(AttributeOf<IntList>(tape, "axes"), tape.rank(tape.input(0)));
}

// Reduces as the op's own attributes say.
Term ReducedAsAsked(Tape& tape, const Term& x, std::string_view op) {
  return x.Reduce(op, ReducedAxes(tape), AttributeOf<bool>(tape, "keepdims"));
}

// A result, or its gradient, with the reduced axes back in their places.
Term WithReducedAxes(Tape& tape, const Term& reduced) {
  Dims shape = tape.shape(tape.input(0));
  for (const int64_t axis : ReducedAxes(tape)) shape[axis] = 1;
  return reduced.Reshape(shape);
}

double DegreesOfFreedom(Tape& tape) {
  const auto count = static_cast<double>(CountAlong(InputOf(tape, 0), ReducedAxes(tape)));
  return std::max(count - AttributeOf<double>(tape, "correction"), 0.0);
}

void MeanComposite(Tape& tape) {
  const Term x = InputOf(tape, 0).Widened();
  tape.Give(0, ReducedAsAsked(tape, x, "sum") / CountAlong(x, ReducedAxes(tape)));
}

void VarComposite(Tape& tape) {
  const Term centered = Centered(InputOf(tape, 0).Widened(), ReducedAxes(tape));
  tape.Give(0, ReducedAsAsked(tape, centered * centered, "sum") / DegreesOfFreedom(tape));
}

template <bool kAll>
void TruthComposite(Tape& tape) {
  const Term x = InputOf(tape, 0);
  if (CountAlong(x, ReducedAxes(tape)) == 0) return tape.Give(0, tape.Constant(kAll, DType::kBool));
  tape.Give(0, ReducedAsAsked(tape, x.As(DType::kBool), kAll ? "amin" : "amax"));
}

// Where x is its `extreme`. That is NaN if any element is.
Term Attains(const Term& x, const Term& extreme) {
  const Term equal = x.Equals(extreme);
  return IsFloating(x.dtype()) ? equal.Call("logical_or", {x.Call("isnan")}) : equal;
}

template <bool kLargest>
void ArgExtremeComposite(Tape& tape) {
  const Term x = InputOf(tape, 0);
  const auto axis = AttributeOf<int64_t>(tape, "axis");
  const int64_t length = CountAlong(x, SortedAxes({axis}, x.rank()));
  const Term positions = Positions(tape, length).Along(axis, x.rank());
  const Term found = Attains(x, x.Reduce(kLargest ? "amax" : "amin", {axis}));
  tape.Give(
      0,
      found.Choose(positions, length).Reduce("amin", {axis}, AttributeOf<bool>(tape, "keepdims")));
}

void SumGradient(Tape& tape) {
  tape.Give(0, WithReducedAxes(tape, GradOf(tape)).Expand(tape.shape(tape.input(0))));
}

void MeanGradient(Tape& tape) {
  const Term x = InputOf(tape, 0);
  const Term share = GradOf(tape).Widened() / CountAlong(x, ReducedAxes(tape));
  tape.Give(0, WithReducedAxes(tape, share).Expand(x.shape()));
}

// Equal elements share the gradient.
void ExtremeGradient(Tape& tape) {
  const Term grad = WithReducedAxes(tape, GradOf(tape).Widened());
  const Term found =
      InputOf(tape, 0).Equals(WithReducedAxes(tape, {tape, tape.output()})).As(grad.dtype());
  tape.Give(0, grad / found.Reduce("sum", ReducedAxes(tape)) * found);
}

void VarGradient(Tape& tape) {
  const Term centered = Centered(InputOf(tape, 0).Widened(), ReducedAxes(tape));
  tape.Give(
      0, centered * (WithReducedAxes(tape, GradOf(tape).Widened()) * 2 / DegreesOfFreedom(tape)));
}

void CumsumGradient(Tape& tape) {
  const Term grad = GradOf(tape);
  if (grad.rank() == 0) return tape.Give(0, grad);
  const NamedAttribute axis{"axis", tape.attribute("axis")};
  const int64_t length = grad.shape()[FromFront(AttributeOf<int64_t>(tape, "axis"), grad.rank())];
  const Term backwards = Positions(tape, length) * -1 + (length - 1);
  tape.Give(0, grad.Call("take", {backwards}, {axis})
                   .Call("cumsum", {}, {axis})
                   .Call("take", {backwards}, {axis}));
}

void OverAxes(OpDeclaration& op) { op.Attr<IntList>("axes", {}).Attr<bool>("keepdims", false); }

void Searching(OpDeclaration& op) {
  op.Attr<int64_t>("axis", ArgmaxAttrs{}.axis).Attr<bool>("keepdims", false).Infer(InferArgExtreme);
}

}  // namespace
}  // namespace internal

#define TENON_REDUCTION(op, Function)                                           \
  TENON_INTERNAL_TYPED_X(op, Function, ReduceAttrs, attrs.axes, attrs.keepdims) \
      .With(internal::OverAxes)

TENON_REDUCTION(sum, Sum)
    .Doc("The sum over axes, or over all if there are none. Integers and bools give int64.")
    .Infer(internal::InferSum)
    .Gradient(internal::SumGradient);

TENON_REDUCTION(mean, Mean)
    .Doc("The mean over axes, or over all if there are none.")
    .Infer(internal::InferMean)
    .Composite(internal::MeanComposite)
    .Gradient(internal::MeanGradient);

TENON_REDUCTION(amax, Amax)
    .Doc("The largest element over axes, or over all if there are none. NaN wins.")
    .Infer(internal::InferExtreme)
    .Gradient(internal::ExtremeGradient);

TENON_REDUCTION(amin, Amin)
    .Doc("The least element over axes, or over all if there are none. NaN wins.")
    .Infer(internal::InferExtreme)
    .Gradient(internal::ExtremeGradient);

TENON_REDUCTION(any, Any)
    .Doc("Whether any element over axes is not zero.")
    .Infer(internal::InferTruth)
    .Composite(internal::TruthComposite<false>);

TENON_REDUCTION(all, All)
    .Doc("Whether no element over axes is zero.")
    .Infer(internal::InferTruth)
    .Composite(internal::TruthComposite<true>);

TENON_INTERNAL_TYPED_X(var, Var, VarAttrs, attrs.axes, attrs.keepdims, attrs.correction)
    .Doc(
        "The squared distances from the mean over axes, summed and divided by their count less "
        "correction.")
    .With(internal::OverAxes)
    .Attr<double>("correction", VarAttrs{}.correction)
    .Infer(internal::InferVar)
    .Composite(internal::VarComposite)
    .Gradient(internal::VarGradient)
    .Ulps(128);

TENON_INTERNAL_TYPED_X(argmax, Argmax, ArgmaxAttrs, attrs.axis, attrs.keepdims)
    .Doc("Where the first largest element along axis is. NaN wins.")
    .With(internal::Searching)
    .Composite(internal::ArgExtremeComposite<true>);

TENON_INTERNAL_TYPED_X(argmin, Argmin, ArgmaxAttrs, attrs.axis, attrs.keepdims)
    .Doc("Where the first least element along axis is. NaN wins.")
    .With(internal::Searching)
    .Composite(internal::ArgExtremeComposite<false>);

TENON_INTERNAL_TYPED_X(cumsum, Cumsum, CumsumAttrs, attrs.axis)
    .Doc("The running sums along axis. Integers and bools give int64.")
    .Attr<int64_t>("axis", CumsumAttrs{}.axis)
    .Infer(internal::InferCumsum)
    .Gradient(internal::CumsumGradient);

}  // namespace tenon
