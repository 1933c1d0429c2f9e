// Devices, queues, recorded errors and graph capture, on the emulator.
#include <set>

#include "tenon/core/internal/device_kinds.h"
#include "tenon/kernels/gpu/internal/driver.h"
#include "tenon/tests/gpu/emulator/emulator.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

using emulator::ActivityOf;
using internal::gpu::StreamOf;

int CurrentDevice() {
  int device = -1;
  EXPECT_EQ(cudaGetDevice(&device), cudaSuccess);
  return device;
}

class Gpu : public ::testing::Test {
 protected:
  template <typename T>
  Tensor On(IntSpan shape, const std::vector<T>& values) const {
    return Must(Must(Tensor::FromValues<T>(shape, values)).To(first_));
  }

  // What `work` puts on queue_. Null if it did what a capture does not allow.
  cudaGraph_t Capture(const std::function<void()>& work) const {
    EXPECT_EQ(cudaStreamBeginCapture(StreamOf(queue_), cudaStreamCaptureModeGlobal), cudaSuccess);
    work();
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(StreamOf(queue_), &graph), cudaSuccess);
    return graph;
  }

  absl::Status Replay(cudaGraph_t graph) const {
    EXPECT_EQ(cudaGraphLaunch(graph, StreamOf(queue_)), cudaSuccess);
    return queue_.Synchronize();
  }

  void TearDown() override {
    EXPECT_EQ(ActivityOf(0).pool_blocks, 0);
    EXPECT_EQ(ActivityOf(1).pool_blocks, 0);
    EXPECT_EQ(CurrentDevice(), 0);
  }

  const Device first_ = Must(Device::Parse("gpu"));
  const Device second_ = Must(Device::Parse("gpu:1"));
  const Queue queue_ = Must(Queue::Create(first_));
  const CallOptions on_queue_{.queue = &queue_};
};

TEST_F(Gpu, HasAKeyForEveryOpAndDTypeOfAnyBackend) {
  std::set<std::pair<std::string_view, DType>> all;
  std::set<std::pair<std::string_view, DType>> own;
  for (const KernelInfo& kernel : Kernels()) {
    all.emplace(kernel.op, kernel.key.dtype);
    if (kernel.key.backend == "gpu") own.emplace(kernel.op, kernel.key.dtype);
  }
  EXPECT_EQ(own, all);
  EXPECT_OK(RegistrationStatus());
}

TEST_F(Gpu, RunsAnOpWhereItsInputIsAndLeavesTheCurrentDevice) {
  for (const auto& [device, current] : {std::pair(second_, 0), std::pair(first_, 1)}) {
    ASSERT_EQ(cudaSetDevice(current), cudaSuccess);
    const int64_t there = ActivityOf(device.index()).launches;
    const int64_t here = ActivityOf(current).launches;
    const Tensor sum = Must(Add(Must(Iota({3}).To(device)), 1));
    EXPECT_EQ(CurrentDevice(), current);
    EXPECT_EQ(sum.device(), device);
    EXPECT_EQ(ActivityOf(device.index()).launches, there + 1);
    EXPECT_EQ(ActivityOf(current).launches, here);
    EXPECT_THAT(Values(sum), ElementsAre(1, 2, 3));
    EXPECT_EQ(CurrentDevice(), current);
  }
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
}

TEST_F(Gpu, ReportsAFailedAllocationAndCarriesOn) {
  const Tensor column = Must(Iota({1 << 15, 1}).To(second_));
  const Tensor row = Must(column.View({1 << 15}, {1}));
  EXPECT_TRUE(Fails(Add(column, row).status(), absl::StatusCode::kResourceExhausted,
                    {"add: could not allocate 4294967296 bytes on gpu:1", "out of memory"}));
  EXPECT_EQ(Values(Must(Add(row, row)))[5], 10);
}

TEST_F(Gpu, CopiesBetweenDevices) {
  const Tensor from = Must(Must(Iota({6}).To(first_)).View({3}, {-2}, 5));
  const Tensor whole = Must(Iota({6}).To(second_));
  Tensor to = Must(whole.View({3}, {2}));
  ASSERT_OK(CopyInto(from, &to));
  EXPECT_THAT(Values(whole), ElementsAre(5, 1, 3, 3, 1, 5));
}

TEST_F(Gpu, ReturnsBadDataOnceFromItsOwnQueue) {
  const Tensor x = On<int32_t>({3}, {1, 0, 2});
  EXPECT_OK(Remainder(x, x, on_queue_).status());
  EXPECT_OK(FloorDivide(x, x, on_queue_).status());
  EXPECT_OK(Queue::Current(first_).Synchronize());
  EXPECT_EQ(queue_.Synchronize(),
            InvalidArgument("remainder: y holds a 0, but an integer divisor must not be zero"));
  EXPECT_OK(queue_.Synchronize());
}

TEST_F(Gpu, ReturnsBadDataFromTheNextCopyToTheHost) {
  const Tensor x = On<float>({1, 4}, {1, 2, 4, 3});
  const Tensor grad = On<float>({1, 2}, {1, 1});
  const Tensor indices = On<int64_t>({1, 2}, {1, 4});
  const Tensor grad_x = Must(AdaptiveMaxPool1dBackward(grad, x, &indices));
  EXPECT_TRUE(Refused(grad_x.To({}).status(), "adaptive_max_pool1d_backward: indices holds 4"));
  EXPECT_THAT(Values(grad_x), ElementsAre(0, 1, 0, 0));

  // The default stream has two handles.
  EXPECT_OK(HistogramByEdges(x, Must(x.View({4}, {1}))).status());
  EXPECT_TRUE(Refused(Queue(first_, cudaStreamLegacy).Synchronize(),
                      "histogram_by_edges: edges[2] and edges[3] are out of order"));
}

TEST_F(Gpu, OrdersOneQueueAfterAnother) {
  const Queue next = Must(Queue::Create(first_));
  const Tensor doubled = Must(Multiply(On<float>({2}, {1, 2}), 2, on_queue_));
  const int64_t waits = ActivityOf(0).waits;
  ASSERT_OK(internal::RuntimeOf(first_).Order(queue_, next));
  EXPECT_EQ(ActivityOf(0).waits, waits);
  EXPECT_THAT(Values(Must(doubled.To({}, {.queue = &next}))), ElementsAre(2, 4));
}

// The queue has run nothing before, so whatever it needs is made during the capture.
TEST_F(Gpu, CapturesCallsInAGraph) {
  Tensor x = On<float>({1, 4}, {0, 0, 0, 0});
  Tensor divisors = On<int32_t>({2}, {0, 1});
  Tensor grad_x = Must(x.Clone());
  Tensor counts = On<int64_t>({2}, {0, 0});
  cudaGraph_t graph = Capture([&] {
    const auto [values, indices] = Must(MaxPool1dWithIndices(x, {.kernel_size = 2}, on_queue_));
    EXPECT_OK(MaxPool1dBackwardInto(values, x, &indices, &grad_x, {.kernel_size = 2}, on_queue_));
    EXPECT_OK(HistogramInto(grad_x, &counts, {.bins = 2}, on_queue_));
    EXPECT_OK(FloorDivideInto(counts, divisors, &counts, on_queue_));
  });
  ASSERT_NE(graph, nullptr);
  EXPECT_TRUE(Refused(Replay(graph), "floor_divide: y holds a 0"));

  ASSERT_OK(CopyInto(On<float>({1, 4}, {1, 2, 9, 3}), &x));
  ASSERT_OK(CopyInto(On<int32_t>({2}, {1, -1}), &divisors));
  EXPECT_OK(Replay(graph));
  EXPECT_THAT(Values(grad_x), ElementsAre(0, 2, 9, 0));
  EXPECT_THAT(Values(counts), ElementsAre(3, -1));
  cudaGraphDestroy(graph);
}

TEST_F(Gpu, RefusesToWaitDuringACaptureWithoutSpoilingIt) {
  const Tensor x = On<int32_t>({2}, {1, 2});
  cudaGraphDestroy(Capture([&] {
    EXPECT_TRUE(Refused(Bincount(x, {}, on_queue_).status(), "being captured in a CUDA graph"));
    EXPECT_TRUE(Refused(x.To({}, on_queue_).status(), "a copy to the host must wait"));
    EXPECT_TRUE(Refused(queue_.Synchronize(), "synchronising it must wait"));
  }));
}

TEST_F(Gpu, FreesOlderMemoryOnlyAfterACapture) {
  std::vector older{On<float>({1}, {1})};
  older.push_back(Must(older[0].Clone(kContiguous, on_queue_)));
  cudaGraphDestroy(Capture([&] { older.clear(); }));
  EXPECT_EQ(ActivityOf(0).pool_blocks, 2);
  EXPECT_OK(On<float>({1}, {1}).Clone(kContiguous, on_queue_).status());
}

TEST_F(Gpu, PreparedCallsNeitherAllocateNorWait) {
  struct Refusing final : Allocator {
    absl::StatusOr<void*> Allocate(size_t /*bytes*/, const Queue& /*queue*/) override {
      return absl::ResourceExhaustedError("asked to allocate");
    }
    void Deallocate(void* /*handle*/, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {}
  } refusing;
  const Tensor x = Must(Iota({1, 2, 20, 20}).To(first_));
  const Tensor edges = On<int8_t>({3}, {0, 5, 9});
  const auto run = [&](const char* op, const std::vector<const Tensor*>& tensors,
                       const std::vector<NamedAttribute>& attributes) {
    SCOPED_TRACE(op);
    std::vector<Operand> inputs;
    inputs.reserve(tensors.size());
    for (const Tensor* tensor : tensors) inputs.emplace_back(*tensor);
    const auto call = Must(PreparedCall::Create(op, inputs, attributes, {.allocator = &refusing}));
    const auto bytes = static_cast<int64_t>(call.scratch_bytes());
    const Tensor scratch = Must(Tensor::Empty({{bytes}, DType::kUInt8, kContiguous, first_}));
    Tensor out = Must(Tensor::Empty(call.outputs()[0]));
    EXPECT_OK(call.Run(tensors, {&out}, {scratch.buffer(), call.scratch_bytes()}));
    const int64_t waits = ActivityOf(0).waits;
    EXPECT_OK(call.Run(tensors, {&out}, {scratch.buffer(), call.scratch_bytes()}));
    EXPECT_EQ(ActivityOf(0).waits, waits);
  };
  run("histogram", {&x}, {{"batch_dims", 2}, {"density", true}});
  run("histogram_edges", {&x}, {});
  run("histogram_by_edges", {&x, &edges}, {});
  run("max_pool2d", {&x}, {{"kernel_size", 13}, {"stride", 1}, {"padding", 6}});
  run("max_pool2d_backward", {&x, &x}, {{"kernel_size", 3}, {"stride", 1}, {"padding", 1}});
  EXPECT_OK(Queue::Current(first_).Synchronize());
}

}  // namespace
}  // namespace tenon::test
