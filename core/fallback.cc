#include "tenon/core/fallback.h"

#include <gflags/gflags.h>

#include <algorithm>
#include <array>
#include <atomic>

DEFINE_string(tenon_fallback, "", "deny, warn or allow running a device's call on the host.");

namespace tenon {
namespace {

constexpr std::array<std::string_view, 3> kNames{"deny", "warn", "allow"};

std::atomic<FallbackPolicy> current_policy = FallbackPolicy::kDeny;

// gflags tells of a new value only through a validator, which also runs on a flag not given.
bool ApplyFlag(const char* /*flag*/, const std::string& value) {
  if (value.empty()) return true;
  const absl::StatusOr<FallbackPolicy> policy = ParseFallbackPolicy(value);
  if (policy.ok()) SetFallbackPolicy(*policy);
  return policy.ok();
}

[[maybe_unused]] const bool watches_flag =
    gflags::RegisterFlagValidator(&FLAGS_tenon_fallback, ApplyFlag);

}  // namespace

void SetFallbackPolicy(FallbackPolicy policy) { current_policy = policy; }
FallbackPolicy GetFallbackPolicy() { return current_policy; }

std::string_view Name(FallbackPolicy policy) { return kNames[static_cast<size_t>(policy)]; }

absl::StatusOr<FallbackPolicy> ParseFallbackPolicy(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found != kNames.end()) return static_cast<FallbackPolicy>(found - kNames.begin());
  return InvalidArgument("the fallback policy is '", name, "', but must be deny, warn or allow");
}

}  // namespace tenon
