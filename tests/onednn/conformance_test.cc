#include <cstdlib>

#include "tenon/tests/onednn/support.h"
#include "tenon/tools/conformance/gtest.h"

namespace tenon::test {
namespace {

TEST(OneDnn, Conforms) {
  EXPECT_OK(RegistrationStatus());
  EXPECT_TRUE(conformance::Conforms({.backend = "onednn"}));
}

// Only generated code differs here, which a sanitizer does not see.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
TEST(OneDnn, ConformsOnItsOldestInstructionSet) {
  InNewProcess([] {
    setenv("ONEDNN_MAX_CPU_ISA", "SSE41", /*replace=*/1);
    EXPECT_TRUE(conformance::Conforms({.backend = "onednn", .seed = 1}));
  });
}
#endif

}  // namespace
}  // namespace tenon::test
