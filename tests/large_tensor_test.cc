// Counts past 2^32 and offsets past 2^31. Needs about 5 GB.
#include <cstring>

#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

TEST(LargeTensor, CountsMoreThan2To32ValuesInOneBin) {
  ASSERT_OK(SetNumThreads(1));
  constexpr int64_t kRows = (int64_t{1} << 22) + 1;
  for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
    const Tensor x = Must(Must(Multiply(Iota({1024}, dtype), 0)).View({kRows, 1024}, {0, 1}));
    EXPECT_THAT(Values(Must(Histogram(x, {.bins = 2, .min = 0, .max = 2}))),
                ElementsAre(kRows * 1024, 0));
  }
}

TEST(LargeTensor, PoolsAndAddsPastOffset2To31) {
  constexpr int64_t kSide = 46400;
  Tensor x = Must(Tensor::Empty({{1, kSide, kSide}, DType::kUInt8}));
  std::memset(x.mutable_data(), 1, x.numel());
  x.mutable_data<uint8_t>()[x.numel() - 1] = 9;
  ASSERT_OK(AddInto(x, 1, &x));
  const Tensor pooled = Must(MaxPool2d(x, {.kernel_size = 3, .stride = 1, .padding = 1}));
  EXPECT_EQ(pooled.data<uint8_t>()[pooled.numel() - 1], 10);
  EXPECT_THAT(Values(Must(Histogram(pooled, {.bins = 2}))), ElementsAre(kSide * kSide - 4, 4));
}

}  // namespace
}  // namespace tenon::test
