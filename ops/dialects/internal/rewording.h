#pragma once

#include "tenon/ops/dialects/internal/mapping_spec.h"

namespace tenon::internal {

// A tenon op's refusal in a host's words: without the op's name, and with each argument under its
// first renaming. Any other status is returned as it is.
absl::Status Reworded(const absl::Status& status, absl::Span<const Renaming> renamings);

}  // namespace tenon::internal
