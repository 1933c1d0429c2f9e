#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "tenon/core/allocator.h"

namespace tenon {

class DeviceContext;
class Tensor;

// What tenon needs from a kind of device, apart from kernels. Methods are called from any thread.
class DeviceRuntime {
 public:
  virtual ~DeviceRuntime() = default;

  // 0 where there is no driver.
  virtual int DeviceCount() const = 0;

  virtual Allocator& allocator() = 0;

  // The source may be reused as soon as Upload returns; the bytes are there when Download does.
  virtual absl::Status Upload(const Queue& queue, const void* from, Buffer to, size_t bytes) = 0;
  virtual absl::Status Download(const Queue& queue, Buffer from, void* to, size_t bytes) = 0;

  // Copies between two tensors on the context's device. They have one shape, are not empty and do
  // not overlap; strides and dtypes may differ (see Convert).
  virtual absl::Status Copy(const DeviceContext& ctx, const Tensor& from, Tensor* to) = 0;

  // Queues are opaque handles. The defaults suit a device that works synchronously.
  virtual void* CurrentQueue(Device /*device*/) noexcept { return nullptr; }
  virtual absl::StatusOr<void*> CreateQueue(Device /*device*/) { return nullptr; }
  virtual void DestroyQueue(Device /*device*/, void* /*queue*/) noexcept {}
  virtual absl::Status Synchronize(const Queue& /*queue*/) { return absl::OkStatus(); }

  // Makes later work on `next` wait for what is on `first` now. Both are on one device. The default
  // waits on the host.
  virtual absl::Status Order(const Queue& first, const Queue& /*next*/) {
    return Synchronize(first);
  }

  // Wraps each call, for a driver with a current device: switch, run `work`, switch back.
  virtual absl::Status RunOn(Device /*device*/, absl::FunctionRef<absl::Status()> work) {
    return work();
  }

  // Whether handles are addresses in one space, so that tensors with different handles may overlap.
  virtual bool HandlesAreAddresses() const { return false; }

  // The DLDeviceType under which this kind's tensors are exchanged, if any.
  virtual std::optional<int> DLPackDeviceType() const { return std::nullopt; }
};

// See DeviceRuntime::HandlesAreAddresses. The host's are.
bool HandlesAreAddresses(Device device);

// Adds a kind of device for the life of the process.
absl::Status RegisterDeviceRuntime(std::string_view kind, std::unique_ptr<DeviceRuntime> runtime);

}  // namespace tenon
