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
  // Only a kernel that gives the reference's bits may take the call, and denormals are kept.
  bool exact = false;
  // An elementwise op's new output has its dims in the order of its inputs' strides, as in NumPy
  // and PyTorch. Otherwise it is contiguous or channels-last.
  bool keep_stride_order = false;
  // Preparing a call or a graph times the kernel's variants that give the same bits, and keeps the
  // fastest.
  bool autotune = false;
};

}  // namespace tenon
