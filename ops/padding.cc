#include "tenon/ops/padding.h"

#include "tenon/core/op_declaration.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/creation.h"
#include "tenon/ops/creation.h"
#include "tenon/ops/internal/scatter.h"
#include "tenon/ops/internal/typed_function.h"
#include "tenon/ops/movement.h"
#include "tenon/ops/take.h"

namespace tenon {
namespace internal {
namespace {

// Which of `length` elements lies at a position that may be outside them.
int64_t SourceOf(int64_t position, int64_t length, std::string_view mode) {
  if (mode == "edge" || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  const int64_t period = mode == "wrap" ? length : 2 * (length - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < length ? phase : period - phase;
}

absl::StatusOr<Tensor> RepeatedAlong(const Tensor& x, int dim, Border border, std::string_view mode,
                                     const CallOptions& options) {
  const int64_t length = x.shape()[dim];
  TENON_ASSIGN_OR_RETURN(Tensor sources,
                         Tensor::Empty({{border.before + length + border.after}, DType::kInt64}));
  for (int64_t i = 0; i < sources.numel(); ++i) {
    sources.mutable_data<int64_t>()[i] = SourceOf(i - border.before, length, mode);
  }
  TENON_ASSIGN_OR_RETURN(sources, sources.To(x.device(), options));
  return Take(x, sources, {.axis = dim}, options);
}

absl::Status PadComposite(const CallOptions& options, const Tensor& x, IntSpan padding,
                          std::string_view mode, Scalar value, Tensor* out) {
  Tensor kept = x;
  Tensor inside = *out;
  for (int dim = 0; dim < x.rank(); ++dim) {
    const auto [before, after] = BorderOf(padding, dim, x.rank());
    const Border added{std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
    const int64_t end = x.shape()[dim] + after - added.after;
    TENON_ASSIGN_OR_RETURN(kept, Slice(kept, dim, added.before - before, end));
    if (added.before == 0 && added.after == 0) continue;
    if (mode != "constant") {
      TENON_ASSIGN_OR_RETURN(kept, RepeatedAlong(kept, dim, added, mode, options));
      continue;
    }
    const int64_t stop = added.before + kept.shape()[dim];
    for (const auto& [from, to] :
         {std::pair<int64_t, int64_t>(0, added.before), {stop, INT64_MAX}}) {
      TENON_ASSIGN_OR_RETURN(Tensor edge, Slice(inside, dim, from, to));
      TENON_RETURN_IF_ERROR(FullInto(&edge, {edge.shape(), value, edge.dtype()}, options));
    }
    TENON_ASSIGN_OR_RETURN(inside, Slice(inside, dim, added.before, stop));
  }
  return CopyInto(kept, &inside, options);
}

void PadGradient(Tape& tape) {
  const auto padding = AttributeOf<IntList>(tape, "padding");
  const Dims shape = tape.shape(tape.input(0));
  Term grad = GradOf(tape);
  if (CountOf(shape) == 0 || CountOf(grad.shape()) == 0) return;
  if (AttributeOf<std::string>(tape, "mode") == "constant") {
    Dims opposite = ToDims(padding);
    for (int64_t& size : opposite) size = -size;
    return tape.Give(0, grad.Call("pad", {}, {{"padding", IntList(opposite)}}));
  }
  grad = grad.Widened();
  for (int dim = 0; dim < grad.rank(); ++dim) {
    const auto [before, after] = BorderOf(padding, dim, grad.rank());
    if (before == 0 && after == 0) continue;
    const Term sources =
        Positions(tape, shape[dim])
            .Call("pad", {}, {{"padding", {before, after}}, {"mode", tape.attribute("mode")}});
    grad = ScatterAlong(tape, grad, sources.Along(dim, grad.rank()), dim, shape[dim]);
  }
  tape.Give(0, grad);
}

template <bool kLower>
struct Triangle {
  static void Composite(Tape& tape) {
    const Term x = InputOf(tape, 0);
    const Dims shape = x.shape();
    const Term diagonals =
        Positions(tape, shape.back()) - Positions(tape, shape[x.rank() - 2]).Along(0, 2);
    const Term is_kept = diagonals.Call(kLower ? "less_equal" : "greater_equal",
                                        {AttributeOf<int64_t>(tape, "diagonal")});
    tape.Give(0, is_kept.Choose(x, false));
  }

  static void Gradient(Tape& tape) {
    tape.Give(0, GradOf(tape).Call(kLower ? "tril" : "triu", {}, tape.attributes()));
  }

  static void Declare(OpDeclaration& op) {
    op.Attr<int64_t>("diagonal", 0).Infer(InferTriangle).Composite(Composite).Gradient(Gradient);
  }
};

}  // namespace
}  // namespace internal

TENON_INTERNAL_TYPED_X(pad, Pad, PadAttrs, attrs.padding, attrs.mode, attrs.value)
    .Doc("x with a border on its last dims. padding lists their beginnings and then their ends.")
    .Attr<IntList>("padding")
    .Attr<std::string>("mode", PadAttrs{}.mode)
    .Attr<Scalar>("value", 0)
    .Infer(internal::InferPad)
    .Composite(internal::PadComposite)
    .Gradient(internal::PadGradient);

TENON_INTERNAL_TYPED_X(tril, Tril, TriangleAttrs, attrs.diagonal)
    .Doc("x with zeros above a diagonal of its last two dims.")
    .With(internal::Triangle<true>::Declare);

TENON_INTERNAL_TYPED_X(triu, Triu, TriangleAttrs, attrs.diagonal)
    .Doc("x with zeros below a diagonal of its last two dims.")
    .With(internal::Triangle<false>::Declare);

}  // namespace tenon
