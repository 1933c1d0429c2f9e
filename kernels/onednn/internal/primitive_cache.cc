#include "tenon/kernels/onednn/internal/primitive_cache.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>

#include "tenon/kernels/onednn/internal/lru_cache.h"

namespace tenon::internal::onednn {
namespace {

class Cache {
 public:
  // Never destroyed. Unlike a local static's guard, call_once recovers in a forked child.
  static Cache& Get() {
    static std::once_flag once;
    std::call_once(once, [] {
      if (instance != nullptr) return;
      instance = new Cache;
      pthread_atfork(LockForFork, UnlockAfterFork, UnlockAfterFork);
    });
    return *instance;
  }

  absl::StatusOr<Primitive> FindOrMake(const Problem& problem, int threads) {
    const Key key{problem, threads};
    if (auto found = Find(key)) return *std::move(found);
    // Before the lock: this may need locks of OpenMP's that a forking thread holds while it waits.
    const ScopedOpenMpThreads team(threads);
    const std::scoped_lock making(making_);
    if (auto found = Find(key)) return *std::move(found);
    if (exiting_) return Decline("the process is exiting, and oneDNN can make no more primitives");

    absl::StatusOr<Primitive> primitive = Primitive::Make(problem, team);
    // oneDNN builds static tables on first meeting a kind of primitive. A handler that is
    // registered after them runs before their destructors.
    if (!std::exchange(has_met_[problem.index()], true)) std::atexit(StopMaking);
    if (absl::IsResourceExhausted(primitive.status())) return primitive;
    const std::scoped_lock lock(mutex_);
    primitives_.Insert(key, primitive);
    ++made_;
    return primitive;
  }

  CacheCounts Counts() {
    const std::scoped_lock lock(mutex_);
    return {primitives_.size(), made_};
  }

 private:
  using Key = std::pair<Problem, int>;

  std::optional<absl::StatusOr<Primitive>> Find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return primitives_.Find(key);
  }

  // A child must not inherit a lock whose holder it lacks: these two, or oneDNN's, which are taken
  // only under making_.
  static void LockForFork() {
    instance->making_.lock();
    instance->mutex_.lock();
  }

  static void UnlockAfterFork() {
    instance->mutex_.unlock();
    instance->making_.unlock();
  }

  static void StopMaking() {
    const std::scoped_lock making(instance->making_);
    instance->exiting_ = true;
  }

  static inline Cache* instance = nullptr;

  // Apart from mutex_, so that hits do not wait while code is generated.
  std::mutex making_;
  bool exiting_ = false;
  std::array<bool, std::variant_size_v<Problem>> has_met_ = {};

  std::mutex mutex_;
  LruCache<Key, absl::StatusOr<Primitive>> primitives_{kCacheCapacity};
  int64_t made_ = 0;
};

}  // namespace

absl::StatusOr<Primitive> CachedPrimitive(const Problem& problem, int threads) {
  return Cache::Get().FindOrMake(problem, threads);
}

CacheCounts CountCachedPrimitives() { return Cache::Get().Counts(); }

}  // namespace tenon::internal::onednn
