#pragma once

#include <string>

#include "tenon/core/status.h"

namespace tenon::internal {

// Refuses a file that dlopen would not come back from: it waits for ever on a pipe, and dies of a
// bus error on a library that was cut short.
absl::Status CheckLibraryFile(const std::string& path);

}  // namespace tenon::internal
