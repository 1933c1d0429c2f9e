// The process's primitives. Making one costs as much as dozens of small calls.
#pragma once

#include "tenon/kernels/onednn/internal/primitive.h"

namespace tenon::internal::onednn {

inline constexpr size_t kCacheCapacity = 256;

// Primitive::Make's answer, which is remembered even if it declines. Safe from any thread, in a
// forked child and while the process exits.
absl::StatusOr<Primitive> CachedPrimitive(const Problem& problem, int threads);

struct CacheCounts {
  size_t held = 0;
  int64_t made = 0;
};

CacheCounts CountCachedPrimitives();

}  // namespace tenon::internal::onednn
