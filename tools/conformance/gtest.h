// The conformance kit as GoogleTest tests:
//
//   TEST(Mine, Conforms) { EXPECT_TRUE(conformance::Conforms({.backend = "mine"})); }
#pragma once

#include <gtest/gtest.h>

#include "tenon/tools/conformance/conformance.h"

namespace tenon::conformance {

// `report`, if not null, gets the details.
inline ::testing::AssertionResult Conforms(const Options& options, Report* report = nullptr) {
  const absl::StatusOr<Report> result = Run(options);
  if (!result.ok()) return ::testing::AssertionFailure() << result.status();
  if (report != nullptr) *report = *result;
  return ::testing::AssertionResult(result->ok()) << "\n" << result->ToString();
}

}  // namespace tenon::conformance
