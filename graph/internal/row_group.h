// Nodes that each work row by row, as those of a spelled-out norm or attention do, run together on
// a few rows at a time. What passes between them then stays in the cache, and the threads meet
// once.
#pragma once

#include "tenon/graph/internal/step.h"

namespace tenon::internal {

// The groups that are worth it, among the nodes that are not yet `claimed`.
std::vector<Group> FindRowGroups(const Dataflow& flow, const std::vector<bool>& claimed);

absl::StatusOr<Step> RowGroupStep(const Dataflow& flow, const Group& nodes, const Target& target);

}  // namespace tenon::internal
