// The mappings of every dialect. They live as long as the process.
#pragma once

#include "tenon/ops/dialects/internal/mapping_spec.h"

namespace tenon::internal {

// Under `keep_fault` an error is also kept, for each later use of the names that it concerns.
absl::Status AddMapping(const MappingSpec& spec, bool keep_fault);

// `name` may have the dialect's prefix and an overload's suffix.
absl::StatusOr<const MappingSpec*> FindMapping(std::string_view dialect, std::string_view name);

}  // namespace tenon::internal
