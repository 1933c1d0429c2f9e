#pragma once

#include <forward_list>

#include "tenon/core/tensor.h"
#include "tenon/core/thread_pool.h"

namespace tenon {

// Memory that a host lends to one call, on that call's device.
struct ScratchMemory {
  Buffer buffer;
  size_t bytes = 0;
};

// What one piece of `bytes` bytes takes out of ScratchMemory, with its alignment.
constexpr size_t ScratchFootprint(size_t bytes) { return bytes == 0 ? 0 : bytes + kAlignment; }

// What one call runs with: its device, queue, allocator, thread pool and scratch memory. Any kernel
// may take it as its first parameter. Use it from the calling thread only.
class DeviceContext {
 public:
  explicit DeviceContext(Device device = {}, const CallOptions& options = {},
                         ScratchMemory scratch = {})
      : device_(device),
        queue_(options.queue != nullptr ? *options.queue : Queue::Current(device)),
        allocator_(options.allocator),
        thread_pool_(options.thread_pool),
        exact_(options.exact),
        unused_scratch_(scratch) {}
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;

  // Not OK if the options named a queue of another device.
  absl::Status status() const {
    if (queue_.device() == device_) return absl::OkStatus();
    return InvalidArgument("the queue is on ", queue_.device(), ", but the call is on ", device_);
  }

  Device device() const { return device_; }
  const Queue& queue() const { return queue_; }
  Allocator& allocator() const {
    return allocator_ != nullptr ? *allocator_ : DefaultAllocator(device_);
  }
  ThreadPool& thread_pool() const {
    return thread_pool_ != nullptr ? *thread_pool_ : DefaultThreadPool();
  }

  // Whether the call asked for exact results. A kernel that claims them may be freer otherwise.
  bool exact() const { return exact_; }

  // A tensor on this device that may outlive the call.
  absl::StatusOr<Tensor> Empty(IntSpan shape, DType dtype, Layout layout = kContiguous) const;

  // Unset memory that lasts as long as this context: the host's scratch while there is enough, and
  // then the allocator's. On the host it is aligned to kAlignment.
  absl::StatusOr<Buffer> ScratchBuffer(size_t bytes) const;
  absl::StatusOr<Tensor> ScratchTensor(IntSpan shape, DType dtype,
                                       Layout layout = kContiguous) const;

  // Copies between tensors of one shape that do not overlap. Strides, dtypes and devices may
  // differ.
  absl::Status Copy(const Tensor& from, Tensor* to) const;

 private:
  absl::Status CopyAcrossDevices(const Tensor& from, Tensor* to) const;

  Device device_;
  Queue queue_;
  Allocator* allocator_;
  ThreadPool* thread_pool_;
  bool exact_;
  mutable ScratchMemory unused_scratch_;
  mutable std::forward_list<Tensor> allocated_scratch_;
};

}  // namespace tenon
