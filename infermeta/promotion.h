// The dtype in which operands of different dtypes meet.
#pragma once

#include "tenon/core/operand.h"

namespace tenon {

// torch.promote_types, with NumPy's answer where a wide unsigned integer meets another integer.
// uint64 has no common type with a signed integer.
absl::StatusOr<DType> PromoteTypes(DType a, DType b);

// The same for two operands, neither of them absent. A scalar changes a tensor's dtype only if it
// is of a higher kind.
absl::StatusOr<DType> CommonType(const Operand& x, const Operand& y);

// For any number of operands; absent ones are skipped.
absl::StatusOr<DType> CommonType(absl::Span<const Operand> operands);

}  // namespace tenon
