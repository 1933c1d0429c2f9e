// Every case in one arrangement of memory, on the emulator.
#include <fstream>
#include <sstream>

#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/gtest.h"

namespace tenon::test {
namespace {

// The second device is not the current one.
TEST(Conformance, HoldsForEveryKeyAsTheManualSays) {
  conformance::Report report;
  EXPECT_TRUE(conformance::Conforms(
      {.backend = "gpu", .device = Must(Device::Parse("gpu:1")), .quick = true}, &report));
  EXPECT_EQ(report.total.declined, 0);
  std::ostringstream manual;
  manual << std::ifstream("docs/backends.md").rdbuf();
  EXPECT_THAT(manual.str(), HasSubstr("has not run on a GPU.\n\n" + report.SupportTable()));
}

TEST(Conformance, HoldsExactlyForSumsAndProducts) {
  EXPECT_TRUE(conformance::Conforms(
      {.backend = "gpu",
       .device = Must(Device::Parse("gpu:0")),
       .ops = {"sum", "cumsum", "softmax", "layer_norm", "matmul", "conv2d", "avg_pool2d"},
       .quick = true,
       .exact = true}));
}

}  // namespace
}  // namespace tenon::test
