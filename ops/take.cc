// `take_along_axis` is a primitive, and `take` is a composite of it.
#include "tenon/ops/take.h"

#include "tenon/core/op_declaration.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/take.h"
#include "tenon/ops/internal/scatter.h"
#include "tenon/ops/internal/typed_function.h"
#include "tenon/ops/movement.h"

namespace tenon {
namespace internal {
namespace {

Dims WithSize(IntSpan shape, int axis, int64_t size) {
  Dims changed = ToDims(shape);
  changed[axis] = size;
  return changed;
}

absl::Status TakeComposite(const CallOptions& options, const Tensor& x, const Tensor& indices,
                           int64_t axis, Tensor* out) {
  const int along = FromFront(axis, x.rank());
  TENON_ASSIGN_OR_RETURN(
      const Tensor list,
      Reshape(indices, WithSize(Dims(x.rank(), 1), along, indices.numel()), options));
  TENON_ASSIGN_OR_RETURN(std::optional<Tensor> flat,
                         ReshapeWithoutCopy(*out, WithSize(x.shape(), along, indices.numel())));
  if (flat) return TakeAlongAxisInto(x, list, &*flat, {axis}, options);
  TENON_ASSIGN_OR_RETURN(Tensor taken, TakeAlongAxis(x, list, {axis}, options));
  TENON_ASSIGN_OR_RETURN(taken, Reshape(taken, out->shape(), options));
  return CopyInto(taken, out, options);
}

template <bool kAlongAxis>
void TakeGradient(Tape& tape) {
  const Dims shape = tape.shape(tape.input(0));
  const int rank = static_cast<int>(shape.size());
  const int axis = FromFront(AttributeOf<int64_t>(tape, "axis"), rank);
  Term grad = GradOf(tape);
  Term indices = InputOf(tape, 1);
  if (CountOf(grad.shape()) == 0) return;
  if constexpr (!kAlongAxis) {
    indices = indices.Reshape({-1}).Along(axis, rank);
    grad = grad.Reshape(WithSize(shape, axis, -1));
  }
  tape.Give(0, ScatterAlong(tape, grad, indices, axis, shape[axis]));
}

}  // namespace
}  // namespace internal

#define TENON_TAKE(op, Function)                                                          \
  TENON_INTERNAL_TYPED(op, Function, TakeAttrs, (const Tensor& x, const Tensor& indices), \
                       (x, indices), (x, indices), (attrs.axis))                          \
      .Input("x")                                                                         \
      .Input("indices")                                                                   \
      .Attr<int64_t>("axis", TakeAttrs{}.axis)

TENON_TAKE(take, Take)
    .Doc("The slices of x along axis that indices name. Their dims take that axis's place.")
    .Infer(internal::InferTake)
    .Composite(internal::TakeComposite)
    .Gradient(internal::TakeGradient<false>);

TENON_TAKE(take_along_axis, TakeAlongAxis)
    .Doc("The elements of x that indices name along axis. The other axes broadcast.")
    .Infer(internal::InferTakeAlongAxis)
    .Gradient(internal::TakeGradient<true>);

}  // namespace tenon
