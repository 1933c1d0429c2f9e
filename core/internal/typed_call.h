// What the typed API calls: no name is looked up and no attribute converted.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

// `attributes` are all of the op's, in declaration order and in their declared types.
absl::Status CallBound(const Op& op, absl::Span<const Operand> inputs,
                       absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                       const CallOptions& options);

// Whether a scalar attribute has its default, `usual`, which is small.
inline bool IsSameInteger(const Scalar& given, const Scalar& usual) {
  return given.is_integer() && usual.is_integer() && given.To<int64_t>() == usual.To<int64_t>();
}

// A lasting handle on an op, which need not be declared yet.
class OpHandle {
 public:
  explicit OpHandle(std::string_view name);

  // See CallBound.
  absl::Status Call(absl::Span<const Operand> inputs, absl::Span<const Attribute> attributes,
                    absl::Span<Tensor* const> outputs, const CallOptions& options) const;

  // For an op that allows plain calls, with its default attributes.
  absl::Status CallPlain(const Operand& x, const Operand& y, Tensor* out,
                         const CallOptions& options) const;

 private:
  const OpEntry& entry_;
};

// The allocating form of a call that writes into one output.
template <typename CallInto>
absl::StatusOr<Tensor> Allocating(const CallInto& call_into) {
  absl::StatusOr<Tensor> out(std::in_place);
  if (absl::Status status = call_into(&*out); !status.ok()) out = std::move(status);
  return out;
}

}  // namespace tenon::internal
