// Defining the two typed functions of an op that has one output.
#pragma once

#include "tenon/core/internal/typed_call.h"

namespace tenon::internal {

inline Operand OrAbsent(const Tensor* tensor) { return tensor != nullptr ? *tensor : Operand(); }

template <typename T>
Attribute OrNone(const std::optional<T>& value) {
  return value ? Attribute(*value) : Attribute();
}

}  // namespace tenon::internal

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in parentheses.
#define TENON_INTERNAL_LIST(...) __VA_ARGS__

// `parameters` declare the inputs and `names` pass them on; `inputs` and `attributes` are the op's,
// in order, and may read `attrs`.
#define TENON_INTERNAL_TYPED(op, Function, Attrs, parameters, names, inputs, attributes)       \
  absl::Status Function##Into(TENON_INTERNAL_LIST parameters, Tensor* out, const Attrs& attrs, \
                              const CallOptions& options) {                                    \
    static const internal::OpHandle handle(#op);                                               \
    return handle.Call({TENON_INTERNAL_LIST inputs}, {TENON_INTERNAL_LIST attributes}, {out},  \
                       options);                                                               \
  }                                                                                            \
  absl::StatusOr<Tensor> Function(TENON_INTERNAL_LIST parameters, const Attrs& attrs,          \
                                  const CallOptions& options) {                                \
    return internal::Allocating([&](Tensor* out) {                                             \
      return Function##Into(TENON_INTERNAL_LIST names, out, attrs, options);                   \
    });                                                                                        \
  }                                                                                            \
  TENON_DECLARE_OP(op).Shadowable().Output("out")

// For an op whose one input is x.
#define TENON_INTERNAL_TYPED_X(op, Function, Attrs, ...) \
  TENON_INTERNAL_TYPED(op, Function, Attrs, (const Tensor& x), (x), (x), (__VA_ARGS__)).Input("x")
// NOLINTEND(bugprone-macro-parentheses)
