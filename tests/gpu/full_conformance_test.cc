// Every case in every arrangement of memory, on the emulator.
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/gtest.h"

namespace tenon::test {
namespace {

TEST(Conformance, HoldsInEveryArrangement) {
  EXPECT_TRUE(conformance::Conforms({.backend = "gpu", .device = Must(Device::Parse("gpu:0"))}));
}

TEST(Conformance, HoldsExactly) {
  EXPECT_TRUE(conformance::Conforms(
      {.backend = "gpu", .device = Must(Device::Parse("gpu:0")), .quick = true, .exact = true}));
}

}  // namespace
}  // namespace tenon::test
