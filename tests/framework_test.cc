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

  // The same network by plain calls, on the same threads.
  std::vector<double> Expected() {
    const CallOptions on{.thread_pool = &workers_};
    const Tensor x = Must(Tensor::Borrow(pixels_.data(), image_.shape));
    const Tensor weight = Must(Tensor::Borrow(weights_.data(), filters_.shape));
    const Tensor edges =
        Must(Clamp(Must(Conv2d(x, weight, nullptr, {.padding = 1}, on)), 8, 640, on));
    const Tensor peaks = Must(MaxPool2d(Must(Add(edges, x, {}, on)), {.kernel_size = 2}, on));
    const Tensor shares = Must(Softmax(Must(Multiply(peaks, 0.01, on)), {}, on));
    return Values(Must(Histogram(shares, {.bins = 16}, on)));
  }

  std::vector<double> Output() const { return Values(executor_.output()); }

  static std::vector<float> Numbers(size_t count, size_t most) {
    std::vector<float> numbers(count);
    for (size_t i = 0; i < count; ++i) numbers[i] = static_cast<float>(i * i % most) - 3;
    return numbers;
  }

  std::vector<float> pixels_ = Numbers(kBytes / sizeof(float), 97);
  std::vector<float> weights_ = Numbers(size_t{16} * 16 * 9, 11);
  framework::Array image_{{4, 16, 128, 128}, DType::kFloat32, pixels_.data()};
  framework::Array filters_{{16, 16, 3, 3}, DType::kFloat32, weights_.data()};
  framework::Arena arena_{4 * kBytes};
  framework::Workers workers_{3};
  int64_t hosts_threads_ = ThreadsInProcess();
  Executor executor_ = Must(Executor::Plan({{"conv2d", {Value{0}, filters_}, {{"padding", 1}}},
                                            {"clamp", {Value{1}, 8, 640}},
                                            {"add", {Value{2}, Value{0}}},
                                            {"max_pool2d", {Value{3}}, {{"kernel_size", 2}}},
                                            {"multiply", {Value{4}, 0.01}},
                                            {"softmax", {Value{5}}},
                                            {"histogram", {Value{6}}, {{"bins", 16}}}},
                                           image_, arena_, workers_));
};

TEST_F(Framework, GivesWhatPlainCallsGiveInTwoBuffers) {
  EXPECT_LE(executor_.graph().memory_bytes(), 2 * kBytes + kAlignment);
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
  EXPECT_THAT(copies, ::testing::Each(0));
  EXPECT_EQ(first_inputs.at(0), pixels_.data());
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
