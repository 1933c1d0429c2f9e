#include "tenon/core/views.h"

#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

constexpr std::nullopt_t kOpen = std::nullopt;

TEST(Reshape, SharesMemoryWhereStridesAllow) {
  const Tensor x = Iota({2, 3, 4});
  EXPECT_THAT(Must(Reshape(x, {4, -1})).shape(), ElementsAre(4, 6));
  const Tensor gaps = Must(Slice(x, 1, 0, 2));
  const Tensor view = Must(Reshape(gaps, {2, 1, 4, 2}));
  EXPECT_EQ(view.data(), x.data());
  EXPECT_EQ(Values(view), Values(gaps));
}

TEST(Reshape, CopiesWhereStridesForbid) {
  const Tensor x = Iota({2, 3});
  const Tensor flat = Must(Reshape(Must(Permute(x, {1, 0})), {-1}));
  EXPECT_NE(flat.data(), x.data());
  EXPECT_THAT(Values(flat), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST(Reshape, TakesEmptyTensorsAndRankZero) {
  EXPECT_THAT(Must(Reshape(Iota({0, 3}), {5, -1})).shape(), ElementsAre(5, 0));
  EXPECT_EQ(Must(Reshape(Iota({1, 1}), {})).rank(), 0);
}

TEST(Reshape, RefusesAShapeThatDoesNotFit) {
  const Tensor x = Iota({2, 3});
  EXPECT_TRUE(Refused(Reshape(x, {4, -1}).status(), "reshape: the 6 elements of float32[2, 3]"));
  EXPECT_TRUE(Refused(Reshape(x, {7}).status(), "do not fit the shape [7]"));
  EXPECT_TRUE(Refused(Reshape(x, {-1, -1}).status(), "only one size may be -1"));
  EXPECT_TRUE(Refused(Reshape(x, {-2, -3}).status(), "must not be negative"));
  EXPECT_TRUE(Refused(Reshape(x, {INT64_MAX, 6}).status(), "too large"));
  EXPECT_TRUE(Refused(Reshape(Iota({0}), {0, -1}).status(), "could be any size"));
  EXPECT_TRUE(Refused(Reshape(Tensor(), {1}).status(), "undefined"));
}

TEST(Permute, ReordersAxes) {
  const Tensor pixels = Iota({2, 4, 5, 3});
  const Tensor images = Must(Permute(pixels, {0, -1, 1, 2}));
  EXPECT_THAT(images.shape(), ElementsAre(2, 3, 4, 5));
  EXPECT_EQ(images.layout(), kChannelsLast);
  EXPECT_TRUE(Refused(Permute(pixels, {0, 1, 2, -2}).status(), "each axis"));
  EXPECT_TRUE(Refused(Permute(pixels, {0, 1}).status(), "each axis"));
  EXPECT_TRUE(
      Refused(Permute(pixels, {0, 1, 2, 4}).status(), "axis is 4, but must be from -4 to 3"));
}

TEST(Slice, FollowsPython) {
  const Tensor x = Iota({5});
  EXPECT_THAT(Values(Must(Slice(x, 0, 1, kOpen, 2))), ElementsAre(1, 3));
  EXPECT_THAT(Values(Must(Slice(x, -1, -2, 99))), ElementsAre(3, 4));
  EXPECT_THAT(Values(Must(Slice(x, 0, kOpen, kOpen, -2))), ElementsAre(4, 2, 0));
  EXPECT_THAT(Values(Must(Slice(x, 0, INT64_MAX, INT64_MIN, INT64_MIN))), ElementsAre(4));
  EXPECT_THAT(Values(Must(Slice(x, 0, INT64_MIN, INT64_MAX, INT64_MAX))), ElementsAre(0));
  EXPECT_THAT(Must(Slice(x, 0, 3, 3)).shape(), ElementsAre(0));
  EXPECT_THAT(Must(Slice(Iota({0, 4}), 1, 2, kOpen)).shape(), ElementsAre(0, 2));
  EXPECT_TRUE(Refused(Slice(x, 0, 0, 1, 0).status(), "slice: the step must not be 0"));
  EXPECT_TRUE(Refused(Slice(x, 1, 0, 1).status(), "axis is 1, but must be from -1 to 0"));
}

TEST(Expand, RepeatsAxesOfOneElement) {
  const Tensor column = Iota({2, 1});
  Tensor wide = Must(Expand(column, {1, -1, 3}));
  EXPECT_THAT(Values(wide), ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_TRUE(Refused(CopyInto(Iota({1, 2, 3}), &wide), "overlaps itself"));
  EXPECT_TRUE(Refused(Expand(column, {3, 3}).status(), "does not broadcast to [3, 3]"));
  EXPECT_TRUE(Refused(Expand(column, {2}).status(), "does not broadcast"));
  EXPECT_TRUE(Refused(Expand(column, {-1, 2, 1}).status(), "must be known"));
}

TEST(Views, StayReadOnly) {
  const std::array<float, 4> values{};
  const Tensor x = Must(Tensor::Borrow(values.data(), {4}));
  EXPECT_TRUE(Must(Reshape(Must(Slice(x, 0, 1, 3)), {2, 1})).read_only());
}

TEST(Views, WorkOnADevice) {
  ASSERT_OK(LoadPlugin("examples/plugins/toy_device.so"));
  const Tensor x = Must(Iota({2, 3}).To(Must(Device::Parse("toy"))));
  const Tensor reversed = Must(Slice(x, 1, kOpen, 0, -1));
  const Tensor flat = Must(Reshape(Must(Permute(reversed, {1, 0})), {4}));
  EXPECT_EQ(flat.device(), x.device());
  EXPECT_THAT(Values(Must(flat.To(Device()))), ElementsAre(2, 5, 1, 4));
}

}  // namespace
}  // namespace tenon::test
