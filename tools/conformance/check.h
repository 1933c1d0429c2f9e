// Holding one call, which has been made already, to the one answer.
#pragma once

#include <optional>
#include <string>

#include "tenon/core/call.h"

namespace tenon::conformance {

// Makes the call again on the reference backend, and gives the first difference from `outputs` that
// the op's tolerance does not allow, if any. Tensors may be on any device; they are read on
// `queue`.
absl::StatusOr<std::optional<std::string>> DifferenceFromReference(
    const Op& op, absl::Span<const Operand> inputs, absl::Span<const NamedAttribute> attributes,
    absl::Span<const Tensor> outputs, const Queue* queue = nullptr);

}  // namespace tenon::conformance
