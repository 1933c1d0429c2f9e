// C tables of functions, behind the core's interfaces.
#pragma once

#include "tenon/core/device_runtime.h"
#include "tenon/core/thread_pool.h"
#include "tenon/plugin/c_api.h"

namespace tenon::internal {

absl::StatusOr<std::unique_ptr<Allocator>> Adapt(const TenonAllocator* allocator);
absl::StatusOr<std::unique_ptr<ThreadPool>> Adapt(const TenonThreadPool* pool);
absl::StatusOr<std::unique_ptr<DeviceRuntime>> Adapt(const TenonDeviceRuntime& runtime);

}  // namespace tenon::internal
