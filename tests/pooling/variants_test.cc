// Each variant, forced in turn, gives the reference's results on every job that it can do.
#include <cmath>
#include <map>

#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/tests/pooling/support.h"
#include "tenon/tools/conformance/internal/compare.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/internal/tolerance.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::test {
namespace {

using conformance::Between;
using conformance::Data;
using conformance::OneOf;
using enum DType;

Tensor InLayout(const Tensor& tensor, Layout layout) {
  Tensor copy = Must(Tensor::Empty({tensor.meta().shape, tensor.dtype(), layout}));
  EXPECT_OK(CallInto("copy", {tensor}, {&copy}));
  return copy;
}

std::vector<Tensor> OnReference(const conformance::Invocation& call, const std::string& op) {
  const std::vector<Operand> inputs = conformance::internal::AsOperands(call.inputs);
  const auto outputs = Must(Call(op, inputs, call.attributes, {.backend = "reference"}));
  return {outputs.begin(), outputs.end()};
}

class EachVariant : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_OK(cpu::SetInstructionSet(cpu::InstructionSets()[0])); }

  void Check(const std::string& op, const std::vector<Tensor>& tensors,
             const Attributes& attributes) {
    conformance::Case test{"", {"", {tensors.begin(), tensors.end()}, attributes}};
    conformance::internal::SetTolerance(op, test);
    const std::vector<Tensor> expected = OnReference(test.call, op);
    const Tensor magnitudes =
        test.match == conformance::Match::kAsSum ? OnReference(test.magnitudes, op)[0] : Tensor();
    for (const Layout layout : {kContiguous, kChannelsLast}) {
      std::vector<Tensor> arranged = tensors;
      for (Tensor& tensor : arranged) tensor = InLayout(tensor, layout);
      const std::vector<Operand> inputs(arranged.begin(), arranged.end());
      for (const std::string_view set : cpu::InstructionSets()) {
        ASSERT_OK(cpu::SetInstructionSet(set));
        for (const std::string_view variant : internal::PoolVariants()) {
          const ScopedVariant forced(variant);
          if (VariantOf(op, inputs, attributes) != variant) continue;
          ++runs_[variant];
          const auto got = Must(Call(op, inputs, attributes, kOnCpu));
          for (size_t i = 0; i < got.size(); ++i) {
            ASSERT_EQ(conformance::internal::FindDifference(InLayout(got[i], kContiguous),
                                                            expected[i], test, magnitudes),
                      std::nullopt)
                << set << "\n"
                << Must(Explain(op, inputs, attributes, kOnCpu));
          }
        }
      }
    }
  }

  // Every pass over these windows. False if they are refused.
  bool CheckPasses(const Dims& shape, DType dtype, Attributes attributes) {
    const bool is_adaptive = attributes[0].name == "output_size";
    const auto op = [&](std::string_view kind, std::string_view suffix = "") {
      return absl::StrCat(is_adaptive ? "adaptive_" : "", kind, "_pool", shape.size() - 2, "d",
                          suffix);
    };
    const auto pooled = Infer(op("max"), {TensorMeta{shape, dtype}}, attributes);
    if (!pooled.ok()) return false;
    const Tensor odd = Sample(
        dtype, shape, OneOf({Data::kSpecial, Data::kTies, Data::kOrdinary}, random_), random_);
    Check(op("max"), {odd}, attributes);
    Check(op("max", "_with_indices"), {odd}, attributes);
    if (!IsFloating(dtype)) return true;
    const Tensor x = Sample(dtype, shape, Data::kOrdinary, random_);
    const Tensor grad = Sample(dtype, (*pooled)[0].shape, Data::kOrdinary, random_);
    Check(op("max", "_backward"), {grad, x}, is_adaptive ? Attributes() : attributes);
    Check(op("max", "_backward"), {grad, odd}, is_adaptive ? Attributes() : attributes);
    if (!is_adaptive) attributes.push_back({"count_include_pad", random_() % 2 == 0});
    Check(op("avg"), {x}, attributes);
    Check(op("avg", "_backward"), {grad, x}, is_adaptive ? Attributes() : attributes);
    return true;
  }

  Dims RandomShape() {
    const int64_t rank = Between(1, 3, random_);
    const int64_t channels = OneOf({1, 1, 3, 9, 33}, random_);
    Dims shape{Between(1, 2, random_), channels};
    const auto side = static_cast<int64_t>(std::pow(1500.0 / channels, 1.0 / rank));
    for (int64_t i = 0; i < rank; ++i) shape.push_back(Between(1, side, random_));
    return shape;
  }

  DType RandomDType() {
    return OneOf({kFloat32, kFloat32, kFloat16, kBFloat16, kFloat64, kBool, kInt8, kInt64},
                 random_);
  }

  conformance::Random random_{0};
  std::map<std::string_view, int> runs_;
};

TEST_F(EachVariant, DoesUsualWindows) {
  for (const DType dtype : {kFloat32, kBFloat16, kFloat64, kUInt8, kBool}) {
    EXPECT_TRUE(CheckPasses({1, 17, 16, 32}, dtype, Window(3, 1, 1)));
    EXPECT_TRUE(CheckPasses({1, 3, 9, 70}, dtype, Window(3, 2, 1)));
    EXPECT_TRUE(CheckPasses({2, 70, 7, 7}, dtype, Window(7, 1)));
  }
  for (const std::string_view variant : internal::PoolVariants())
    EXPECT_GT(runs_[variant], 0) << variant;
}

TEST_F(EachVariant, DoesExtremeWindows) {
  for (int done = 0; done < 100;) {
    const Dims shape = RandomShape();
    Dims kernel, stride, dilation, padding;  // NOLINT(readability-isolate-declaration)
    for (const int64_t size : IntSpan(shape).subspan(2)) {
      kernel.push_back(
          Between(1, OneOf<int64_t>({3, 12, std::min<int64_t>(3 * size, 200)}, random_), random_));
      stride.push_back(OneOf<int64_t>({1, 1, 2, 3, 4, 8, Between(1, size, random_)}, random_));
      dilation.push_back(
          OneOf<int64_t>({1, 1, 2, Between(1, size / kernel.back() + 1, random_)}, random_));
    }
    for (size_t i = 0; i < 2 * kernel.size(); ++i) {
      const int64_t reach = (kernel[i % kernel.size()] - 1) * dilation[i % kernel.size()];
      padding.push_back(OneOf<int64_t>({0, reach / 2, Between(0, reach, random_)}, random_));
    }
    Attributes window = Window(kernel, stride, padding, dilation);
    window.push_back({"ceil_mode", random_() % 2 == 0});
    done += CheckPasses(shape, RandomDType(), window) ? 1 : 0;
  }
}

TEST_F(EachVariant, DoesUnevenWindows) {
  for (int i = 0; i < 40; ++i) {
    const Dims shape = RandomShape();
    Dims output;
    for (const int64_t size : IntSpan(shape).subspan(2))
      output.push_back(Between(1, OneOf<int64_t>({4, size, 2 * size}, random_), random_));
    EXPECT_TRUE(CheckPasses(shape, RandomDType(), {{"output_size", IntList(output)}}));
  }
}

TEST_F(EachVariant, DoesJobsOfManyTiles) {
  EXPECT_TRUE(CheckPasses({1, 1, 70'001}, kFloat32, Window(3, 2, 900, 700)));
  EXPECT_TRUE(CheckPasses({1, 2, 150, 131}, kFloat16, Window(2, 1, 9, 20)));
  EXPECT_TRUE(CheckPasses({1, 1, 211, 190}, kFloat32, {{"output_size", {149, 233}}}));
}

// Added in order, each of the small terms would be lost beside the first.
TEST_F(EachVariant, KeepsTheToleranceOfALongSum) {
  for (const Dims& shape : {Dims{1, 1, 1, 1, 3000}, Dims{1, 17, 1, 1, 900}, Dims{1, 1, 1, 900, 5},
                            Dims{1, 2, 250, 1, 3}, Dims{1, 1, 1, 2, 127}}) {
    const int64_t plane = shape[2] * shape[3] * shape[4];
    const Tensor x = conformance::Generate(kFloat32, shape,
                                           [&](int64_t i) { return i % plane == 0 ? 1 : 0x1p-24; });
    const Dims kernel{shape[2], shape[3], std::max<int64_t>(shape[4] - 3, 1)};
    Check("avg_pool3d", {x}, Window(kernel, 1));
  }
}

TEST_F(EachVariant, KeepsAFiniteSumFinite) {
  for (const auto& [dtype, huge] :
       {std::pair{kFloat32, 3e38}, {kBFloat16, 3e38}, {kFloat64, 1.7e308}}) {
    for (const int64_t kernel : {3, 5, 9}) {
      // In the first and the last corner of two planes.
      const Tensor x = conformance::Generate(dtype, {1, 8, 16, 16}, [huge = huge](int64_t i) {
        return i == 0 || i == 1023 ? huge : 1;
      });
      Attributes window = Window(kernel, 1, kernel / 2);
      window.push_back({"count_include_pad", false});
      Check("avg_pool2d", {x}, window);
      Check("avg_pool3d", {Must(x.View({1, 2, 4, 16, 16}, {2048, 1024, 256, 16, 1}))}, window);
      Check("adaptive_avg_pool2d", {x}, {{"output_size", kernel + 2}});
    }
  }
}

TEST(ForcedVariant, MustExist) {
  EXPECT_TRUE(
      Refused(internal::ForcePoolVariant("best"), "no pooling variant 'best', only small_window"));
}

}  // namespace
}  // namespace tenon::test
