// From a caller's arguments to an inferred call.
#pragma once

#include "tenon/core/internal/inference.h"
#include "tenon/core/op.h"

namespace tenon::internal {

using Attributes = absl::InlinedVector<Attribute, 8>;

// Puts attributes in declaration order, in their declared types, with defaults for those left out.
absl::Status BindAttributes(const Op& op, absl::Span<const NamedAttribute> given,
                            Attributes* bound);

// Checks the inputs against the declaration, finds the device, and runs infermeta. A call that has
// only scalars runs on `scalar_device`.
absl::Status InferCall(const Op& op, absl::Span<const Operand> inputs,
                       absl::Span<const Attribute> attributes, Inference* inference,
                       Device scalar_device = {});

// The first input that is a TensorMeta with no data behind it, or -1.
inline int FirstWithoutData(absl::Span<const Operand> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].meta() != nullptr && inputs[i].tensor() == nullptr) return static_cast<int>(i);
  }
  return -1;
}

}  // namespace tenon::internal
