// The mappings of every dialect. They live as long as the process.
#pragma once

#include "tenon/ops/dialects/internal/mapping_spec.h"

namespace tenon::internal {

// Under `keep_fault` an error is also kept, for each later use of the names that it concerns.
absl::Status AddMapping(const MappingSpec& spec, bool keep_fault);

// What CallAs would refuse of a call whatever its tensors hold.
absl::Status CheckAgainstMapping(const MappingSpec& spec, size_t input_count,
                                 absl::Span<const NamedAttribute> attributes, int num_outputs);

// `name` may have the dialect's prefix and an overload's suffix.
absl::StatusOr<const MappingSpec*> FindMapping(std::string_view dialect, std::string_view name);

}  // namespace tenon::internal
