// Asking a kernel about a call without running it. It is shown tensors that have no memory.
#pragma once

#include "tenon/core/internal/plan.h"

namespace tenon::internal {

// What `kernel` and its transforms take.
absl::StatusOr<size_t> ScratchBytes(const BoundCall& call, const Kernel& kernel,
                                    const DeviceContext& ctx);

// Enough for each kernel that a run can reach.
absl::StatusOr<size_t> MostScratchBytes(const Plan& plan, const DeviceContext& ctx);

// The algorithm that `kernel` would use, or nothing if it does not say.
std::string_view VariantName(const BoundCall& call, const Kernel& kernel, const DeviceContext& ctx);

}  // namespace tenon::internal
