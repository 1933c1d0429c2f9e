// The host's own backends, under the conformance kit.
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/gtest.h"

namespace tenon::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kQuick = true;
#else
constexpr bool kQuick = false;
#endif

class Cpu : public ::testing::TestWithParam<std::string_view> {};

INSTANTIATE_TEST_SUITE_P(Each, Cpu, ::testing::ValuesIn(cpu::InstructionSets()),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(Cpu, ConformsAndDeclinesNothing) {
  ASSERT_OK(cpu::SetInstructionSet(GetParam()));
  conformance::Report report;
  EXPECT_TRUE(conformance::Conforms({.backend = "cpu", .quick = kQuick}, &report));
  EXPECT_EQ(report.total.declined, 0);
}

// It is compared with itself on contiguous memory, so this checks its strides and its bounds.
TEST(Reference, Conforms) {
  EXPECT_TRUE(conformance::Conforms({.backend = "reference", .quick = true}));
}

}  // namespace
}  // namespace tenon::test
