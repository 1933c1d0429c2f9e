// Lists of sizes or strides.
#pragma once

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace tenon {

inline constexpr int kMaxRank = 16;

// A size that shape inference does not know.
inline constexpr int64_t kUnknownDim = -1;

using IntSpan = absl::Span<const int64_t>;

// Holds any valid shape without allocating.
using Dims = absl::InlinedVector<int64_t, kMaxRank>;

// "[2, 3]"
std::string ToString(IntSpan dims);

}  // namespace tenon
