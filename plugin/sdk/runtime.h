// A kind of device, inside a plug-in: a class, and TENON_SDK_REGISTER_RUNTIME(Class).
//
//   class Mine {
//    public:
//     static constexpr const char* kKind = "mine";
//     int DeviceCount();
//     Status Allocate(const TenonQueue&, size_t bytes, void** handle);
//     void Deallocate(const TenonQueue&, void* handle, size_t bytes);
//     Status Upload(const TenonQueue&, const void* from, TenonBuffer to, size_t bytes);
//     Status Download(const TenonQueue&, TenonBuffer from, void* to, size_t bytes);
//
//     // Each of these is optional.
//     static constexpr int kDLPackDeviceType = 12;
//     static constexpr bool kHandlesAreAddresses = true;
//     Status Copy(const TenonQueue&, const Tensor& from, const Tensor& to);
//     void* CurrentQueue(int device_index);
//     Status CreateQueue(int device_index, void** handle);
//     void DestroyQueue(const TenonQueue&);
//     Status Synchronize(const TenonQueue&);
//     Status Order(const TenonQueue& first, const TenonQueue& next);
//   };
//
// TenonDeviceRuntime in c_api.h says what each must do. Those that return no Status must not throw.
#pragma once

#include "tenon/plugin/sdk.h"

#pragma GCC visibility push(hidden)
namespace tenon::sdk {

// The one instance. It is never destroyed, as tensors may outlive static destructors.
template <typename Runtime>
Runtime& RuntimeInstance() {
  alignas(Runtime) static std::array<char, sizeof(Runtime)> storage;
  static auto* const runtime = new (storage.data()) Runtime;
  return *runtime;
}

namespace internal {

template <typename Runtime>
class RuntimeDescription {
 public:
  static void AddTo(TenonRegistrar* registrar) {
    const TenonAllocator allocator{
        sizeof(allocator),
        [](void*, const TenonQueue* queue, size_t bytes, void** handle) {
          return Guarded([&] { return Self().Allocate(*queue, bytes, handle); });
        },
        [](void*, const TenonQueue* queue, void* handle, size_t bytes) noexcept {
          Self().Deallocate(*queue, handle, bytes);
        },
        nullptr};
    TenonDeviceRuntime runtime{};
    runtime.struct_size = sizeof(runtime);
    runtime.kind = Runtime::kKind;
    runtime.allocator = &allocator;
    runtime.device_count = [](void*) noexcept -> int32_t { return Self().DeviceCount(); };
    if constexpr (requires { Runtime::kDLPackDeviceType; }) {
      runtime.dlpack_device_type = Runtime::kDLPackDeviceType;
    }
    if constexpr (requires { Runtime::kHandlesAreAddresses; }) {
      runtime.handles_are_addresses = Runtime::kHandlesAreAddresses;
    }
    DescribeCopies(runtime);
    DescribeQueues(runtime);
    Self();  // Made now, so that a constructor that throws fails the load.
    Api().add_device_runtime(registrar, &runtime);
  }

 private:
  static Runtime& Self() { return RuntimeInstance<Runtime>(); }

  static void DescribeCopies(TenonDeviceRuntime& runtime) {
    runtime.upload = [](void*, const TenonQueue* queue, const void* from, TenonBuffer to,
                        size_t bytes) {
      return Guarded([&] { return Self().Upload(*queue, from, to, bytes); });
    };
    runtime.download = [](void*, const TenonQueue* queue, TenonBuffer from, void* to,
                          size_t bytes) {
      return Guarded([&] { return Self().Download(*queue, from, to, bytes); });
    };
    if constexpr (requires { &Runtime::Copy; }) {
      runtime.copy = [](void*, const TenonQueue* queue, const TenonTensor* from,
                        const TenonTensor* to) {
        return Guarded([&] { return Self().Copy(*queue, Tensor(from), Tensor(to)); });
      };
    }
  }

  static void DescribeQueues(TenonDeviceRuntime& runtime) {
    if constexpr (requires { &Runtime::CurrentQueue; }) {
      runtime.current_queue = [](void*, int32_t device) noexcept -> void* {
        return Self().CurrentQueue(device);
      };
    }
    if constexpr (requires { &Runtime::CreateQueue; }) {
      runtime.create_queue = [](void*, int32_t device, void** handle) {
        return Guarded([&] { return Self().CreateQueue(device, handle); });
      };
    }
    if constexpr (requires { &Runtime::DestroyQueue; }) {
      runtime.destroy_queue = [](void*, const TenonQueue* queue) noexcept {
        Self().DestroyQueue(*queue);
      };
    }
    if constexpr (requires { &Runtime::Synchronize; }) {
      runtime.synchronize = [](void*, const TenonQueue* queue) {
        return Guarded([&] { return Self().Synchronize(*queue); });
      };
    }
    if constexpr (requires { &Runtime::Order; }) {
      runtime.order = [](void*, const TenonQueue* first, const TenonQueue* next) {
        return Guarded([&] { return Self().Order(*first, *next); });
      };
    }
  }
};

}  // namespace internal
}  // namespace tenon::sdk
#pragma GCC visibility pop

#define TENON_SDK_REGISTER_RUNTIME(Runtime) \
  TENON_INTERNAL_SDK_REGISTER(__COUNTER__) = ::tenon::sdk::internal::RuntimeDescription<Runtime>()
