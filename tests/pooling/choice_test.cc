// Which variant a job gets, and that the work planned for it follows its size.
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/kernels/cpu/internal/pooling/window_runs.h"
#include "tenon/tests/pooling/support.h"

namespace tenon::test {
namespace {

using ::testing::AnyOf;
using ::testing::StartsWith;

std::string Chosen(std::string_view op, const Dims& shape, const Attributes& attributes,
                   Layout layout = kContiguous) {
  const TensorMeta x{shape, DType::kFloat32, layout};
  if (!op.ends_with("_backward")) return VariantOf(op, {x}, attributes);
  const TensorMeta grad = Must(Infer(op.substr(0, op.rfind('_')), {x}, attributes))[0];
  return VariantOf(op, {grad, x}, attributes);
}

class Choice : public ::testing::TestWithParam<std::string_view> {
 protected:
  void SetUp() override { ASSERT_OK(cpu::SetInstructionSet(GetParam())); }
  void TearDown() override { EXPECT_OK(cpu::SetInstructionSet(cpu::InstructionSets()[0])); }
};

INSTANTIATE_TEST_SUITE_P(, Choice, ::testing::ValuesIn(cpu::InstructionSets()));

TEST_P(Choice, OfNetworksLayers) {
  EXPECT_EQ(Chosen("max_pool2d", {8, 64, 112, 112}, Window(3, 2, 1)), "small_window");
  EXPECT_EQ(Chosen("avg_pool2d", {32, 512, 7, 7}, Window(7, 7)), "whole_plane");
  EXPECT_EQ(Chosen("avg_pool2d", {8, 192, 35, 35}, Window(3, 1, 1)), "box_3x3");
  EXPECT_EQ(Chosen("max_pool2d", {8, 256, 20, 20}, Window(5, 1, 2)), "separable_masked");
  EXPECT_EQ(Chosen("max_pool2d", {8, 256, 20, 20}, Window(13, 1, 6)), "separable_padded");
  EXPECT_EQ(Chosen("max_pool2d", {8, 256, 20, 20}, Window(13, 1, 6), kChannelsLast),
            "separable_clipped");
  EXPECT_EQ(Chosen("max_pool2d", {8, 128, 56, 56}, Window(2, 2), kChannelsLast),
            "across_channels_unrolled");
  EXPECT_EQ(Chosen("max_pool2d_with_indices", {8, 64, 112, 112}, Window(3, 2, 1), kChannelsLast),
            "across_channels");
  EXPECT_EQ(Chosen("max_pool2d_with_indices", {8, 64, 112, 112}, Window(3, 2, 1)),
            "across_packed_channels");
  EXPECT_EQ(Chosen("avg_pool2d_backward", {8, 128, 56, 56}, Window(2, 2)),
            "across_packed_channels");
  for (const char* op : {"avg_pool2d_backward", "max_pool2d_backward"})
    EXPECT_EQ(Chosen(op, {8, 64, 112, 112}, Window(3, 2, 1), kChannelsLast), "gathered");
}

TEST_P(Choice, KeepsLargeAveragesSeparable) {
  for (const int64_t kernel : {47, 49, 511, 513, 1025, 4097}) {
    for (const int64_t stride : {1, 2, 3}) {
      EXPECT_THAT(Chosen("avg_pool2d", {1, 1, 520, 520}, Window(kernel, stride, kernel / 2)),
                  StartsWith("separable_"))
          << kernel << " every " << stride;
    }
  }
}

TEST_P(Choice, CopiesNothingThatLiesBetweenDistantTaps) {
  EXPECT_EQ(Chosen("max_pool3d_with_indices", {1, 1, 100, 100, 100}, Window(2, 1, 0, 40)),
            "across_windows");
  EXPECT_EQ(Chosen("max_pool3d_backward", {1, 1, 100, 100, 100}, Window(2, 1, 0, 40)),
            "across_windows");
  for (const char* op : {"max_pool2d", "max_pool2d_with_indices", "avg_pool2d"}) {
    EXPECT_THAT(Chosen(op, {4, 16, 2000, 2000}, Window(2, 1, 0, 1990)),
                AnyOf("across_windows", "along_rows"))
        << op;
  }
}

// The windows that all the tiles of an average's gradient visit, for each one that there is.
double VisitsOfAWindow(const WindowAxis& width, int64_t planes,
                       internal::WindowPlan::Method method) {
  const PoolWindow window{.spatial_rank = 1, .channels = planes, .axes = {{{}, {}, width}}};
  const auto plan = internal::WindowPlan::For(
      {window, DType::kFloat32, false, internal::Reduction::kSpread}, method);
  if (!plan.has_value()) return 0;
  return static_cast<double>(plan->blocks[2] * plan->reached(2)) /
         static_cast<double>(width.output);
}

TEST(Work, OfADilatedGradientIsLinear) {
  using enum internal::WindowPlan::Method;
  for (const int64_t dilation : {10, 1000, 50'000}) {
    const WindowAxis width{
        .input = 100'000, .output = 100'000 - dilation, .kernel = 2, .dilation = dilation};
    for (const auto method : {kRows, kPacked}) {
      EXPECT_THAT(VisitsOfAWindow(width, 16, method),
                  ::testing::AllOf(::testing::Ge(1), ::testing::Le(2)))
          << dilation;
    }
  }
}

int Runs(const WindowAxis& axis) {
  int runs = 0;
  int64_t next = 0;
  internal::ForEachRun(axis, {0, axis.output}, {0, axis.input},
                       [&](int64_t first, int64_t count, WindowAxis::Taps taps) {
                         ++runs;
                         for (int64_t i = 0; i < count; ++i, ++next) {
                           EXPECT_EQ(first + i, next);
                           EXPECT_EQ(axis.TapsOf(next).first,
                                     taps.first + i * internal::StrideOfRun(axis, taps));
                           EXPECT_EQ(axis.TapsOf(next).count, taps.count);
                         }
                       });
  EXPECT_EQ(next, axis.output);
  return runs;
}

TEST(Work, OfWindowsThatAreAlikeIsOneRun) {
  EXPECT_LE(Runs({.input = 5000,
                  .output = 5000,
                  .kernel = 3,
                  .dilation = 2000,
                  .pad_begin = 2000,
                  .pad_end = 2000}),
            4);
  EXPECT_LE(Runs({.input = 1000, .output = 499, .kernel = 4, .stride = 2, .uneven = true}), 4);
  EXPECT_LE(Runs({.input = 1000, .output = 501, .kernel = 3, .stride = 1, .uneven = true}), 6);
}

}  // namespace
}  // namespace tenon::test
