#include "tenon/ops/concat.h"

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/shapes.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/concat.h"
#include "tenon/ops/movement.h"

namespace tenon {
namespace {

absl::Status CopyEachIntoItsSlice(const CallOptions& options, absl::Span<const Operand> tensors,
                                  int64_t axis, Tensor* out) {
  axis = internal::FromFront(axis, out->rank());
  int64_t start = 0;
  for (const Operand& operand : tensors) {
    const Tensor& part = *operand.tensor();
    if (part.numel() == 0) continue;
    TENON_ASSIGN_OR_RETURN(Tensor slice,
                           out->View(part.shape(), out->strides(), start * out->strides()[axis]));
    TENON_RETURN_IF_ERROR(part.dtype() == out->dtype()
                              ? CopyInto(part, &slice, options)
                              : CastInto(part, &slice, out->dtype(), options));
    start += part.shape()[axis];
  }
  return absl::OkStatus();
}

void GiveEachItsSlice(Tape& tape) {
  const int rank = tape.rank(tape.grad());
  const int64_t axis = (*tape.attribute("axis").GetIf<int64_t>() + rank) % rank;
  int64_t start = 0;
  for (size_t i = 0; i < tape.input_count(); ++i) {
    const int64_t stop = start + tape.shape(tape.input(i))[axis];
    tape.Give(i, tape.Slice(tape.grad(), axis, std::exchange(start, stop), stop));
  }
}

}  // namespace

TENON_DECLARE_OP(concat)
    .Doc("The tensors, joined along axis, in their common type.")
    .ListInput("tensors")
    .Attr<int64_t>("axis", ConcatAttrs{}.axis)
    .Output("out")
    .Shadowable()
    .Infer(internal::InferConcat)
    .Composite(CopyEachIntoItsSlice)
    .Gradient(GiveEachItsSlice)
    .Case({{"tensors", {67}}})
    .Case({{"tensors", {3, 5}}, {"tensors", {0, 5}}, {"tensors", {4, 5}}})
    .Case({{"tensors", {2, 3, 4, 5}}, {"tensors", {2, 9, 4, 5}}, {"axis", 1}})
    .Case({{"tensors", {2, 3, 1}}, {"tensors", {2, 3, 33}}, {"axis", -1}});

absl::Status ConcatInto(absl::Span<const Tensor> tensors, Tensor* out, const ConcatAttrs& attrs,
                        const CallOptions& options) {
  static const internal::OpHandle op("concat");
  return internal::NoThrow([&] {
    return op.Call(internal::Operands(tensors.begin(), tensors.end()), {attrs.axis}, {out},
                   options);
  });
}

absl::StatusOr<Tensor> Concat(absl::Span<const Tensor> tensors, const ConcatAttrs& attrs,
                              const CallOptions& options) {
  return internal::Allocating(
      [&](Tensor* out) { return ConcatInto(tensors, out, attrs, options); });
}

}  // namespace tenon
