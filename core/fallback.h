// What happens to a call that no kernel of its device takes.
#pragma once

#include <cstdint>
#include <string_view>

#include "tenon/core/status.h"

namespace tenon {

enum class FallbackPolicy : uint8_t {
  kDeny,   // It fails. The default.
  kWarn,   // As kAllow, and the first time for each op is logged.
  kAllow,  // Its inputs are copied to the host, it runs there, and its outputs are copied back.
};

// For the whole process; --tenon_fallback=deny|warn|allow does the same. A call that names its
// backend never falls back.
void SetFallbackPolicy(FallbackPolicy policy);
FallbackPolicy GetFallbackPolicy();

// "deny", "warn" and "allow".
std::string_view Name(FallbackPolicy policy);
absl::StatusOr<FallbackPolicy> ParseFallbackPolicy(std::string_view name);

}  // namespace tenon
