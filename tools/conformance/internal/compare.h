#pragma once

#include "tenon/tools/conformance/case.h"

namespace tenon::conformance::internal {

// The first difference between two contiguous host tensors that `match` does not allow, or nothing.
// Only kAsSum reads `magnitudes`.
std::optional<std::string> FindDifference(const Tensor& got, const Tensor& expected, Match match,
                                          const Tensor& magnitudes);

}  // namespace tenon::conformance::internal
