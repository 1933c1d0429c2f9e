// How ATen brings operands to one dtype.
#pragma once

#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {

// torch.result_type. Tensors with dims decide; those of rank 0, and after them numbers, have a say
// only where they are of a higher kind. Absent operands are skipped.
absl::StatusOr<DType> AtenResultType(absl::Span<const Operand> operands);

// The input at `index`, made such that tenon computes on it as ATen does in `dtype`: integers wrap,
// and values round to a half type. A host tensor of rank 0 joins the others on their device.
absl::StatusOr<OwnedOperand> AtenOperand(const HostCall& call, size_t index, DType dtype);

}  // namespace tenon::internal
