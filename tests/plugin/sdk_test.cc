// Plug-ins written with the C++ layer.
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/conformance.h"

namespace tenon::test {
namespace {

class Sdk : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(LoadPlugin("tests/plugin/every_parameter.so"));
    ASSERT_OK(LoadPlugin("examples/plugins/toy_device.so"));
  }
};

TEST_F(Sdk, UnpacksEveryTypeOfParameter) {
  const Tensor x = Iota({2, 3});
  EXPECT_THAT(Values(Must(Call("echo", {x, 7}))[0]),
              ElementsAre(6, 7, -1, 1, 2, 3, 4, 5, 6, 5, 8, 9, -1));
  EXPECT_THAT(Values(Must(Call("echo", {x, x, x}, {{"a", false}, {"i", {1, 2}}, {"j", 10}}))[0]),
              ElementsAre(6, -2, 1, 0, 2, 3, 4, 5, 6, 5, 8, 2, 10));
  EXPECT_TRUE(Refused(Call("echo", {x, 7}, {{"c", 0.5}}).status(), "attribute c is 0.5"));
}

TEST_F(Sdk, AnExceptionBecomesAnError) {
  EXPECT_TRUE(Fails(Call("echo", {Iota({1}), 0}, {{"g", "throw"}}).status(),
                    absl::StatusCode::kInternal, {"echo: an exception was thrown: as asked"}));
}

TEST_F(Sdk, OverridesAKernel) {
  EXPECT_TRUE(Refused(Copy(Iota({2}, DType::kUInt16), {.backend = "reference"}).status(),
                      "copy: overridden 1 2.5 3"));
}

TEST_F(Sdk, TellsItsScratch) {
  const TensorMeta x{{2, 3, 10}, DType::kFloat64};
  const PreparedCall pool =
      Must(PreparedCall::Create("avg_pool1d", {x}, {{"kernel_size", 2}}, {.backend = "sdk"}));
  EXPECT_EQ(pool.scratch_bytes(), 64 + 30 * sizeof(double));
}

TEST_F(Sdk, KernelsOnTheHostAndOnADeviceConform) {
  const Device toy = Must(Device::Parse("toy:1"));
  for (const conformance::Options& options :
       {conformance::Options{.backend = "sdk", .ops = {"avg_pool1d"}, .quick = true},
        conformance::Options{
            .backend = "toy", .device = toy, .ops = {"multiply"}, .quick = true}}) {
    const conformance::Report report = Must(conformance::Run(options));
    EXPECT_TRUE(report.ok()) << report.ToString();
    EXPECT_GT(report.total.passed, 5);
  }
}

TEST_F(Sdk, ANewOpRunsOnANewDevice) {
  const Tensor x = Must(Iota({3}).To(Must(Device::Parse("toy:1"))));
  EXPECT_THAT(Values(Must(Must(Call("shrink", {x}))[0].To(Device()))), ElementsAre(0, 0.5, 1.5));
  EXPECT_TRUE(Refused(Call("shrink", {x}, {{"by", -1}}).status(),
                      "shrink: by is -1, but must not be negative"));
}

}  // namespace
}  // namespace tenon::test
