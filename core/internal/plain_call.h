// The short way for the commonest call: a binary op with its default attributes, on
// contiguous host tensors of one shape and dtype. Its inference is done once for each dtype.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

struct Outcome;

// For an op with two inputs and one output, whose infermeta looks at shapes only to broadcast them.
bool AllowPlainCalls(std::string_view op);

// Whether `attributes` are those that a plain call of `op` has.
bool ArePlainAttributes(const Op& op, absl::Span<const Attribute> attributes);

// False, with nothing written, for a call that must go the long way: it is not plain, it is wrong,
// someone is watching, or its first kernel declines. The op must be usable; any tensor may be null.
bool TryPlainCall(const OpEntry& entry, const Tensor* x, const Tensor* y, Tensor* out,
                  const CallOptions& options, Outcome* outcome);

}  // namespace tenon::internal
