#pragma once

#include <string_view>

namespace tenon {

class Allocator;
class Queue;
class ThreadPool;

// What the host may choose for a call. There is no device here: it comes from the inputs.
struct CallOptions {
  // Only this backend may take the call. Empty: any, in order of preference.
  std::string_view backend = {};
  // Each of these is the device's default when null.
  const Queue* queue = nullptr;
  Allocator* allocator = nullptr;
  ThreadPool* thread_pool = nullptr;
};

}  // namespace tenon
