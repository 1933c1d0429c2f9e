#pragma once

#include "tenon/core/op.h"
#include "tenon/tools/conformance/case.h"

namespace tenon::conformance::internal {

absl::StatusOr<std::vector<Tensor>> OnReference(const Op& op, const Invocation& call,
                                                bool exact = false);

// `tensor` if it is a contiguous host tensor, and otherwise such a copy. `queue` may be null.
absl::StatusOr<Tensor> DenseOnHost(const Tensor& tensor, const Queue* queue = nullptr);

// "[1, 2]" for a row-major index.
std::string PositionOf(IntSpan shape, int64_t index);

// The first difference between two contiguous host tensors that `test` does not allow, or nothing.
// Only kAsSum reads `magnitudes`.
std::optional<std::string> FindDifference(const Tensor& got, const Tensor& expected,
                                          const Case& test, const Tensor& magnitudes);

absl::StatusOr<std::vector<Input>> MovedTo(Device device, std::vector<Input> inputs);

// The call's results, as contiguous host tensors. An empty `backend` is any.
absl::StatusOr<std::vector<Tensor>> OnDevice(const Op& op, const Invocation& call,
                                             std::string_view backend, Device device);

}  // namespace tenon::conformance::internal
