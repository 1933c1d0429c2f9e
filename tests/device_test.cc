// The core on a device that is not the host: opaque handles, queues and a current device.
#include <cstring>
#include <map>

#include "tenon/core/device_runtime.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

// Handles are small numbers, so a core that took one for an address would crash.
class FakeRuntime final : public DeviceRuntime, private Allocator {
 public:
  int DeviceCount() const override { return 2; }
  Allocator& allocator() override { return *this; }

  absl::Status Upload(const Queue& /*queue*/, const void* from, Buffer to, size_t bytes) override {
    std::memcpy(Address(to), from, bytes);
    return absl::OkStatus();
  }

  absl::Status Download(const Queue& /*queue*/, Buffer from, void* to, size_t bytes) override {
    std::memcpy(to, Address(from), bytes);
    return absl::OkStatus();
  }

  absl::Status Copy(const DeviceContext& /*ctx*/, const Tensor& from, Tensor* to) override {
    Tensor target = OnHost(*to);
    return DeviceContext().Copy(OnHost(from), &target);
  }

  absl::StatusOr<void*> CreateQueue(Device /*device*/) override { return &++queues; }
  void DestroyQueue(Device /*device*/, void* /*queue*/) noexcept override { --queues; }

  absl::Status RunOn(Device device, absl::FunctionRef<absl::Status()> work) override {
    const int callers = std::exchange(current, device.index());
    absl::Status status = work();
    current = callers;
    return status;
  }

  Tensor OnHost(const Tensor& tensor) {
    return Must(Tensor::Borrow({Address(tensor.buffer())}, {tensor.meta().shape, tensor.dtype()},
                               {tensor.strides()}));
  }

  std::map<void*, std::vector<std::byte>> memory;
  int queues = 0;
  int current = -1;

 private:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& /*queue*/) override {
    void* handle = std::bit_cast<void*>(++handles_);
    memory[handle].resize(bytes);
    return handle;
  }

  void Deallocate(void* handle, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {
    memory.erase(handle);
  }

  std::byte* Address(Buffer buffer) { return memory.at(buffer.handle).data() + buffer.byte_offset; }

  uintptr_t handles_ = 0;
};

FakeRuntime* fake = nullptr;

struct FakeContext {
  static constexpr std::string_view kDeviceKind = "fake";
  explicit FakeContext(const DeviceContext& ctx) : queue(ctx.queue().handle()) {}

  void* queue;
};

int ran_on = -1;
void* ran_in = nullptr;

template <typename T>
absl::Status FakeAdd(const FakeContext& ctx, const Tensor& x, const Tensor& y, Scalar alpha,
                     Tensor* out) {
  ran_on = fake->current;
  ran_in = ctx.queue;
  Tensor result = fake->OnHost(*out);
  return AddInto(fake->OnHost(x), fake->OnHost(y), &result, {alpha});
}

constexpr Backend<FakeContext> kFake{"fake", 1000};
TENON_REGISTER_KERNEL(add, kFake, kContiguous, FakeAdd, float);

class OtherDevice : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    auto runtime = std::make_unique<FakeRuntime>();
    fake = runtime.get();
    ASSERT_OK(RegisterDeviceRuntime("fake", std::move(runtime)));
  }

  void TearDown() override {
    EXPECT_EQ(fake->memory.size(), 0U);
    EXPECT_EQ(fake->queues, 0);
    EXPECT_EQ(fake->current, -1);
  }

  const Device first_ = Must(Device::Parse("fake"));
  const Device second_ = Must(Device::Parse("fake:1"));
};

TEST_F(OtherDevice, IsListedAndNamed) {
  EXPECT_THAT(Devices(), ElementsAre(Device(), first_, second_));
  EXPECT_TRUE(Fails(Device::Parse("fake:2").status(), absl::StatusCode::kNotFound,
                    {"cpu, fake:0, fake:1"}));
  EXPECT_TRUE(absl::IsAlreadyExists(RegisterDeviceRuntime("cpu", std::make_unique<FakeRuntime>())));
}

TEST_F(OtherDevice, TakesTensorsOfAnyStridesThereAndBack) {
  const Tensor there = Must(Must(Iota({6}).View({3}, {-2}, 5)).To(first_));
  const Tensor moved = Must(Must(there.View({2}, {2})).To(second_));
  EXPECT_EQ(moved.device(), second_);
  EXPECT_THAT(Values(Must(moved.To(Device()))), ElementsAre(5, 1));
}

TEST_F(OtherDevice, RunsAnOpWhereItsInputsAreOnTheNamedQueue) {
  const Tensor x = Must(Iota({6}, DType::kInt32).To(second_));
  const Queue queue = Must(Queue::Create(second_));
  const Tensor sum = Must(Add(Must(x.View({3}, {2}, 1)), 0.5, {}, {.queue = &queue}));
  EXPECT_EQ(sum.device(), second_);
  EXPECT_EQ(ran_on, 1);
  EXPECT_EQ(ran_in, queue.handle());
  EXPECT_THAT(Values(sum), ElementsAre(1.5, 3.5, 5.5));
}

TEST_F(OtherDevice, RefusesToMixDevices) {
  const Tensor x = Must(Iota({2}).To(first_));
  Tensor elsewhere = Must(x.To(second_));
  const Queue queue = Queue::Current(second_);
  EXPECT_TRUE(Refused(Add(x, elsewhere).status(), "x is on fake:0 and y is on fake:1"));
  EXPECT_TRUE(Refused(AddInto(x, x, &elsewhere), "out is on fake:1, but the inputs are on fake:0"));
  EXPECT_TRUE(Refused(Add(x, x, {}, {.queue = &queue}).status(), "the queue is on fake:1"));
}

TEST_F(OtherDevice, CopyCrossesDevicesWithNoKernel) {
  Tensor there = Must(Tensor::Empty({{3}, DType::kFloat32, kContiguous, first_}));
  Tensor further = Must(Must(Iota({6}).To(second_)).View({3}, {-2}, 5));
  Tensor back = Iota({3});
  const Queue queue = Must(Queue::Create(first_));
  ASSERT_OK(CopyInto(Must(Iota({9}).View({3}, {3})), &there, {.queue = &queue}));
  ASSERT_OK(CopyInto(there, &further));
  ASSERT_OK(CopyInto(further, &back));
  EXPECT_THAT(Values(back), ElementsAre(0, 3, 6));
  EXPECT_TRUE(Refused(CopyInto(Iota({3}, DType::kInt8), &there), "out is float32[3]"));
  EXPECT_TRUE(Refused(CopyInto(back, &further, {.queue = &queue}), "the queue is on fake:0"));
  EXPECT_TRUE(Refused(CastInto(back, &there, DType::kFloat32), "out is on fake:0"));
}

TEST_F(OtherDevice, NeverFallsBackToTheHost) {
  EXPECT_TRUE(Fails(Histogram(Must(Iota({2}).To(first_))).status(),
                    absl::StatusCode::kUnimplemented, {"it does not run on fake:0"}));
}

}  // namespace
}  // namespace tenon::test
