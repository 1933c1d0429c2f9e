// Sizes in cache lines.
#pragma once

#include <cstdint>

#include "tenon/core/allocator.h"

namespace tenon::internal {

// No vector is wider.
inline constexpr int64_t kLineBytes = kAlignment;

constexpr int64_t Blocks(int64_t items, int64_t block) { return (items + block - 1) / block; }
constexpr int64_t RoundUp(int64_t items, int64_t block) { return Blocks(items, block) * block; }
constexpr int64_t WholeLines(int64_t bytes) { return RoundUp(bytes, kLineBytes); }

}  // namespace tenon::internal
