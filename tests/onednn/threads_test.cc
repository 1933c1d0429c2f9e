// oneDNN's OpenMP threads obey the call's pool. Threads are counted in processes of their own.
#include <omp.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "tenon/tests/onednn/support.h"

namespace tenon::test {
namespace {

// Worth threads to oneDNN, and too few for them in the copies that make the operands.
constexpr int64_t kLarge = 100'000;

int64_t ThreadsInProcess() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// A large call of each kind of primitive.
void RunEachKind(const CallOptions& options = kOnOneDnn) {
  EXPECT_TRUE(AddsRightly(kLarge, options));
  const Tensor x = Iota({4, 16, 32, 32}, DType::kFloat32, kChannelsLast);
  const Tensor pooled = Must(MaxPool2d(x, {.kernel_size = 2}, options));
  const Tensor grad_x = Must(MaxPool2dBackward(pooled, x, nullptr, {.kernel_size = 2}, options));
  // Each winner is its window's last element, and gets its own value back.
  EXPECT_EQ(Values(grad_x).back(), Values(x).back());
}

class SerialPool final : public ThreadPool {
 public:
  int NumThreads() const override { return 4; }
  void Run(int count, absl::FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

bool ChildSucceeds(absl::FunctionRef<bool()> body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(OneDnnThreads, AreAsManyAsTheDefaultPoolHas) {
  InNewProcess([] {
    omp_set_num_threads(7);
    // A primitive made for one thread must not serve the later calls.
    for (const int count : {1, 3, 5}) {
      ASSERT_OK(SetNumThreads(count));
      RunEachKind();
      EXPECT_EQ(ThreadsInProcess(), count);
      EXPECT_EQ(omp_get_max_threads(), 7);
    }
  });
}

TEST(OneDnnThreads, AreNotStartedForASmallOrDeclinedCall) {
  InNewProcess([] {
    omp_set_num_threads(7);
    ASSERT_OK(SetNumThreads(3));
    EXPECT_TRUE(AddsRightly(1000));
    EXPECT_FALSE(MaxPool1d(Iota({1, kLarge}), {.kernel_size = 2, .dilation = 2}, kOnOneDnn).ok());
    EXPECT_EQ(ThreadsInProcess(), 1);
    EXPECT_EQ(omp_get_max_threads(), 7);
  });
}

TEST(OneDnnThreads, AreNotStartedUnderAnInjectedPool) {
  InNewProcess([] {
    omp_set_num_threads(7);
    SerialPool pool;
    RunEachKind({.backend = "onednn", .thread_pool = &pool});
    EXPECT_EQ(ThreadsInProcess(), 1);
    EXPECT_EQ(omp_get_max_threads(), 7);
  });
}

TEST(OneDnnThreads, AreNotNestedInTheHostsParallelRegion) {
  InNewProcess([] {
    omp_set_max_active_levels(2);
    ASSERT_OK(SetNumThreads(5));
#pragma omp parallel num_threads(2)
    RunEachKind();
    EXPECT_EQ(ThreadsInProcess(), 2);
  });
}

TEST(OneDnnThreads, AreNotUsedInAForkedChild) {
  InNewProcess([] {
    ASSERT_OK(SetNumThreads(3));
    RunEachKind();
    EXPECT_TRUE(ChildSucceeds([] {
      RunEachKind();
      return !::testing::Test::HasFailure() && ThreadsInProcess() == 1;
    }));
  });
}

TEST(OneDnnThreads, AChildMayBeForkedWhilePrimitivesAreBeingMade) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan's own allocator may stay locked in the child.";
#endif
  InNewProcess([] {
    ASSERT_TRUE(AddsRightly(1));
    const std::jthread maker([](const std::stop_token& stop) {
      for (int64_t i = 0; !stop.stop_requested(); ++i) EXPECT_TRUE(AddsRightly(2 + i % 2000));
    });
    for (int i = 0; i < 40; ++i) ASSERT_TRUE(ChildSucceeds([] { return AddsRightly(3000); }));
  });
}

}  // namespace
}  // namespace tenon::test
