// The short way for the commonest call: a binary op with its default attributes, on
// contiguous host tensors of one shape and dtype. Its inference is done once for each dtype.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

struct Outcome;

// Shapes are short, and a loop beats the call that comparing spans makes.
inline bool HasShape(const Tensor& tensor, IntSpan shape) {
  const IntSpan own = tensor.shape();
  if (own.size() != shape.size()) [[unlikely]] {
    return false;
  }
  int64_t differences = 0;
  for (size_t i = 0; i < shape.size(); ++i) differences |= own[i] ^ shape[i];
  return differences == 0;
}

inline bool IsOnHostAs(const Tensor& tensor, IntSpan shape, DType dtype, Layout layout) {
  // Without the hint GCC takes what follows so many tests for cold, and compiles it for size.
  if (tensor.defined() && tensor.dtype() == dtype && tensor.layout() == layout &&
      tensor.device().is_host()) [[likely]] {
    return HasShape(tensor, shape);
  }
  return false;
}

inline bool IsWritableAs(const Tensor& tensor, IntSpan shape, DType dtype, Layout layout) {
  return IsOnHostAs(tensor, shape, dtype, layout) && !tensor.read_only();
}

// Whether calls are traced or logged, which only the long way does.
bool IsWatched();

// For an op with two inputs and one output, whose infermeta looks at shapes only to broadcast them.
bool AllowPlainCalls(std::string_view op);

// Whether `attributes` are those that a plain call of `op` has.
bool ArePlainAttributes(const Op& op, absl::Span<const Attribute> attributes);

// False, with nothing written, for a call that must go the long way: it is not plain, it is wrong,
// someone is watching, or its first kernel declines. Any of the tensors may be null.
bool TryPlainCall(const Op& op, const Tensor* x, const Tensor* y, Tensor* out,
                  const CallOptions& options, Outcome* outcome);

}  // namespace tenon::internal
