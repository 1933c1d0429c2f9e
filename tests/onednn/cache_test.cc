#include <atomic>
#include <cstdlib>
#include <thread>

#include "tenon/kernels/onednn/internal/lru_cache.h"
#include "tenon/kernels/onednn/internal/primitive_cache.h"
#include "tenon/tests/onednn/support.h"

namespace tenon::test {
namespace {

using internal::onednn::CountCachedPrimitives;
constexpr auto kCapacity = static_cast<int64_t>(internal::onednn::kCacheCapacity);

int64_t PrimitivesMadeBy(absl::FunctionRef<void()> calls) {
  const int64_t before = CountCachedPrimitives().made;
  calls();
  return CountCachedPrimitives().made - before;
}

// Leaves nothing from earlier tests in the cache.
void Flood() {
  for (int64_t i = 1; i <= kCapacity; ++i) ASSERT_TRUE(AddsRightly(5000 + i));
}

TEST(LruCache, DropsWhatWasUsedLongestAgo) {
  internal::onednn::LruCache<char, int> cache(2);
  cache.Insert('a', 1);
  cache.Insert('b', 2);
  EXPECT_EQ(cache.Find('a'), 1);
  cache.Insert('c', 3);
  EXPECT_EQ(cache.size(), 2U);
  EXPECT_EQ(cache.Find('b'), std::nullopt);
  EXPECT_EQ(cache.Find('a'), 1);
  EXPECT_EQ(cache.Find('c'), 3);
}

TEST(PrimitiveCache, IsBounded) {
  ASSERT_TRUE(AddsRightly(7));
  Flood();
  EXPECT_EQ(CountCachedPrimitives().held, kCapacity);
  EXPECT_EQ(PrimitivesMadeBy([] { EXPECT_TRUE(AddsRightly(5000 + kCapacity)); }), 0);
  EXPECT_EQ(PrimitivesMadeBy([] { EXPECT_TRUE(AddsRightly(7)); }), 1);
  EXPECT_EQ(CountCachedPrimitives().held, kCapacity);
}

TEST(PrimitiveCache, TellsCallsApartAndRemembersDeclines) {
  Flood();
  const auto calls = [] {
    const Tensor x = Iota({2, 3, 50});
    EXPECT_OK(MaxPool1d(x, {.kernel_size = 2}, kOnOneDnn).status());
    EXPECT_OK(MaxPool1d(x, {.kernel_size = 3}, kOnOneDnn).status());
    EXPECT_OK(AvgPool1d(x, {.kernel_size = 2}, kOnOneDnn).status());
    for (const Tensor& other : {Iota({2, 3, 51}), Iota({2, 3, 50}, DType::kInt8),
                                Iota({2, 3, 50}, DType::kFloat32, kChannelsLast)}) {
      EXPECT_OK(MaxPool1d(other, {.kernel_size = 2}, kOnOneDnn).status());
    }
    EXPECT_FALSE(MaxPool1d(Iota({3, 50}), {.kernel_size = 2, .dilation = 2}, kOnOneDnn).ok());
  };
  EXPECT_EQ(PrimitivesMadeBy(calls), 7);
  EXPECT_EQ(PrimitivesMadeBy(calls), 0);
}

TEST(PrimitiveCache, ServesManyThreadsWhileItEvicts) {
  std::atomic<int> wrong = 0;
  const int64_t made = PrimitivesMadeBy([&] {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&wrong, thread] {
        for (int64_t i = 0; i < 2 * kCapacity; ++i) {
          // One primitive that all share, and one that each reaches at another time.
          wrong +=
              AddsRightly(1000) && AddsRightly(1 + (i + 40 * int64_t{thread}) % (2 * kCapacity))
                  ? 0
                  : 1;
        }
      });
    }
  });
  EXPECT_EQ(wrong, 0);
  EXPECT_GE(made, kCapacity);
  EXPECT_EQ(CountCachedPrimitives().held, kCapacity);
}

// Registered before oneDNN is first used, this runs after its statics are destroyed.
void CallWhileExiting() {
  const absl::Status uncached = MaxPool1d(Iota({1, 8}), {.kernel_size = 4}, kOnOneDnn).status();
  const bool declines = Fails(uncached, absl::StatusCode::kUnimplemented, {"process is exiting"});
  _exit(declines && AddsRightly(5) && AddsRightly(6, {}) ? 42 : 1);
}

TEST(PrimitiveCache, OutlivesOneDnnsStatics) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    std::atexit(CallWhileExiting);
    const bool works = SetBackendPreference({"onednn"}).ok() && AddsRightly(5) &&
                       MaxPool1d(Iota({1, 8}), {.kernel_size = 2}, kOnOneDnn).ok();
    if (!works) _exit(2);
    std::exit(0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace tenon::test
