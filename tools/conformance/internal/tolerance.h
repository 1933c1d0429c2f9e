#pragma once

#include "tenon/tools/conformance/case.h"

namespace tenon::conformance::internal {

// Sets how far a backend's answer to `test.call`, a call of `op`, may be from the reference's. An
// op that is not tenon's own must match exactly.
void SetTolerance(std::string_view op, Case& test);

}  // namespace tenon::conformance::internal
