// The example framework keeps its memory and its threads to itself.
#include <filesystem>

#include "tenon/examples/framework/executor.h"
#include "tenon/tests/support/heap_counter.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

using framework::Executor;
using framework::Value;

int64_t ThreadsInProcess() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

class Framework : public ::testing::Test {
 protected:
  static constexpr int64_t kBytes = int64_t{4} * 16 * 128 * 128 * sizeof(float);

  Framework() {
    for (size_t i = 0; i < pixels_.size(); ++i) pixels_[i] = static_cast<float>(i * i % 97);
  }

  // The same graph by plain calls, on the same threads.
  std::vector<double> Expected() {
    const CallOptions on{.thread_pool = &workers_};
    const Tensor x = Must(Tensor::Borrow(pixels_.data(), image_.shape));
    const Tensor peaks = Must(MaxPool2d(x, {.kernel_size = 3, .stride = 1, .padding = 1}, on));
    const Tensor gaps = Must(Clamp(Must(Subtract(peaks, x, {}, on)), 8, 64, on));
    const Tensor means = Must(AvgPool2d(Must(Add(gaps, x, {}, on)), {.kernel_size = 2}, on));
    return Values(Must(Histogram(means, {.bins = 16}, on)));
  }

  std::vector<double> Output() const {
    return Values(Must(Tensor::Borrow(static_cast<int64_t*>(executor_.output().data), {16})));
  }

  std::vector<float> pixels_ = std::vector<float>(kBytes / sizeof(float));
  framework::Array image_{{4, 16, 128, 128}, DType::kFloat32, pixels_.data()};
  framework::Arena arena_{4 * kBytes};
  framework::Workers workers_{3};
  int64_t hosts_threads_ = ThreadsInProcess();
  Executor executor_ = Must(Executor::Plan(
      {{"max_pool2d", {Value{0}}, {{"kernel_size", 3}, {"stride", 1}, {"padding", 1}}},
       {"subtract", {Value{1}, Value{0}}},
       {"clamp", {Value{2}, 8, 64}},
       {"add", {Value{3}, Value{0}}},
       {"avg_pool2d", {Value{4}}, {{"kernel_size", 2}}},
       {"histogram", {Value{5}}, {{"bins", 16}}}},
      image_, arena_, workers_));
};

TEST_F(Framework, GivesWhatPlainCallsGiveInTwoBuffers) {
  EXPECT_EQ(executor_.planned_bytes(), 2 * kBytes);
  ASSERT_OK(executor_.Run());
  const std::vector<double> first = Output();
  EXPECT_EQ(first, Expected());
  std::fill_n(pixels_.begin(), 5000, 0);
  ASSERT_OK(executor_.Run());
  EXPECT_EQ(Output(), Expected());
  EXPECT_NE(Output(), first);
}

TEST_F(Framework, CopiesNothing) {
  std::vector<int> copies;
  std::vector<const void*> first_inputs;
  const ScopedTrace trace([&](const TraceEvent& event) {
    copies.push_back(event.copies);
    first_inputs.push_back(event.inputs[0].tensor()->data());
  });
  ASSERT_OK(executor_.Run());
  EXPECT_THAT(copies, ElementsAre(0, 0, 0, 0, 0, 0));
  EXPECT_EQ(first_inputs[0], pixels_.data());
}

TEST_F(Framework, AllocatesNothingOnceItIsRunning) {
  const size_t planned = arena_.used();
  ASSERT_OK(executor_.Run());
  const int64_t before = HeapAllocations();
  bool ok = true;
  for (int i = 0; i < 3; ++i) ok &= executor_.Run().ok();
  EXPECT_EQ(HeapAllocations(), before);
  EXPECT_EQ(arena_.used(), planned);
  EXPECT_TRUE(ok);
}

TEST_F(Framework, UsesNoThreadButTheHosts) {
  ASSERT_OK(SetNumThreads(8));  // OpenMP's threads, once started, would stay to be counted.
  ASSERT_OK(executor_.Run());
  EXPECT_GT(workers_.tasks_run(), 6);
  EXPECT_EQ(ThreadsInProcess(), hosts_threads_);
  EXPECT_EQ(hosts_threads_, 3);
}

}  // namespace
}  // namespace tenon::test
