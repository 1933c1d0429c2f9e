#pragma once

#include <pthread.h>

#include <mutex>

namespace tenon::internal {

// The process's one mutex for `Tag`. A fork waits for it, since a child that got it locked by
// another thread would hang. Forks take these mutexes in the reverse order of their first use, so
// where one is locked inside another, the inner one must have been used first.
template <typename Tag>
std::mutex& ForkSafeMutex() {
  static auto* const mutex = [] {
    auto* made = new std::mutex;
    const auto unlock = [] { ForkSafeMutex<Tag>().unlock(); };
    pthread_atfork([] { ForkSafeMutex<Tag>().lock(); }, unlock, unlock);
    return made;
  }();
  return *mutex;
}

}  // namespace tenon::internal
