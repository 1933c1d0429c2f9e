// A plug-in built from the first version of the C interface keeps working.
#include "tenon/core/dlpack.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

class FrozenV1 : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(LoadPlugin("tests/plugin/frozen_v1.so"));
    device_ = Must(Device::Parse("frozen:1"));
  }

  Tensor OnDevice(IntSpan shape, DType dtype) const { return Must(Iota(shape, dtype).To(device_)); }

  Device device_;
};

TEST_F(FrozenV1, GetsEveryKindOfArgument) {
  {
    const Queue queue = Must(Queue::Create(device_));
    EXPECT_TRUE(Refused(queue.Synchronize(), "a recorded error"));
    EXPECT_OK(queue.Synchronize());
    EXPECT_OK(internal::RuntimeOf(device_).Order(queue, Queue::Current(device_)));
  }
  const Tensor x = Must(OnDevice({4, 6}, DType::kInt16).View({2, 3}, {12, 2}));
  const Tensor report = Must(Call("frozen_echo", {x, UINT64_MAX}, {{"c", -5}}))[0];
  EXPECT_EQ(Values(Must(report.To(Device()))),
            (std::vector<double>{2,   2,     2,  3,   12,   6,  // x
                                 3,   1,                        // y
                                 1,   2,     -5, 0.5, -1e3,     // a to e
                                 1,   300.5, 9,  2,   8,        // f, h and i
                                 127, 1000,  1,  1,   2,    1}));
  EXPECT_EQ(Must(PreparedCall::Create("frozen_echo", {x, 0}, {{"c", 0}})).scratch_bytes(), 70);
  EXPECT_EQ(Must(FindOp("frozen_echo"))->doc(), "Says what it was given.");
  EXPECT_THAT(Must(Explain("frozen_echo", {x.meta(), 0}, {{"c", 0}})),
              HasSubstr("(frozen, any, int8) from frozen.c:42"));
  EXPECT_EQ(Must(ToDLDevice(device_)).device_type, kDLExtDev);
}

TEST_F(FrozenV1, GetsEachGeometry) {
  const auto reason = [](OpName op, absl::Span<const Operand> inputs,
                         absl::Span<const NamedAttribute> attributes = {}) {
    return std::string(Call(op, inputs, attributes).status().message());
  };
  EXPECT_THAT(reason("avg_pool1d", {OnDevice({2, 3, 20}, DType::kFloat32)},
                     {{"kernel_size", 4},
                      {"stride", 5},
                      {"dilation", 2},
                      {"padding", {1, 2}},
                      {"divisor_override", 9}}),
              HasSubstr("declined: 1 2 3; 20 4 4 5 2 1 2 0; 1 9;"));
  const Tensor integers = OnDevice({3}, DType::kInt32);
  EXPECT_THAT(reason("less", {integers, INT64_MAX}), HasSubstr("declined: constant 1 1;"));
  EXPECT_THAT(reason("histogram_by_edges", {integers, OnDevice({3}, DType::kInt64)}),
              HasSubstr("declined: compared as 4;"));
  EXPECT_THAT(reason("histogram", {integers}, {{"bins", 4}}),
              HasSubstr("declined: bins 1 4 -3 5 2 0 0 -1 8;"));
}

TEST_F(FrozenV1, TensorsOverlapOnlyOnOneHandle) {
  const auto on = [&](uintptr_t handle, DType dtype) {
    return Must(
        Tensor::Borrow({std::bit_cast<void*>(handle)}, {{1, 100}, dtype, kContiguous, device_}));
  };
  const auto pool_into = [&](uintptr_t handle) {
    Tensor values = on(16, DType::kFloat32);
    Tensor indices = on(handle, DType::kInt64);
    return CallInto("max_pool1d_with_indices", {on(8, DType::kFloat32)}, {&values, &indices},
                    {{"kernel_size", 1}});
  };
  EXPECT_TRUE(Refused(pool_into(16), "share memory"));
  EXPECT_TRUE(Fails(pool_into(24), absl::StatusCode::kUnimplemented, {"no kernel takes"}));
}

TEST_F(FrozenV1, CopiesOnTheDeviceOrElseThroughTheHost) {
  for (const DType dtype : {DType::kFloat64, DType::kInt16}) {
    const Tensor x = OnDevice({6}, dtype);
    Tensor odd_places = Must(x.View({3}, {2}, 1));
    const Tensor reversed = Must(OnDevice({3}, DType::kFloat64).View({3}, {-1}, 2));
    ASSERT_OK(DeviceContext(device_).Copy(reversed, &odd_places));
    EXPECT_THAT(Values(Must(x.To(Device()))), ElementsAre(0, 2, 2, 1, 4, 0));
  }
}

}  // namespace
}  // namespace tenon::test
