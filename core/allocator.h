#pragma once

#include <cstddef>
#include <cstdint>

#include "tenon/core/queue.h"

namespace tenon {

// A place in a device's memory. On the host `handle` is an address. Elsewhere it may be opaque (a
// cl_mem, say), so offsets are kept beside it and never added to it.
struct Buffer {
  void* handle = nullptr;
  int64_t byte_offset = 0;
};

// What tenon's own allocations are aligned to: a cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// A source of device memory. It must be thread-safe and outlive what it hands out.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // A handle to `bytes` bytes (never 0) on the queue's device, for work on that queue. Host memory
  // must be aligned to at least 8 bytes, and is fastest at kAlignment.
  virtual absl::StatusOr<void*> Allocate(size_t bytes, const Queue& queue) = 0;

  // Gets back what Allocate was given. Work already on `queue` may still use the memory.
  virtual void Deallocate(void* handle, size_t bytes, const Queue& queue) noexcept = 0;
};

// The allocator that calls on `device` use when they name none.
Allocator& DefaultAllocator(Device device = {});

}  // namespace tenon
