// Whether a kernel may index in 32 bits, which takes half the registers and instructions.
#pragma once

#include <atomic>
#include <cstdint>

namespace tenon::internal::gpu {

// Tests lower it, to reach the 64-bit code without tensors of several gigabytes.
inline std::atomic<int64_t> most_narrow_index = INT32_MAX;

inline bool IsNarrow(int64_t index) {
  return index <= most_narrow_index.load(std::memory_order_relaxed);
}

}  // namespace tenon::internal::gpu
