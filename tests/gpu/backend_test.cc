// What only the emulator can count: launches, waits, contexts and blocks, on two devices.
#include <set>

#include "tenon/tests/gpu/emulator/emulator.h"
#include "tenon/tests/gpu/fixture.h"

namespace tenon::test {
namespace {

using emulator::ActivityOf;

int CurrentDevice() {
  int device = -1;
  EXPECT_CUDA(cudaGetDevice(&device));
  return device;
}

class Gpu : public GpuTest {
 protected:
  Tensor Megabytes(int64_t count, const CallOptions& options) const {
    return Must(Tensor::Empty({{count << 20}, DType::kUInt8, kContiguous, first_}, options));
  }

  void SetUp() override { ASSERT_OK(gpu::TrimMemory(first_)); }

  void TearDown() override {
    EXPECT_EQ(ActivityOf(0).pool_blocks, 0);
    EXPECT_EQ(ActivityOf(1).pool_blocks, 0);
    EXPECT_EQ(CurrentDevice(), 0);
  }

  const Device second_ = Must(Device::Parse("gpu:1"));
};

TEST_F(Gpu, HasAKeyForEveryPrimitiveAndDTypeOfAnyBackend) {
  std::set<std::pair<std::string_view, DType>> all;
  std::set<std::pair<std::string_view, DType>> own;
  for (const KernelInfo& kernel : Kernels()) {
    if (Must(FindOp(kernel.op))->is_composite()) continue;  // It runs wherever its parts do.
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

TEST_F(Gpu, MakesNoContextOnADeviceThatItDoesNotUse) {
  const int64_t bindings = ActivityOf(0).bindings;
  std::thread([&] {
    const Queue queue = Must(Queue::Create(second_));
    const Tensor sum = Must(Add(Must(Iota({2}).To(second_)), 1, {}, {.queue = &queue}));
    EXPECT_THAT(ValuesOn(queue, sum), ElementsAre(1, 2));
    EXPECT_EQ(CurrentDevice(), 0);
  }).join();
  EXPECT_EQ(ActivityOf(0).bindings, bindings);
}

TEST_F(Gpu, OrdersQueuesWithoutWaiting) {
  const HostStream side(first_);
  const int64_t waits = ActivityOf(0).waits;
  for (const Queue& first : {default_, queue_, side.queue()}) {
    for (const Queue& next : {default_, queue_, side.queue()}) EXPECT_OK(Order(first, next));
  }
  EXPECT_EQ(ActivityOf(0).waits, waits);
}

TEST_F(Gpu, FreesAHostStreamsMemoryWhenACallNextNamesThatStream) {
  const HostStream side(first_);
  const HostStream other(first_);
  const int64_t waits = ActivityOf(0).waits;
  for (int call = 0; call < 3; ++call) Megabytes(1, side.options());
  Megabytes(1, other.options());
  EXPECT_EQ(ActivityOf(0).pool_blocks, 2);
  EXPECT_EQ(ActivityOf(0).waits, waits);
  EXPECT_OK(side.queue().Synchronize());
  EXPECT_OK(other.queue().Synchronize());
}

TEST_F(Gpu, HoldsABoundedAmountForStreamsThatNeverComeBack) {
  for (int request = 0; request < 6; ++request) {
    Megabytes(24, HostStream(first_).options());
    EXPECT_LE(ActivityOf(0).pool_blocks, 3);
  }
  EXPECT_OK(gpu::TrimMemory(first_));
}

TEST_F(Gpu, FreesWhatItHoldsBeforeItRunsOutOfMemory) {
  constexpr int64_t kOthers = emulator::kMemoryBytes - (3 << 20);
  emulator::Occupy(0, kOthers);
  Megabytes(2, HostStream(first_).options());
  EXPECT_OK(Tensor::Empty({{2 << 20}, DType::kUInt8, kContiguous, first_}).status());
  emulator::Occupy(0, -kOthers);
}

TEST_F(Gpu, ScattersStrayIndicesInLinearTime) {
  const auto work = [&](int64_t size) {
    const Tensor x = Must(Tensor::Empty({{1, size}, DType::kFloat32, kContiguous, first_}));
    const Tensor grad = Must(Iota({1, size / 256}).To(first_));
    const Tensor indices = Must(Iota({1, size / 256}, DType::kInt64).To(first_));
    const int64_t before = emulator::BallotCount();
    EXPECT_EQ(Values(Must(AdaptiveMaxPool1dBackward(grad, x, &indices)))[5], 5);
    return emulator::BallotCount() - before;
  };
  const int64_t small = work(1 << 14);
  EXPECT_GT(small, 0);
  EXPECT_LE(work(1 << 16), 4 * small);
}

TEST_F(Gpu, FreesOlderMemoryOnlyAfterACapture) {
  std::vector older{On<float>({1}, {1})};
  older.push_back(Must(older[0].Clone(kContiguous, on_queue_)));
  const CapturedGraph graph(queue_, [&] { older.clear(); });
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
