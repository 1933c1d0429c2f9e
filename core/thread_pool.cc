#include "tenon/core/thread_pool.h"

#include <gflags/gflags.h>
#include <omp.h>

#include <algorithm>
#include <atomic>

#include "tenon/core/internal/forked_openmp.h"
#include "tenon/core/internal/host_threads.h"

DECLARE_int32(tenon_num_threads);

namespace tenon {
namespace {

// OpenMP ends the process when it cannot start a thread, so absurd counts must not reach it.
constexpr int kMaxThreads = 1024;

std::atomic<int> requested_threads = 0;

class OpenMpPool final : public ThreadPool {
 public:
  int NumThreads() const override {
    int count = requested_threads.load(std::memory_order_relaxed);
    if (count == 0) count = FLAGS_tenon_num_threads;
    if (count <= 0) count = internal::ScopedHostThreads::Count();
    if (count <= 0) count = omp_get_max_threads();
    if (count == 1 || omp_in_parallel() != 0 || internal::OpenMpMayHang()) return 1;
    return std::min(count, kMaxThreads);
  }

  void Run(int count, absl::FunctionRef<void(int)> task) override {
    // Always the whole team: libgomp ends and restarts threads when the team's size changes.
    const int threads = NumThreads();
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (threads > 1)
    for (int i = 0; i < count; ++i) task(i);
  }
};

}  // namespace

ThreadPool& DefaultThreadPool() {
  static auto* const pool = new OpenMpPool;
  return *pool;
}

absl::Status SetNumThreads(int count) {
  if (count < 0 || count > kMaxThreads) {
    return InvalidArgument("the thread count is ", count, ", but must be from 1 to ", kMaxThreads,
                           ", or 0 for the default");
  }
  requested_threads = count;
  return absl::OkStatus();
}

}  // namespace tenon
