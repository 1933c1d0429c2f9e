// What stands in for this folder's other tests in a build without oneDNN.
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

TEST(WithoutOneDnn, TheBackendIsUnknownAndCallsStillRun) {
  EXPECT_TRUE(Refused(SetBackendPreference({"onednn"}), "there is no backend 'onednn'"));
  EXPECT_TRUE(Fails(Add(Iota({2}), 1, {}, {.backend = "onednn"}).status(),
                    absl::StatusCode::kUnimplemented, {"no kernel of backend 'onednn'"}));
  EXPECT_THAT(Values(Must(Add(Iota({2}), 1))), ElementsAre(1, 2));
}

}  // namespace
}  // namespace tenon::test
