// The kernels against the reference, on the emulator or a real GPU.
#include <cmath>
#include <numeric>

#include "tenon/kernels/gpu/internal/index_width.h"
#include "tenon/kernels/gpu/internal/pool_axis.h"
#include "tenon/kernels/gpu/internal/pool_kernels.h"
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/gtest.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::test {
namespace {

using conformance::Data;
using conformance::Generate;
using conformance::Random;
using conformance::Sample;
using internal::gpu::Divider;

TEST(Conformance, HoldsWith64BitIndices) {
  const int64_t usual = internal::gpu::most_narrow_index.exchange(0);
  conformance::Report report;
  EXPECT_TRUE(conformance::Conforms(
      {.backend = "gpu",
       .device = Must(Device::Parse("gpu:0")),
       .ops = {"where", "bincount", "max_pool2d", "adaptive_max_pool2d_with_indices",
               "max_pool3d_backward", "avg_pool3d", "avg_pool2d_backward"},
       .seed = 1,
       .quick = true},
      &report));
  EXPECT_EQ(report.total.declined, 0);
  internal::gpu::most_narrow_index = usual;
}

// For the paths that the kit's shapes do not reach.
void ExpectAsReference(const char* op, const std::vector<Tensor>& inputs,
                       const std::vector<NamedAttribute>& attributes) {
  std::vector<Tensor> moved;
  moved.reserve(inputs.size());
  for (const Tensor& input : inputs) moved.push_back(Must(input.To(Must(Device::Parse("gpu")))));
  const auto call = [&](const std::vector<Tensor>& tensors, std::string_view backend) {
    std::vector<std::vector<double>> results;
    const std::vector<Operand> operands(tensors.begin(), tensors.end());
    for (const Tensor& out : Must(Call(op, operands, attributes, {.backend = backend}))) {
      results.push_back(Values(out));
    }
    return results;
  };
  EXPECT_TRUE(call(moved, "gpu") == call(inputs, "reference"))
      << op << " of " << inputs[0].meta().ToString();
}

constexpr std::array kNarrowFloats{DType::kFloat32, DType::kFloat16, DType::kBFloat16};

TEST(MaxPool, SlidesOverEveryBorder) {
  Random random;
  for (const DType dtype : kNarrowFloats) {
    for (const Layout layout : {kContiguous, kChannelsLast}) {
      for (const int padding : {0, 1, 2}) {
        const auto x = [&](IntSpan shape) {
          return Must(Sample(dtype, shape, Data::kOrdinary, random).Clone(layout));
        };
        for (const int stride : {1, 2}) {
          ExpectAsReference(
              "max_pool2d", {x({2, 8, 12, 6})},
              {{"kernel_size", 3}, {"stride", stride}, {"padding", padding}, {"ceil_mode", true}});
        }
        ExpectAsReference("max_pool3d", {x({1, 8, 5, 4, 7})},
                          {{"kernel_size", 3}, {"stride", 1}, {"padding", padding}});
      }
    }
  }
}

TEST(Elementwise, RepeatsAShortOrAWiderRow) {
  Random random;
  for (const DType dtype : kNarrowFloats) {
    for (const char* op : {"add", "subtract", "multiply", "divide"}) {
      for (const int64_t length : {3, 16}) {
        const Tensor x = Sample(dtype, {40, length}, Data::kOrdinary, random);
        for (const DType other : {dtype, DType::kFloat32})
          ExpectAsReference(op, {x, Sample(other, {length}, Data::kPositive, random)}, {});
      }
    }
  }
}

TEST(Rows, OfEveryLengthThatRegistersHold) {
  Random random;
  for (const DType dtype : kNarrowFloats) {
    for (const int64_t length : {2, 256, 257, 512, 513, 1024, 1025}) {
      const Tensor x = Sample(dtype, {2, length}, Data::kPositive, random);
      const Tensor row = Sample(dtype, {length}, Data::kOrdinary, random);
      ExpectAsReference("softmax", {x}, {});
      ExpectAsReference("layer_norm", {x, row, row}, {});
      ExpectAsReference("rms_norm", {x}, {});
      ExpectAsReference("rms_norm", {x, row}, {});
      ExpectAsReference("mean", {x}, {{"axes", 1}});
    }
  }
}

TEST(Rows, SoftmaxUnderflowsGradually) {
  std::vector<double> falling(2000);
  for (size_t i = 0; i < falling.size(); ++i) falling[i] = -0.38 * static_cast<double>(i);
  const Tensor x = Must(Tensor::FromValues<double>({2000}, falling));
  ExpectAsReference("softmax", {x}, {});
  const std::vector<float> start(falling.begin(), falling.begin() + 300);
  ExpectAsReference("softmax", {Must(Tensor::FromValues<float>({300}, start))}, {});
}

TEST(Histogram, BinsTheNeighboursOfEveryEdge) {
  Random random;
  for (int round = 0; round < 60; ++round) {
    const DType dtype = round % 3 == 0 ? DType::kFloat64 : DType::kFloat32;
    // Bins from a few spacings wide, where the estimate is at its worst, to very many.
    const int64_t bins = conformance::Between(1, 700, random);
    const double min =
        std::ldexp(conformance::Between(-9999, 9999, random) / 7.0, round % 9 * 20 - 90);
    const double spacing = std::abs(min) * (dtype == DType::kFloat32 ? 0x1p-23 : 0x1p-49);
    const double max = min + static_cast<double>(bins) * spacing * std::pow(1.4, round);
    const auto near_edge = [&](int64_t i) {
      const int64_t index = i / 3;
      const double edge =
          min + static_cast<double>(index) * ((max - min) / static_cast<double>(bins));
      const double towards = std::array<double, 3>{-INFINITY, edge, INFINITY}[i % 3];
      return dtype == DType::kFloat64
                 ? std::nextafter(edge, towards)
                 : std::nextafter(static_cast<float>(edge), static_cast<float>(towards));
    };
    ExpectAsReference("histogram", {Generate(dtype, {3 * bins + 3}, near_edge)},
                      {{"bins", bins}, {"min", min}, {"max", max}});
  }
}

TEST(Histogram, CountsCrowdedValuesInAnyNumberOfBins) {
  const auto mostly_seven = [](int64_t i) { return i % 3 == 0 ? i % 997 : 7; };
  const Tensor x = Generate(DType::kInt32, {40000}, mostly_seven);
  // Many copies of the counters, one, more shared memory than is usual, and more than there is.
  for (const int bins : {50, 7000, 15000, 20000}) {
    ExpectAsReference("histogram", {x}, {{"bins", bins}});
    ExpectAsReference("histogram", {x, x}, {{"bins", bins / 2}});
  }
}

TEST(Histogram, TakesMoreSlicesThanBlocks) {
  Random random;
  const Tensor x = Sample(DType::kFloat32, {600, 9}, Data::kOrdinary, random);
  ExpectAsReference("histogram", {x}, {{"bins", 4}, {"batch_dims", 1}, {"density", true}});
}

TEST(Pooling, TakesLargeWindowsInTwoPassesOrInTeams) {
  Random random;
  const std::vector<NamedAttribute> window{{"kernel_size", 13}, {"stride", 1}, {"padding", 6}};
  for (const Layout layout : {kContiguous, kChannelsLast}) {
    for (const DType dtype : {DType::kInt8, DType::kFloat16}) {
      const Tensor x = Must(Sample(dtype, {1, 8, 14, 15}, Data::kOrdinary, random).Clone(layout));
      ExpectAsReference("max_pool2d", {x}, window);
      ExpectAsReference("max_pool2d_with_indices", {x}, window);
    }
  }
}

TEST(Pooling, AveragesLargeWindowsWithoutDrift) {
  const Tensor tenths = Generate(DType::kFloat32, {1, 4, 40000}, [](int64_t) { return 0.1; });
  for (const Layout layout : {kContiguous, kChannelsLast}) {
    const Tensor x = Must(Must(tenths.Clone(layout)).To(Must(Device::Parse("gpu"))));
    EXPECT_THAT(Values(Must(AdaptiveAvgPool1d(x, 1))), ElementsAre(0.1F, 0.1F, 0.1F, 0.1F));
  }
}

TEST(Pooling, ScattersStrayIndicesOverManyTiles) {
  Random random;
  for (const Layout layout : {kContiguous, kChannelsLast}) {
    const auto anywhere = [&](int64_t) { return conformance::Between(0, 2499, random); };
    ExpectAsReference("adaptive_max_pool1d_backward",
                      {Sample(DType::kFloat32, {2, 4, 90}, Data::kOrdinary, random),
                       Iota({2, 4, 2500}, DType::kFloat32, layout),
                       Generate(DType::kInt64, {2, 4, 90}, anywhere)},
                      {});
  }
}

// Each band is longer than shared memory holds, and many windows name each of its few positions.
TEST(Pooling, SumsStrayIndicesInOrderAndRoundsOnce) {
  Random random;
  const auto few = [&](int64_t) { return conformance::Between(0, 24, random) * 104 + 3; };
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32}) {
    for (const Layout layout : {kContiguous, kChannelsLast}) {
      ExpectAsReference("adaptive_max_pool1d_backward",
                        {Sample(dtype, {1, 16, 90}, Data::kOrdinary, random),
                         Must(Tensor::Empty({{1, 16, 2500}, dtype, layout})),
                         Generate(DType::kInt64, {1, 16, 90}, few)},
                        {});
    }
  }
}

// A wrong tally would still give right results, through the slow scatter.
TEST(Pooling, GathersEveryIndexThatAForwardPassGives) {
  using internal::gpu::IndexTally;
  const Device gpu = Must(Device::Parse("gpu"));
  const std::vector<NamedAttribute> window{{"kernel_size", 3}, {"stride", 2}, {"padding", 1}};
  Random random;
  for (const auto& [channels, layout] :
       {std::pair(3, kContiguous), std::pair(7, kChannelsLast), std::pair(8, kChannelsLast)}) {
    const Tensor values = Sample(DType::kFloat32, {3, channels, 9, 11}, Data::kTies, random);
    const Tensor x = Must(Must(values.Clone(layout)).To(gpu));
    const std::vector<Tensor> pooled = Must(Call("max_pool2d_with_indices", {x}, window));
    const Tensor& grad = pooled.front();
    const Tensor& indices = pooled.back();
    const auto call = Must(PreparedCall::Create("max_pool2d_backward", {grad, x, indices}, window));
    const auto words = static_cast<int64_t>(call.scratch_bytes() / sizeof(int64_t));
    const Tensor scratch = Must(Tensor::Empty({{words}, DType::kInt64, kContiguous, gpu}));
    Tensor grad_x;
    ASSERT_OK(call.Run({&grad, &x, &indices}, {&grad_x}, {scratch.buffer(), call.scratch_bytes()}));
    const std::vector<double> parts = Values(
        Must(scratch.View({IndexTally::kParts}, {sizeof(IndexTally::Part) / sizeof(int64_t)})));
    EXPECT_EQ(std::accumulate(parts.begin(), parts.end(), 0.0), indices.numel());
  }
}

TEST(Divider, IsExactAtTheExtremes) {
  Random random;
  for (int round = 0; round < 4000; ++round) {
    const int bits = 1 + round % 62;
    const int64_t power = int64_t{1} << bits;
    const int64_t divisor = conformance::OneOf(
        {power - 1, power, power + 1, conformance::Between(1, power, random)}, random);
    const Divider<int64_t> wide(divisor);
    for (const int64_t most : {int64_t{INT32_MAX}, INT64_MAX}) {
      const int64_t multiple = most / divisor * divisor;
      for (const int64_t n : {int64_t{0}, std::max<int64_t>(multiple - 1, 0), multiple, most}) {
        ASSERT_EQ(wide.Divide(n), n / divisor) << n << " / " << divisor;
        if (std::max(n, divisor) > INT32_MAX) continue;
        ASSERT_EQ(wide.As<int32_t>().Divide(n), n / divisor) << n << " / " << divisor;
        ASSERT_EQ(Divider<int32_t>(divisor).Divide(n), n / divisor) << n << " / " << divisor;
      }
    }
  }
}

void ExpectSameWindows(const WindowAxis& axis) {
  const internal::gpu::PoolAxis<int32_t> padded(axis, true);
  const internal::gpu::PoolAxis<int32_t> bare(axis, false);
  for (int window = 0; window < axis.output; ++window) {
    ASSERT_EQ(bare.TapsOf(window).begin, axis.TapsOf(window).first);
    ASSERT_EQ(bare.CountedTaps(window), axis.TapsOf(window).count);
    ASSERT_EQ(padded.CountedTaps(window), axis.PaddedTapsOf(window));
  }
  for (int position = 0; position < axis.input; ++position) {
    std::vector<int> expected;
    for (int window = 0; window < axis.output; ++window) {
      const auto [first, last] = bare.TapsOf(window);
      if (position >= first && position < last && (position - first) % axis.dilation == 0) {
        expected.push_back(window);
      }
    }
    std::vector<int> found;
    const auto [begin, end] = bare.WindowsWithTapOn(position);
    for (int window = begin; window < end; window += bare.window_step()) found.push_back(window);
    ASSERT_EQ(found, expected);
  }
}

TEST(PoolAxis, AgreesWithTheHostsGeometry) {
  for (int64_t i = 0; i < 4096; ++i) {
    WindowAxis axis{.input = 9 + i % 4,
                    .kernel = 1 + i / 4 % 4,
                    .stride = 1 + i / 16 % 4,
                    .dilation = 1 + i / 64 % 2 + i / 2048 * 2};
    axis.pad_begin = std::min(i / 128 % 4, axis.extent() - 1);
    axis.pad_end = i / 512 % 4;
    axis.output = (axis.input + axis.pad_begin - 1) / axis.stride + 1;
    ExpectSameWindows(axis);
    ExpectSameWindows({.input = 1 + i % 32, .output = 1 + i / 32, .uneven = true});
  }
}

}  // namespace
}  // namespace tenon::test
