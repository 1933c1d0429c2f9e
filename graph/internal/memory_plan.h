// Places temporaries and scratch in one block, by when they are needed.
#pragma once

#include "tenon/graph/internal/step.h"

namespace tenon::internal {

struct MemoryPlan {
  size_t bytes = 0;
  std::vector<int64_t> scratch_offsets;  // For each step.
};

// Also sets each temporary's offset.
absl::StatusOr<MemoryPlan> PlanMemory(absl::Span<const Step> steps, absl::Span<Storage> storages);

}  // namespace tenon::internal
