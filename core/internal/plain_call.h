// The short way for the commonest call: an elementwise op with its default attributes, on
// contiguous host tensors of one shape and dtype. Its inference is done once for each dtype.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

struct Outcome;

// Shapes are short, and a loop beats the call that comparing spans makes.
inline bool HasShape(const Tensor& tensor, IntSpan shape) {
  const IntSpan own = tensor.shape();
  bool same = own.size() == shape.size();
  for (size_t i = 0; same && i < shape.size(); ++i) same = own[i] == shape[i];
  return same;
}

inline bool IsOnHostAs(const Tensor& tensor, IntSpan shape, DType dtype, Layout layout) {
  return tensor.defined() && tensor.dtype() == dtype && tensor.layout() == layout &&
         tensor.device().is_host() && HasShape(tensor, shape);
}

inline bool IsWritableAs(const Tensor& tensor, IntSpan shape, DType dtype, Layout layout) {
  return IsOnHostAs(tensor, shape, dtype, layout) && !tensor.read_only();
}

// Whether calls are traced or logged, which only the long way does.
bool IsWatched();

// For an op with one output, whose infermeta looks at shapes only to broadcast them.
bool AllowPlainCalls(std::string_view op);

// False, with nothing written, for a call that must go the long way: it is not plain, it is wrong,
// someone is watching, or its first kernel declines.
bool TryPlainCall(const Op& op, absl::Span<const Operand> inputs,
                  absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                  const CallOptions& options, Outcome* outcome);

}  // namespace tenon::internal
