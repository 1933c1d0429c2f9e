#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/core/status.h"

namespace tenon {

// The threads that CPU kernels run on. A host injects its own through CallOptions.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  // How many tasks are worth running at once.
  virtual int NumThreads() const = 0;

  // Calls `task(i)` once for each i in [0, count), in any order and on any threads, and returns
  // when all have. Tasks do not throw and never wait for each other.
  virtual void Run(int count, absl::FunctionRef<void(int)> task) = 0;
};

// OpenMP's threads. It uses the caller's thread alone inside a parallel region and after a fork.
ThreadPool& DefaultThreadPool();

// Sets the default pool's size, from 1 to 1024, and leaves the host's OpenMP settings alone. 0 goes
// back to the default: --tenon_num_threads, or else OpenMP's own number.
absl::Status SetNumThreads(int count);

}  // namespace tenon
