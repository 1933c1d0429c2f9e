// The order in which a device's backends are tried.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "tenon/core/status.h"

namespace tenon {

// Every backend that has a kernel, the first to be tried first.
std::vector<std::string> BackendPreference();

// Puts `backends` first, in this order, for the whole process. The rest follow by their own
// Backend::preference, so an empty list restores the default. --tenon_backend_preference=a,b does
// the same. Other threads may be dispatching; a PreparedCall keeps the order it was made under.
absl::Status SetBackendPreference(absl::Span<const std::string> backends);

}  // namespace tenon
