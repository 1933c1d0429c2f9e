#pragma once

#include <filesystem>

#include "tenon/core/op.h"
#include "tenon/core/trace.h"

namespace tenon::debug::internal {

// Writes the call's tensors and replay.sh into `folder`, and gives the command in that script.
absl::StatusOr<std::string> SaveCall(const Op& op, const TraceEvent& event,
                                     const std::filesystem::path& folder, std::string_view command);

}  // namespace tenon::debug::internal
