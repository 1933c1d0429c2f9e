#pragma once

#include <utility>

namespace tenon::internal {

// While it lives, the default pool gives this thread's calls a host framework's number of threads,
// unless the user has set one for tenon. With 0 it does not.
class ScopedHostThreads {
 public:
  explicit ScopedHostThreads(int count) : outer_(std::exchange(count_, count)) {}
  ScopedHostThreads(const ScopedHostThreads&) = delete;
  ScopedHostThreads& operator=(const ScopedHostThreads&) = delete;
  ~ScopedHostThreads() { count_ = outer_; }

  static int Count() { return count_; }

 private:
  static inline constinit thread_local int count_ = 0;

  int outer_;
};

}  // namespace tenon::internal
