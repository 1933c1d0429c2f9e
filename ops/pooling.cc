// Declares the pooling ops, adaptive ones too, and defines their typed functions.
#include "tenon/ops/pooling.h"

#include "tenon/core/internal/op_entry.h"
#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/internal/pooling.h"
#include "tenon/ops/adaptive_pooling.h"
#include "tenon/ops/internal/pooling_composites.h"
#include "tenon/ops/internal/pooling_gradients.h"
#include "tenon/ops/internal/typed_function.h"

namespace tenon {
namespace {

// Each set of attributes: how it is declared, and its values in that order.
void Window(OpDeclaration& op) {
  const WindowAttrs defaults{};
  op.Attr<IntList>("kernel_size")
      .Attr<IntList>("stride", defaults.stride)
      .Attr<IntList>("padding", defaults.padding)
      .Attr<IntList>("dilation", defaults.dilation)
      .Attr<bool>("ceil_mode", defaults.ceil_mode)
      .Attr<std::string>("auto_pad", std::string(internal::NameOf(defaults.auto_pad)));
}

std::array<Attribute, 6> Listed(const WindowAttrs& w) {
  return {w.kernel_size, w.stride,    w.padding,
          w.dilation,    w.ceil_mode, internal::NameOf(w.auto_pad)};
}

void Average(OpDeclaration& op) {
  op.With(Window)
      .Attr<bool>("count_include_pad", AverageAttrs{}.count_include_pad)
      .OptionalAttr<int64_t>("divisor_override");
}

std::array<Attribute, 8> Listed(const AverageAttrs& a) {
  return {a.kernel_size,       a.stride,
          a.padding,           a.dilation,
          a.ceil_mode,         internal::NameOf(a.auto_pad),
          a.count_include_pad, internal::OrNone(a.divisor_override)};
}

void OutputSize(OpDeclaration& op) { op.Attr<IntList>("output_size"); }

std::array<Attribute, 1> Listed(const IntList& output_size) { return {output_size}; }

// Each set of inputs and outputs.
void Forward(OpDeclaration& op) { op.Input("x").Output("values"); }

void MaxComposite(OpDeclaration& op) {
  internal::DeclarationAccess::SetPrerequisite(op.Composite(internal::MaxByReductions),
                                               "tenon::amax");
}

void AverageComposite(OpDeclaration& op) {
  internal::DeclarationAccess::SetPrerequisite(op.Composite(internal::AverageBySums), "tenon::sum");
}

void WithIndices(OpDeclaration& op) {
  op.Doc("Each window's largest value, and its offset within the channel's plane.")
      .With(Forward)
      .Output("indices")
      .Composite(internal::MaxAndIndicesByReductions);
  internal::DeclarationAccess::SetPrerequisite(op, "tenon::amax");
}

void Backward(OpDeclaration& op) {
  op.Doc("The gradient of x, whose values are not read.").Input("grad").Input("x").Output("grad_x");
}

void MaxBackward(OpDeclaration& op) {
  op.With(Backward)
      .Doc("The gradient of x. Without indices, they are found again from x.")
      .OptionalInput("indices");
}

// Each op's gradient rule.
template <internal::PoolKind kKind>
struct Rules {
  static void Forward(Tape& tape) { PoolGradient(kKind, /*has_indices=*/false, tape); }
  static void WithIndices(Tape& tape) { PoolGradient(kKind, /*has_indices=*/true, tape); }
  static void Backward(Tape& tape) { PoolBackwardGradient(kKind, tape); }
};

template <int kRank, bool kAverages>
using WindowRules = Rules<internal::PoolKind{/*is_adaptive=*/false, kAverages, kRank}>;
template <int kRank, bool kAverages>
using AdaptiveRules = Rules<internal::PoolKind{/*is_adaptive=*/true, kAverages, kRank}>;

template <int kRank>
using InferMax = internal::PoolInference<kRank, internal::MaxRequest>;
template <int kRank>
using InferAverage = internal::PoolInference<kRank, internal::AverageRequest>;
template <int kRank, bool kAverages>
using InferAdaptive = internal::PoolInference<kRank, internal::AdaptivePoolRequest<kAverages>>;

}  // namespace

// Each of these defines an op's two typed functions and begins its declaration.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_FORWARD(name, Function, Attrs, attrs)                             \
  absl::Status Function##Into(const Tensor& x, Tensor* out, const Attrs& attrs, \
                              const CallOptions& options) {                     \
    static const internal::OpHandle op(#name);                                  \
    return op.Call({x}, Listed(attrs), {out}, options);                         \
  }                                                                             \
  absl::StatusOr<Tensor> Function(const Tensor& x, const Attrs& attrs,          \
                                  const CallOptions& options) {                 \
    return internal::Allocating(                                                \
        [&](Tensor* out) { return Function##Into(x, out, attrs, options); });   \
  }                                                                             \
  TENON_DECLARE_OP(name).With(Forward)

#define TENON_WITH_INDICES(name, Function, Attrs, attrs)                                       \
  absl::Status Function##Into(const Tensor& x, Tensor* values, Tensor* indices,                \
                              const Attrs& attrs, const CallOptions& options) {                \
    static const internal::OpHandle op(#name);                                                 \
    return op.Call({x}, Listed(attrs), {values, indices}, options);                            \
  }                                                                                            \
  absl::StatusOr<ValuesAndIndices> Function(const Tensor& x, const Attrs& attrs,               \
                                            const CallOptions& options) {                      \
    ValuesAndIndices result;                                                                   \
    TENON_RETURN_IF_ERROR(Function##Into(x, &result.values, &result.indices, attrs, options)); \
    return result;                                                                             \
  }                                                                                            \
  TENON_DECLARE_OP(name).With(WithIndices)

#define TENON_MAX_BACKWARD(name, Function)                                                    \
  absl::Status Function##Into(const Tensor& grad, const Tensor& x, const Tensor* indices,     \
                              Tensor* out, const WindowAttrs& window,                         \
                              const CallOptions& options) {                                   \
    static const internal::OpHandle op(#name);                                                \
    return op.Call({grad, x, internal::OrAbsent(indices)}, Listed(window), {out}, options);   \
  }                                                                                           \
  absl::StatusOr<Tensor> Function(const Tensor& grad, const Tensor& x, const Tensor* indices, \
                                  const WindowAttrs& window, const CallOptions& options) {    \
    return internal::Allocating(                                                              \
        [&](Tensor* out) { return Function##Into(grad, x, indices, out, window, options); }); \
  }                                                                                           \
  TENON_DECLARE_OP(name).With(MaxBackward).With(Window)

#define TENON_AVERAGE_BACKWARD(name, Function)                                                    \
  absl::Status Function##Into(const Tensor& grad, const Tensor& x, Tensor* out,                   \
                              const AverageAttrs& attrs, const CallOptions& options) {            \
    static const internal::OpHandle op(#name);                                                    \
    return op.Call({grad, x}, Listed(attrs), {out}, options);                                     \
  }                                                                                               \
  absl::StatusOr<Tensor> Function(const Tensor& grad, const Tensor& x, const AverageAttrs& attrs, \
                                  const CallOptions& options) {                                   \
    return internal::Allocating(                                                                  \
        [&](Tensor* out) { return Function##Into(grad, x, out, attrs, options); });               \
  }                                                                                               \
  TENON_DECLARE_OP(name).With(Backward).With(Average)

#define TENON_ADAPTIVE_MAX_BACKWARD(name, Function)                                           \
  absl::Status Function##Into(const Tensor& grad, const Tensor& x, const Tensor* indices,     \
                              Tensor* out, const CallOptions& options) {                      \
    static const internal::OpHandle op(#name);                                                \
    return op.Call({grad, x, internal::OrAbsent(indices)}, {}, {out}, options);               \
  }                                                                                           \
  absl::StatusOr<Tensor> Function(const Tensor& grad, const Tensor& x, const Tensor* indices, \
                                  const CallOptions& options) {                               \
    return internal::Allocating(                                                              \
        [&](Tensor* out) { return Function##Into(grad, x, indices, out, options); });         \
  }                                                                                           \
  TENON_DECLARE_OP(name).With(MaxBackward)

#define TENON_ADAPTIVE_AVERAGE_BACKWARD(name, Function)                         \
  absl::Status Function##Into(const Tensor& grad, const Tensor& x, Tensor* out, \
                              const CallOptions& options) {                     \
    static const internal::OpHandle op(#name);                                  \
    return op.Call({grad, x}, {}, {out}, options);                              \
  }                                                                             \
  absl::StatusOr<Tensor> Function(const Tensor& grad, const Tensor& x,          \
                                  const CallOptions& options) {                 \
    return internal::Allocating(                                                \
        [&](Tensor* out) { return Function##Into(grad, x, out, options); });    \
  }                                                                             \
  TENON_DECLARE_OP(name).With(Backward)

// The ten ops of `n` spatial dims.
#define TENON_POOLING_OPS(n)                                                                       \
  TENON_FORWARD(max_pool##n##d, MaxPool##n##d, WindowAttrs, window)                                \
      .Doc("The largest value of each window. NaN wins, and padding never does.")                  \
      .With(Window)                                                                                \
      .With(MaxComposite)                                                                          \
      .Gradient(WindowRules<n, false>::Forward)                                                    \
      .Infer(InferMax<n>::Forward);                                                                \
  TENON_WITH_INDICES(max_pool##n##d_with_indices, MaxPool##n##dWithIndices, WindowAttrs, window)   \
      .With(Window)                                                                                \
      .Gradient(WindowRules<n, false>::WithIndices)                                                \
      .Infer(InferMax<n>::WithIndices);                                                            \
  TENON_MAX_BACKWARD(max_pool##n##d_backward, MaxPool##n##dBackward)                               \
      .Gradient(WindowRules<n, false>::Backward)                                                   \
      .Infer(InferMax<n>::MaxBackward);                                                            \
  TENON_FORWARD(avg_pool##n##d, AvgPool##n##d, AverageAttrs, attrs)                                \
      .Doc("The mean of each window.")                                                             \
      .With(Average)                                                                               \
      .With(AverageComposite)                                                                      \
      .Gradient(WindowRules<n, true>::Forward)                                                     \
      .Infer(InferAverage<n>::Forward);                                                            \
  TENON_AVERAGE_BACKWARD(avg_pool##n##d_backward, AvgPool##n##dBackward)                           \
      .Gradient(WindowRules<n, true>::Backward)                                                    \
      .Infer(InferAverage<n>::AverageBackward);                                                    \
  TENON_FORWARD(adaptive_max_pool##n##d, AdaptiveMaxPool##n##d, IntList, output_size)              \
      .Doc("The largest value of each of output_size windows that cover x.")                       \
      .With(OutputSize)                                                                            \
      .With(MaxComposite)                                                                          \
      .Gradient(AdaptiveRules<n, false>::Forward)                                                  \
      .Infer(InferAdaptive<n, false>::Forward);                                                    \
  TENON_WITH_INDICES(adaptive_max_pool##n##d_with_indices, AdaptiveMaxPool##n##dWithIndices,       \
                     IntList, output_size)                                                         \
      .With(OutputSize)                                                                            \
      .Gradient(AdaptiveRules<n, false>::WithIndices)                                              \
      .Infer(InferAdaptive<n, false>::WithIndices);                                                \
  TENON_ADAPTIVE_MAX_BACKWARD(adaptive_max_pool##n##d_backward, AdaptiveMaxPool##n##dBackward)     \
      .Gradient(AdaptiveRules<n, false>::Backward)                                                 \
      .Infer(internal::InferAdaptiveMaxBackward<n>);                                               \
  TENON_FORWARD(adaptive_avg_pool##n##d, AdaptiveAvgPool##n##d, IntList, output_size)              \
      .Doc("The mean of each of output_size windows that cover x.")                                \
      .With(OutputSize)                                                                            \
      .With(AverageComposite)                                                                      \
      .Gradient(AdaptiveRules<n, true>::Forward)                                                   \
      .Infer(InferAdaptive<n, true>::Forward);                                                     \
  TENON_ADAPTIVE_AVERAGE_BACKWARD(adaptive_avg_pool##n##d_backward, AdaptiveAvgPool##n##dBackward) \
      .Gradient(AdaptiveRules<n, true>::Backward)                                                  \
      .Infer(internal::InferAdaptiveAverageBackward<n>)

TENON_POOLING_OPS(1);
TENON_POOLING_OPS(2);
TENON_POOLING_OPS(3);
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tenon
