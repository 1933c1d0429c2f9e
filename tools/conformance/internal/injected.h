// What the kit injects into a call on the host.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "tenon/core/allocator.h"
#include "tenon/core/thread_pool.h"
#include "tenon/tools/conformance/internal/placed_tensor.h"

namespace tenon::conformance::internal {

// Real threads, however few cores there are.
class SpawningPool final : public ThreadPool {
 public:
  explicit SpawningPool(int threads) : threads_(threads) {}

  int NumThreads() const override { return threads_; }

  void Run(int count, absl::FunctionRef<void(int)> task) override {
    std::vector<std::jthread> threads;
    for (int i = count - 1; i >= 0; --i) threads.emplace_back(task, i);
  }

 private:
  int threads_;
};

// Poisons what it hands out and puts guards round it, for the outputs and the scratch that dispatch
// and kernels allocate.
class GuardedAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& queue) override {
    TENON_ASSIGN_OR_RETURN(void* block,
                           DefaultAllocator().Allocate(bytes + 2 * kGuardBytes, queue));
    std::fill_n(static_cast<std::byte*>(block), bytes + 2 * kGuardBytes, kGuardByte);
    return static_cast<std::byte*>(block) + kGuardBytes;
  }

  void Deallocate(void* handle, size_t bytes, const Queue& queue) noexcept override {
    auto* memory = static_cast<std::byte*>(handle);
    for (const std::byte* guard : {memory - kGuardBytes, memory + bytes}) {
      if (std::cmp_not_equal(std::count(guard, guard + kGuardBytes, kGuardByte), kGuardBytes))
        overrun_ = true;
    }
    DefaultAllocator().Deallocate(memory - kGuardBytes, bytes + 2 * kGuardBytes, queue);
  }

  // Whether a guard of any memory given back since the last asking was written.
  bool TakeOverrun() { return overrun_.exchange(false); }

 private:
  std::atomic<bool> overrun_ = false;
};

}  // namespace tenon::conformance::internal
