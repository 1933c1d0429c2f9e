// Which of onednn and cpu takes a call, and what a prepared one needs.
#include <gflags/gflags.h>

#include <cmath>

#include "tenon/tests/onednn/support.h"

namespace tenon::test {
namespace {

using ::testing::IsNan;

class Preference : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_OK(SetBackendPreference({})); }

  // Pools four values in pairs.
  std::vector<double> Pool(const std::vector<float>& values) {
    const Tensor x = Must(Tensor::FromValues<float>({1, 1, 4}, values));
    const ScopedTrace trace([this](const auto& call) { backend_ = call.kernel.backend; });
    return Values(Must(MaxPool1d(x, {.kernel_size = 2})));
  }

  void ExpectFirstChoice(std::string_view backend) {
    EXPECT_THAT(Pool({1, 2, 4, 3}), ElementsAre(2, 4));
    EXPECT_EQ(backend_, backend);
    EXPECT_THAT(Pool({NAN, 2, 4, 3}), ElementsAre(IsNan(), 4));
    EXPECT_EQ(backend_, "cpu");
  }

 private:
  std::string backend_;
};

TEST_F(Preference, FollowsTheApi) {
  ExpectFirstChoice("cpu");
  ASSERT_OK(SetBackendPreference({"onednn"}));
  ExpectFirstChoice("onednn");
  ASSERT_OK(SetBackendPreference({"cpu", "onednn"}));
  ExpectFirstChoice("cpu");
}

TEST_F(Preference, FollowsTheFlag) {
  gflags::SetCommandLineOption("tenon_backend_preference", "onednn,cpu");
  ExpectFirstChoice("onednn");
  gflags::SetCommandLineOption("tenon_backend_preference", "");
  ExpectFirstChoice("cpu");
}

TEST_F(Preference, ExplainShowsTheDeclineAndWhoTakesOver) {
  ASSERT_OK(SetBackendPreference({"onednn"}));
  EXPECT_THAT(Must(Explain("maximum", {Iota({2}), NAN})),
              ::testing::ContainsRegex("1. .onednn, .*declined: an operand holds NaN.*\n"
                                       "  2. .cpu, .*chosen"));
}

class NoAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t /*bytes*/, const Queue& /*queue*/) override {
    return absl::ResourceExhaustedError("the scratch was too small");
  }
  void Deallocate(void* /*handle*/, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {}
};

// Returns the scratch size, having shown that it is enough.
size_t RunPrepared(std::string_view op, const std::vector<const Tensor*>& tensors,
                   const std::vector<NamedAttribute>& attributes = {}) {
  std::vector<Operand> inputs;
  inputs.reserve(tensors.size());
  for (const Tensor* tensor : tensors) inputs.emplace_back(*tensor);
  NoAllocator allocator;
  const PreparedCall call = Must(
      PreparedCall::Create(op, inputs, attributes, {.backend = "onednn", .allocator = &allocator}));
  Tensor out = Must(Tensor::Empty(call.outputs()[0]));
  std::vector<std::byte> scratch(call.scratch_bytes());
  EXPECT_OK(call.Run(tensors, {&out}, {{scratch.data()}, scratch.size()})) << op;
  EXPECT_EQ(Values(out), Values(Must(Call(op, inputs, attributes, {.backend = "reference"}))[0]));
  return scratch.size();
}

TEST(OneDnnPrepared, TellsHowMuchItStages) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    for (const Layout layout : {kContiguous, kChannelsLast}) {
      const Tensor x = Iota({2, 5, 40}, dtype, layout);
      const Tensor grad = Iota({2, 5, 20}, dtype, layout);
      const Tensor strided = Must(x.View({2, 5, 20}, {200, 40, 2}));
      const Tensor gapped = Iota({2, 1, 40}, dtype);
      const bool is_native = dtype == DType::kFloat32;
      EXPECT_EQ(RunPrepared("add", {&x, &x}) == 0, is_native);
      EXPECT_EQ(RunPrepared("max_pool1d", {&x}, {{"kernel_size", 2}}) == 0,
                is_native && layout == kChannelsLast);
      RunPrepared("greater", {&x, &gapped});
      RunPrepared("subtract", {&grad, &strided}, {{"alpha", 2}});
      RunPrepared("add", {&gapped, &x}, {{"alpha", 2}});
      RunPrepared("max_pool1d_backward", {&grad, &x}, {{"kernel_size", 2}});
      RunPrepared("avg_pool1d_backward", {&grad, &x}, {{"kernel_size", 2}});
    }
  }
}

}  // namespace
}  // namespace tenon::test
