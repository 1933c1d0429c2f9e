// The short way for the commonest call: an elementwise op with its default attributes, on
// contiguous host tensors of one shape and dtype. Its inference is done once for each dtype.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

// For an op with one output, whose infermeta looks at shapes only to broadcast them.
bool AllowPlainCalls(std::string_view op);

// False, with nothing written, for a call that must go the long way: it is not plain, it is wrong,
// someone is watching, or its first kernel declines.
bool TryPlainCall(const Op& op, absl::Span<const Operand> inputs,
                  absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                  const CallOptions& options, absl::Status* status);

}  // namespace tenon::internal
