// Which nodes run together.
#pragma once

#include "tenon/graph/internal/step.h"

namespace tenon::internal {

// A step runs where the last of its nodes did.
absl::StatusOr<std::vector<Step>> Fuse(const Dataflow& flow, const Target& target,
                                       bool groups_rows);

}  // namespace tenon::internal
