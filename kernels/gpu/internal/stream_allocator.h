#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tenon/core/allocator.h"
#include "tenon/kernels/gpu/internal/driver.h"

namespace tenon::internal::gpu {

// Stream-ordered memory. The pools are tenon's own, so the host's default pool keeps its settings.
class StreamAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& queue) override;
  void Deallocate(void* handle, size_t bytes, const Queue& queue) noexcept override;

 private:
  struct Postponed {
    void* handle;
    Queue queue;
  };

  // These need the queue's device to be current.
  absl::Status Take(size_t bytes, const Queue& queue, void** handle);
  absl::Status GiveBack(void* handle, const Queue& queue);
  absl::Status FreePostponed(const Queue& queue);
  absl::StatusOr<cudaMemPool_t> PoolOf(int device);

  std::mutex mutex_;
  std::map<int, cudaMemPool_t> pools_;
  // What was allocated during a capture. It is the graph's, and exists only once that is launched.
  std::set<void*> captured_;
  // Other memory cannot be freed during a capture, so it waits for the queue's next allocation.
  std::vector<Postponed> postponed_;
};

}  // namespace tenon::internal::gpu
