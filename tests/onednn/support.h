// Helpers that the oneDNN tests share.
#pragma once

#include <unistd.h>

#include "tenon/tests/support/testing.h"

namespace tenon::test {

inline constexpr CallOptions kOnOneDnn{.backend = "onednn"};

// Whether oneDNN adds 1 to `size` values rightly. Each size needs a primitive of its own.
inline bool AddsRightly(int64_t size, const CallOptions& options = kOnOneDnn) {
  const absl::StatusOr<Tensor> sum = Add(Iota({size}), 1, {}, options);
  if (!sum.ok()) return false;
  for (int64_t i = 0; i < size; ++i) {
    if (sum->data<float>()[i] != static_cast<float>(i + 1)) return false;
  }
  return true;
}

// Runs `body` in a new process, which has no threads yet and has not used oneDNN.
inline void InNewProcess(absl::FunctionRef<void()> body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    body();
    const ::testing::TestResult& result =
        *::testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    _exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

}  // namespace tenon::test
