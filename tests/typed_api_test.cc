// Each typed function reaches its own op, with its arguments in their places.
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

std::vector<double> Of(const absl::StatusOr<Tensor>& result) { return Values(Must(result)); }

TEST(TypedApi, Arithmetic) {
  const Tensor x = Iota({3});
  EXPECT_THAT(Of(Add(x, x, {.alpha = 2})), ElementsAre(0, 3, 6));
  EXPECT_THAT(Of(Subtract(1, x)), ElementsAre(1, 0, -1));
  EXPECT_THAT(Of(Multiply(x, x)), ElementsAre(0, 1, 4));
  EXPECT_THAT(Of(Divide(x, 2)), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(Of(FloorDivide(x, -2)), ElementsAre(0, -1, -1));
  EXPECT_THAT(Of(TruncDivide(x, -2)), ElementsAre(0, 0, -1));
  EXPECT_THAT(Of(Remainder(x, -2)), ElementsAre(0, -1, 0));
  EXPECT_THAT(Of(Fmod(x, -2)), ElementsAre(0, 1, 0));
  EXPECT_THAT(Of(Pow(3, x)), ElementsAre(1, 3, 9));
  EXPECT_THAT(Of(Atan2(0, x)), ElementsAre(0, 0, 0));
  EXPECT_THAT(Of(Hypot(3, 4)), ElementsAre(5));
  EXPECT_THAT(Of(Copysign(x, -1)), ElementsAre(0, -1, -2));
  EXPECT_THAT(Of(Maximum(x, 1)), ElementsAre(1, 1, 2));
  EXPECT_THAT(Of(Minimum(x, 1)), ElementsAre(0, 1, 1));
  EXPECT_THAT(Of(Fmax(x, 1)), ElementsAre(1, 1, 2));
  EXPECT_THAT(Of(Fmin(x, NAN)), ElementsAre(0, 1, 2));
}

TEST(TypedApi, ComparisonsAndBits) {
  const Tensor x = Iota({3}, DType::kInt32);
  EXPECT_THAT(Of(Equal(x, 1)), ElementsAre(0, 1, 0));
  EXPECT_THAT(Of(NotEqual(x, 1)), ElementsAre(1, 0, 1));
  EXPECT_THAT(Of(Less(x, 1)), ElementsAre(1, 0, 0));
  EXPECT_THAT(Of(LessEqual(x, 1)), ElementsAre(1, 1, 0));
  EXPECT_THAT(Of(Greater(x, 1)), ElementsAre(0, 0, 1));
  EXPECT_THAT(Of(GreaterEqual(x, 1)), ElementsAre(0, 1, 1));
  EXPECT_THAT(Of(LogicalAnd(x, 1)), ElementsAre(0, 1, 1));
  EXPECT_THAT(Of(LogicalOr(x, 1)), ElementsAre(1, 1, 1));
  EXPECT_THAT(Of(LogicalXor(x, 1)), ElementsAre(1, 0, 0));
  EXPECT_THAT(Of(BitwiseAnd(x, 1)), ElementsAre(0, 1, 0));
  EXPECT_THAT(Of(BitwiseOr(x, 1)), ElementsAre(1, 1, 3));
  EXPECT_THAT(Of(BitwiseXor(x, 1)), ElementsAre(1, 0, 3));
  EXPECT_THAT(Of(LeftShift(1, x)), ElementsAre(1, 2, 4));
  EXPECT_THAT(Of(RightShift(4, x)), ElementsAre(4, 2, 1));
}

TEST(TypedApi, SelectionAndMovement) {
  const Tensor x = Iota({3});
  EXPECT_THAT(Of(Clamp(x, 0.5, 1.5)), ElementsAre(0.5, 1, 1.5));
  EXPECT_THAT(Of(Clamp(x, std::nullopt, 1)), ElementsAre(0, 1, 1));
  EXPECT_THAT(Of(Where(Must(Less(x, 2)), x, 7)), ElementsAre(0, 1, 7));
  EXPECT_EQ(Must(Cast(x, DType::kInt8)).dtype(), DType::kInt8);
  EXPECT_THAT(Of(Copy(Must(x.View({3}, {-1}, 2)))), ElementsAre(2, 1, 0));
}

TEST(TypedApi, Histograms) {
  const Tensor x = Iota({3}, DType::kInt32);
  const Tensor edges = Must(Tensor::FromValues<float>({3}, {0, 0.5, 2}));
  EXPECT_THAT(Of(WeightedHistogram(x, x, {.bins = 2})), ElementsAre(0, 3));
  EXPECT_THAT(Of(HistogramEdges(x, {.bins = 2})), ElementsAre(0, 1, 2));
  EXPECT_THAT(Of(HistogramByEdges(x, edges)), ElementsAre(1, 2));
  EXPECT_THAT(Of(WeightedHistogramByEdges(x, edges, x, {.batch_dims = 1})),
              ElementsAre(0, 0, 0, 1, 0, 2));
  EXPECT_THAT(Of(Bincount(x, {.minlength = 4})), ElementsAre(1, 1, 1, 0));
  EXPECT_THAT(Of(WeightedBincount(x, x)), ElementsAre(0, 1, 2));
}

TEST(TypedApi, Pooling) {
  const Tensor row = Iota({1, 3});
  const Tensor plane = Iota({1, 2, 3});
  EXPECT_THAT(Of(MaxPool1d(row, {.kernel_size = 2, .auto_pad = AutoPad::kSameLower})),
              ElementsAre(0, 2));
  EXPECT_THAT(Of(MaxPool2d(plane, {.kernel_size = {2, 1}})), ElementsAre(3, 4, 5));
  const auto [values, indices] = Must(MaxPool2dWithIndices(plane, {.kernel_size = 2}));
  EXPECT_THAT(Values(indices), ElementsAre(4));
  EXPECT_THAT(Of(MaxPool2dBackward(values, plane, &indices, {.kernel_size = 2})),
              ElementsAre(0, 0, 0, 0, 4, 0));
  EXPECT_THAT(Of(MaxPool2dBackward(values, plane, nullptr, {.kernel_size = 2})),
              ElementsAre(0, 0, 0, 0, 4, 0));
  EXPECT_THAT(
      Of(AvgPool1d(row, {.kernel_size = 3, .stride = 2, .padding = 1, .count_include_pad = false})),
      ElementsAre(0.5, 1.5));
  EXPECT_THAT(Of(AvgPool2dBackward(values, plane, {.kernel_size = 2, .divisor_override = 2})),
              ElementsAre(2, 2, 0, 2, 2, 0));
}

TEST(TypedApi, AdaptivePooling) {
  const Tensor x = Iota({1, 1, 1, 3});
  EXPECT_THAT(Of(AdaptiveAvgPool3d(x, {1, 1, 2})), ElementsAre(0.5, 1.5));
  EXPECT_THAT(Of(AdaptiveMaxPool2d(x, 1)), ElementsAre(2));
  const auto [values, indices] = Must(AdaptiveMaxPool2dWithIndices(x, {1, 2}));
  EXPECT_THAT(Values(indices), ElementsAre(1, 2));
  EXPECT_THAT(Of(AdaptiveMaxPool2dBackward(values, x, &indices)), ElementsAre(0, 1, 2));
  EXPECT_THAT(Of(AdaptiveAvgPool2dBackward(values, x)), ElementsAre(0.5, 1.5, 1));
}

}  // namespace
}  // namespace tenon::test
