#include <bit>
#include <cmath>
#include <set>

#include "tenon/core/dlpack.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

template <typename Half>
void ExpectRoundsToNearestEven(uint16_t infinity) {
  const auto value = [](int bits) -> double {
    return std::bit_cast<Half>(static_cast<uint16_t>(bits));
  };
  const auto narrow = [](double x) -> int { return std::bit_cast<uint16_t>(Half(x)); };
  for (int bits = 0; bits + 1 < infinity; ++bits) {
    const double middle = (value(bits) + value(bits + 1)) / 2;
    ASSERT_EQ(narrow(-value(bits)), bits | 0x8000);
    ASSERT_EQ(narrow(middle), bits + bits % 2);
    // These two round to the middle as floats, so going through float would get one wrong.
    ASSERT_EQ(narrow(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(narrow(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_EQ(narrow(1e300), infinity);
  EXPECT_EQ(value(infinity), INFINITY);
  EXPECT_TRUE(std::isnan(float{Half(std::bit_cast<float>(0x7F800001U))}));
}

TEST(Half, RoundsOnceToNearestEven) {
  ExpectRoundsToNearestEven<Float16>(0x7C00);
  ExpectRoundsToNearestEven<BFloat16>(0x7F80);
}

TEST(Convert, SaturatesFloatsAndWrapsIntegers) {
  EXPECT_EQ(Convert<int64_t>(1e30), INT64_MAX);
  EXPECT_EQ(Convert<uint8_t>(-3.5F), 0);
  EXPECT_EQ(Convert<int32_t>(-3.9), -3);
  EXPECT_EQ(Convert<int32_t>(NAN), 0);
  EXPECT_EQ(Convert<uint8_t>(300), 44);
}

TEST(Scalar, ComparesByTrueValue) {
  EXPECT_GT(Scalar((int64_t{1} << 53) + 1), Scalar(0x1p53));
  EXPECT_LT(Scalar(UINT64_MAX), Scalar(0x1p64));
  EXPECT_LT(Scalar(-1), Scalar(UINT64_MAX));
  EXPECT_LT(Scalar::HugeInteger(-0x1p63), Scalar(INT64_MIN));
  EXPECT_EQ(Scalar(2), Scalar(2.0));
  EXPECT_FALSE(Scalar(2049).IsExactIn(DType::kFloat16));
  EXPECT_FALSE(Scalar(256).IsExactIn(DType::kUInt8));
}

TEST(Tensor, ReadsItsLayoutFromItsStrides) {
  const Tensor base = Iota({48});
  EXPECT_EQ(Must(base.View({2, 3, 4}, {12, 4, 1})).layout(), kContiguous);
  EXPECT_EQ(Must(base.View({2, 3, 4}, {12, 1, 3})).layout(), kChannelsLast);
  EXPECT_EQ(Must(base.View({2, 3, 4}, {24, 8, 2})).layout(), Layout::kStrided);
  EXPECT_EQ(Must(base.View({2, 1, 4}, {4, INT64_MIN, 1})).layout(), kContiguous);
  EXPECT_EQ(Iota({2, 3, 1, 1}, DType::kInt8, kChannelsLast).layout(), kContiguous);
}

TEST(Tensor, ViewsTakeNegativeAndZeroStridesWithinTheirBase) {
  const Tensor base = Iota({4});
  EXPECT_THAT(Values(Must(base.View({2, 3}, {0, -1}, 3))), ElementsAre(3, 2, 1, 3, 2, 1));
  EXPECT_TRUE(Refused(base.View({3}, {2}).status(), "reaches outside"));
  EXPECT_TRUE(Refused(base.View({2}, {-1}).status(), "reaches outside"));
  EXPECT_TRUE(Refused(base.View({1}, {1}, INT64_MAX).status(), "reaches outside"));
}

TEST(Tensor, RefusesWhatCannotExist) {
  float value = 0;
  EXPECT_TRUE(Refused(Tensor::Empty({{2, -1}}).status(), "every size must be known"));
  EXPECT_TRUE(Refused(Tensor::Empty({{0, INT64_MAX, 2}}).status(), "too large"));
  EXPECT_TRUE(Refused(Tensor::Empty({Dims(17, 1)}).status(), "the rank is 17"));
  EXPECT_TRUE(Refused(Tensor::Empty({{1}, static_cast<DType>(99)}).status(), "names no dtype"));
  EXPECT_TRUE(Refused(Tensor::Borrow<float>(nullptr, {1}).status(), "null"));
  EXPECT_TRUE(Refused(Tensor::Borrow(&value, {2, 2}, {1}).status(), "the strides are [1]"));
  EXPECT_TRUE(Refused(Tensor::Borrow(&value, {3}, {INT64_MAX}).status(), "2^62"));
  EXPECT_TRUE(Refused(Tensor::FromValues<float>({3}, {1, 2}).status(), "2 values"));
  EXPECT_TRUE(Refused(Add(Tensor(), 1).status(), "add: x is an undefined tensor"));
}

TEST(Tensor, GivesDataOnlyAsItsOwnTypeAndNeverWritesConstMemory) {
  const float value = 1;
  Tensor view = Must(Tensor::Borrow(&value, {}));
  EXPECT_EQ(view.data<float>(), &value);
  EXPECT_EQ(view.data<int32_t>(), nullptr);
  EXPECT_EQ(view.mutable_data<float>(), nullptr);
  EXPECT_TRUE(Refused(AddInto(view, 1, &view), "read-only"));
}

TEST(Tensor, FindsExactlyTheViewsThatOverlapThemselves) {
  const Tensor base = Iota({200});
  for (int code = 0; code < 15 * 15 * 15; ++code) {
    const Tensor view =
        Must(base.View({2, 3, 4}, {code % 15 - 7, code / 15 % 15 - 7, code / 225 - 7}, 100));
    const std::vector<double> values = Values(view);
    ASSERT_EQ(internal::OverlapsItself(view),
              std::set(values.begin(), values.end()).size() < values.size())
        << ToString(view.strides());
  }
}

TEST(DLPack, SharesMemoryAndReleasesItOnce) {
  auto memory = std::make_shared<std::array<float, 2>>();
  const std::weak_ptr<void> alive = memory;
  DLManagedTensorVersioned* exported = Must(ToDLPack(
      Must(Tensor::Borrow({memory->data()}, {{2}}, {.read_only = true, .owner = memory}))));
  const void* address = memory->data();
  memory.reset();
  {
    const Tensor imported = Must(FromDLPack(exported));
    EXPECT_EQ(imported.data(), address);
    EXPECT_TRUE(imported.read_only());
    EXPECT_FALSE(alive.expired());
  }
  EXPECT_TRUE(alive.expired());
}

TEST(DLPack, RunsTheDeleterOfWhatItRefuses) {
  int deletions = 0;
  DLManagedTensorVersioned future{};
  future.version = {2, 0};
  future.manager_ctx = &deletions;
  future.deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); };
  EXPECT_TRUE(Refused(FromDLPack(&future).status(), "major version is 2"));
  EXPECT_EQ(deletions, 1);
}

}  // namespace
}  // namespace tenon::test
