#pragma once

#include "tenon/ops/dialects/mapping.h"

namespace tenon::internal {

// bincount as ATen and Paddle both have it, on the inputs (values, weights?) and `minlength`.
absl::StatusOr<Tensor> HostBincount(const HostCall& call);

}  // namespace tenon::internal
