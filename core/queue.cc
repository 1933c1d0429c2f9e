#include "tenon/core/queue.h"

#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/guard.h"

namespace tenon {

absl::StatusOr<Queue> Queue::Create(Device device) {
  return internal::NoThrow([&]() -> absl::StatusOr<Queue> {
    DeviceRuntime& runtime = internal::RuntimeOf(device);
    TENON_ASSIGN_OR_RETURN(void* handle, runtime.CreateQueue(device));
    Queue queue(device, handle);
    queue.owner_ = {handle, [&runtime, device](void* own) { runtime.DestroyQueue(device, own); }};
    return queue;
  });
}

Queue Queue::CurrentOf(Device device) {
  return {device, internal::RuntimeOf(device).CurrentQueue(device)};
}

absl::Status Queue::Synchronize() const {
  return internal::NoThrow([&] { return internal::RuntimeOf(device_).Synchronize(*this); });
}

}  // namespace tenon
