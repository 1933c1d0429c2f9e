#include "tenon/kernels/gpu/internal/stream_allocator.h"

#include <glog/logging.h>

#include "tenon/core/internal/guard.h"

namespace tenon::internal::gpu {
namespace {

// By default a pool hands its free memory to the driver at every synchronisation, and mapping it
// again takes longer than most ops. Keeping all of it would starve the host's own allocator.
constexpr size_t kKeptShareOfMemory = 16;

absl::StatusOr<cudaMemPool_t> CreatePool(int device) {
  size_t unused = 0;
  size_t total = 0;
  TENON_RETURN_IF_ERROR(Check(cudaMemGetInfo(&unused, &total), "read the memory's size"));
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  TENON_RETURN_IF_ERROR(Check(cudaMemPoolCreate(&pool, &properties), "create a memory pool"));
  uint64_t kept = total / kKeptShareOfMemory;
  TENON_RETURN_IF_ERROR(Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
                              "set up the memory pool"));
  return pool;
}

absl::Status Free(void* handle, const Queue& queue) {
  return Check(cudaFreeAsync(handle, StreamOf(queue)), "free memory");
}

}  // namespace

absl::StatusOr<void*> StreamAllocator::Allocate(size_t bytes, const Queue& queue) {
  void* handle = nullptr;
  TENON_RETURN_IF_ERROR(OnDevice(
      queue.device(), [&] { return BesideCapture([&] { return Take(bytes, queue, &handle); }); }));
  return handle;
}

void StreamAllocator::Deallocate(void* handle, size_t /*bytes*/, const Queue& queue) noexcept {
  const absl::Status status = NoThrow([&] {
    return OnDevice(queue.device(),
                    [&] { return BesideCapture([&] { return GiveBack(handle, queue); }); });
  });
  // Nobody can be told. It is usual at exit, when the runtime may be gone before the last tensor.
  VLOG_IF(1, !status.ok()) << status.message();
}

absl::Status StreamAllocator::Take(size_t bytes, const Queue& queue, void** handle) {
  TENON_ASSIGN_OR_RETURN(const bool capturing, IsCapturing(StreamOf(queue)));
  if (!capturing) TENON_RETURN_IF_ERROR(FreePostponed(queue));
  TENON_ASSIGN_OR_RETURN(cudaMemPool_t pool, PoolOf(queue.device().index()));
  if (const cudaError_t error = cudaMallocFromPoolAsync(handle, bytes, pool, StreamOf(queue));
      error != cudaSuccess) {
    return CudaError(error, absl::StrCat("allocate ", bytes, " bytes on ", queue.device()));
  }
  if (capturing) {
    const std::scoped_lock lock(mutex_);
    captured_.insert(*handle);
  }
  return absl::OkStatus();
}

absl::Status StreamAllocator::GiveBack(void* handle, const Queue& queue) {
  TENON_ASSIGN_OR_RETURN(const bool capturing, IsCapturing(StreamOf(queue)));
  {
    const std::scoped_lock lock(mutex_);
    if (captured_.erase(handle) == 0 && capturing) {
      postponed_.push_back({handle, queue});
      return absl::OkStatus();
    }
  }
  return Free(handle, queue);
}

absl::Status StreamAllocator::FreePostponed(const Queue& queue) {
  absl::Status status;
  const std::scoped_lock lock(mutex_);
  std::erase_if(postponed_, [&](const Postponed& block) {
    const bool due =
        block.queue.device() == queue.device() && block.queue.handle() == queue.handle();
    if (due) status.Update(Free(block.handle, queue));
    return due;
  });
  return status;
}

absl::StatusOr<cudaMemPool_t> StreamAllocator::PoolOf(int device) {
  const std::scoped_lock lock(mutex_);
  cudaMemPool_t& pool = pools_[device];
  if (pool == nullptr) {
    TENON_ASSIGN_OR_RETURN(pool, CreatePool(device));
  }
  return pool;
}

}  // namespace tenon::internal::gpu
