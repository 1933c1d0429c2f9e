// The CPU kernels on buffers of exactly their size, so that under ASan a vector
// that strays is caught. The comparisons with NumPy and PyTorch are in tests/python.
#include <cstdlib>
#include <random>

#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/kernels/functors/bin_rule.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

class ExactAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& /*queue*/) override {
    return std::malloc(bytes);
  }
  void Deallocate(void* handle, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {
    std::free(handle);
  }
};

class CpuKernels : public ::testing::TestWithParam<std::string_view> {
 protected:
  void SetUp() override {
    ASSERT_OK(cpu::SetInstructionSet(GetParam()));
    ASSERT_OK(SetNumThreads(3));
  }

  int64_t Pick(const std::vector<int64_t>& choices) { return choices[random_() % choices.size()]; }
  DType PickNumeric() { return kAllDTypes[1 + random_() % (kAllDTypes.size() - 1)]; }

  // Whole numbers below 64, which every numeric dtype holds, and their sums too.
  Tensor Random(const Dims& shape, DType dtype, Layout layout = kContiguous) {
    Tensor values = Must(Tensor::Empty({shape, DType::kUInt8}));
    std::generate_n(values.mutable_data<uint8_t>(), values.numel(), [&] { return random_() % 64; });
    Tensor tensor = Must(Tensor::Empty({shape, dtype, layout}, exact_));
    EXPECT_OK(DeviceContext().Copy(values, &tensor));
    return tensor;
  }

  std::minstd_rand random_{7};
  ExactAllocator allocator_;
  const CallOptions exact_{.allocator = &allocator_};
};

INSTANTIATE_TEST_SUITE_P(Each, CpuKernels, ::testing::ValuesIn(cpu::InstructionSets()),
                         [](const auto& test) { return std::string(test.param); });

// Pools the middle axis of values seen as (outer, size, inner).
std::vector<double> PoolAxis(const std::vector<double>& values, const WindowAxis& axis,
                             int64_t inner) {
  std::vector<double> pooled;
  for (int64_t outer = 0; outer * axis.input * inner < std::ssize(values); ++outer) {
    for (int64_t i = 0; i < axis.output * inner; ++i) {
      double& most = pooled.emplace_back(-1);
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t at = i / inner * axis.stride - axis.pad_begin + tap * axis.dilation;
        if (at < 0 || at >= axis.input) continue;
        most = std::max(most, values[(outer * axis.input + at) * inner + i % inner]);
      }
    }
  }
  return pooled;
}

TEST_P(CpuKernels, MaxPool) {
  for (int compared = 0; compared < 400;) {
    const Dims shape{Pick({1, 3}), Pick({1, 2, 3, 9, 33}), Pick({1, 1, 4}), Pick({1, 5, 12}),
                     Pick({1, 3, 7, 18, 65, 1100})};
    if (shape[0] * shape[1] * shape[2] * shape[3] * shape[4] > 30000) continue;
    const Dims kernel{Pick({1, 2}), Pick({1, 2, 3, 5}), Pick({1, 2, 3, 4, 9, 20})};
    const Dims stride{Pick({1, 2}), Pick({1, 2}), Pick({1, 1, 2, 2, 5})};
    const Dims padding{0, Pick({0, kernel[1] / 2}), Pick({0, kernel[2] / 2, kernel[2] - 1})};
    const int64_t dilation = Pick({1, 1, 1, 2});
    const Tensor x = Random(shape, PickNumeric(), static_cast<Layout>(Pick({0, 1})));
    const auto pooled =
        MaxPool3d(x, {kernel, stride, padding, dilation, Pick({0, 1}) == 1}, exact_);
    if (absl::IsInvalidArgument(pooled.status())) continue;

    const Tensor out = Must(pooled);
    std::vector<double> expected = Values(x);
    for (int64_t i = 2, inner = 1; i >= 0; inner *= out.shape()[2 + i--]) {
      expected = PoolAxis(
          expected, {shape[2 + i], out.shape()[2 + i], kernel[i], stride[i], dilation, padding[i]},
          inner);
    }
    ASSERT_EQ(Values(out), expected) << x.meta().ToString() << ToString(kernel) << ToString(stride);
    ++compared;
  }
}

TEST_P(CpuKernels, AverageAndGradientOfAMaximum) {
  const CallOptions reference{.backend = "reference"};
  for (int round = 0; round < 120; ++round) {
    const bool is_large = round % 6 == 0;
    const Dims shape = is_large ? Dims{1, Pick({1, 3}), 131, Pick({67, 90})}
                                : Dims{2, Pick({3, 16, 21, 67}), Pick({7, 12}), Pick({7, 9, 35})};
    const int64_t kernel = Pick({2, 3, 3, 4, 5});
    const int64_t stride = Pick({1, 1, 2, 4});
    const IntList padding{kernel / 2, kernel / 2, (kernel - 1) / 2, (kernel - 1) / 2};
    const DType dtype = round % 4 < 2 ? DType::kFloat32 : DType::kBFloat16;
    const Tensor x = Random(shape, dtype, static_cast<Layout>(Pick({0, 1})));
    SCOPED_TRACE(absl::StrCat(x.meta().ToString(), " kernel ", kernel, " stride ", stride));
    const std::vector<NamedAttribute> window{
        {"kernel_size", kernel}, {"stride", stride}, {"padding", padding}};
    // The sums are of small whole numbers, so their order makes no difference.
    ASSERT_EQ(Values(Must(Call("avg_pool2d", {x}, window, exact_))[0]),
              Values(Must(Call("avg_pool2d", {x}, window, reference))[0]));
    const auto pooled = Must(Call("max_pool2d_with_indices", {x}, window, exact_));
    const std::vector<Operand> inputs{pooled[0], x, pooled[1]};
    ASSERT_EQ(Values(Must(Call("max_pool2d_backward", inputs, window, exact_))[0]),
              Values(Must(Call("max_pool2d_backward", inputs, window, reference))[0]));
  }
}

TEST_P(CpuKernels, ElementwiseOnViews) {
  for (int round = 0; round < 200; ++round) {
    const Dims shape{Pick({1, 50}), Pick({1, 2, 3, 4}), Pick({2, 3, 32, 33, 70})};
    const int64_t step = Pick({1, 2, 3, 4});
    const int64_t count = shape[0] * shape[1] * shape[2];
    const Tensor memory = Random({(count - 1) * step + 1}, PickNumeric());
    const int64_t plane = shape[1] * shape[2] * step;
    const std::array strides{Dims{plane, shape[2] * step, step}, Dims{plane, step, shape[1] * step},
                             Dims{plane, 0, step}};
    const Tensor view = Must(memory.View(shape, strides[Pick({0, 1, 2})]));
    const Tensor x = Random(shape, memory.dtype());
    ASSERT_EQ(Values(Must(Add(x, view, {}, exact_))),
              Values(Must(Add(x, view, {}, {.backend = "reference"}))));
  }
}

TEST_P(CpuKernels, Elementwise) {
  for (int round = 0; round < 400; ++round) {
    const int64_t rows = Pick({1, 2, 30});
    const int64_t columns = Pick({1, 3, 15, 17, 33, 47, 64, 65, rows < 30 ? 2100 : 129});
    const Tensor x = Random({rows, columns}, PickNumeric());
    const Dims other{Pick({1, rows}), Pick({1, columns})};
    const Tensor y = Random(other, Pick({0, 1}) == 0 ? x.dtype() : DType::kFloat32);
    const std::vector<double> a = Values(x);
    const std::vector<double> b = Values(y);
    std::vector<double> sum;
    std::vector<double> less;
    for (int64_t i = 0; i < x.numel(); ++i) {
      const double right = b[i / columns % other[0] * other[1] + i % other[1]];
      sum.push_back(a[i] + right);
      less.push_back(a[i] < right ? 1 : 0);
    }
    ASSERT_EQ(Values(Must(Add(y, x, {}, exact_))), sum);
    ASSERT_EQ(Values(Must(Less(x, y, exact_))), less);
  }
}

TEST_P(CpuKernels, Histogram) {
  for (int round = 0; round < 200; ++round) {
    const Tensor x =
        Random({Pick({1, 7, 511, 513, 5000, round % 20 == 0 ? 100001 : 9})}, PickNumeric());
    const HistogramAttrs attrs{.bins = Pick({1, 15, 16, 17, 900}),
                               .min = Pick({-3, 5}),
                               .max = Pick({0, 1}) == 0 ? 40.5 : 63};
    const internal::BinRule rule(x.dtype(), attrs.bins, attrs.min, attrs.max);
    std::vector<double> expected(attrs.bins + 1);
    for (const double value : Values(x)) ++expected[rule.BinOf(static_cast<int>(value))];
    expected.pop_back();
    ASSERT_EQ(Values(Must(Histogram(x, attrs, exact_))), expected);
  }
}

class CountingPool final : public ThreadPool {
 public:
  int NumThreads() const override { return 4; }
  void Run(int count, absl::FunctionRef<void(int)> task) override {
    ++runs;
    for (int i = 0; i < count; ++i) task(i);
  }

  int runs = 0;
};

TEST(CpuKernelThreads, OnlyALargeCallIsSharedEvenWithOnePlane) {
  const std::vector<NamedAttribute> window{{"kernel_size", 3}, {"stride", 1}};
  for (const int64_t side : {40, 400}) {
    const Tensor x = Iota({1, 1, side, side});
    const auto is_shared = [](const char* op, const std::vector<Operand>& inputs,
                              const std::vector<NamedAttribute>& attributes) {
      CountingPool pool;
      EXPECT_OK(Call(op, inputs, attributes, {.backend = "cpu", .thread_pool = &pool}).status());
      return pool.runs > 0;
    };
    const auto pooled = Must(Call("max_pool2d_with_indices", {x}, window));
    for (const char* op : {"max_pool2d", "max_pool2d_with_indices", "avg_pool2d"})
      EXPECT_EQ(is_shared(op, {x}, window), side == 400) << op;
    EXPECT_EQ(is_shared("max_pool2d_backward", {pooled[0], x, pooled[1]}, window), side == 400);
    EXPECT_EQ(is_shared("histogram", {x}, {}), side == 400);
    EXPECT_EQ(is_shared("multiply", {x, x}, {}), side == 400);
  }
}

TEST(CpuKernelScratch, DoesNotGrowWithTheBatchOrTheHeight) {
  const std::vector<NamedAttribute> window{{"kernel_size", 3}, {"stride", 1}, {"padding", 1}};
  CountingPool pool;
  for (const Layout layout : {kContiguous, kChannelsLast}) {
    for (const std::string_view op : {"max_pool2d", "max_pool2d_with_indices", "avg_pool2d",
                                      "max_pool2d_backward", "avg_pool2d_backward", "histogram"}) {
      const auto scratch = [&](int64_t batch, int64_t height) {
        const TensorMeta x{{batch, 24, height, 500}, DType::kFloat16, layout};
        const TensorMeta indices{x.shape, DType::kInt64, layout};
        std::vector<Operand> inputs{Operand(x)};
        if (op.ends_with("backward")) inputs.emplace_back(x);
        if (op == "max_pool2d_backward") inputs.emplace_back(indices);
        const auto attributes = op == "histogram" ? std::vector<NamedAttribute>() : window;
        return Must(PreparedCall::Create(op, inputs, attributes,
                                         {.backend = "cpu", .thread_pool = &pool}))
            .scratch_bytes();
      };
      const size_t bytes = scratch(4, 500);
      // A histogram of halves has a 64-bit total and two padded 32-bit counts for each pattern.
      const size_t most_per_thread = op == "histogram" ? 17 << 16 : 1 << 20;
      EXPECT_LT(bytes, pool.NumThreads() * most_per_thread) << op;
      EXPECT_EQ(scratch(40, 500), bytes) << op;
      EXPECT_LE(scratch(4, 5000), bytes) << op;  // Tiles are evened out, so it may shrink.
    }
  }
}

}  // namespace
}  // namespace tenon::test
