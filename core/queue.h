#pragma once

#include <memory>

#include "tenon/core/device.h"

namespace tenon {

// An ordered stream of work on one device. Copies refer to the same queue. Work on the host is done
// when its call returns, so a host queue is always empty.
class Queue {
 public:
  // The host's queue.
  Queue() = default;

  // A queue that the caller owns, such as a cudaStream_t. It must outlive every use.
  Queue(Device device, void* handle) : device_(device), handle_(handle) {}

  // A new queue, destroyed with its last copy.
  static absl::StatusOr<Queue> Create(Device device);

  // The queue that calls on `device` use when they name none.
  static Queue Current(Device device) { return device.is_host() ? Queue() : CurrentOf(device); }

  Device device() const { return device_; }
  void* handle() const { return handle_; }

  // Waits for the queue's work, and returns, once, any error that the work recorded.
  absl::Status Synchronize() const;

 private:
  static Queue CurrentOf(Device device);

  Device device_;
  void* handle_ = nullptr;
  std::shared_ptr<void> owner_;
};

}  // namespace tenon
