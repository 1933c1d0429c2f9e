// Pooling with the reference's bits, for the calls in which the usual variants may differ from
// them.
#pragma once

#include "tenon/core/cpu_context.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon::internal {

absl::Status AverageInOrder(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                            const Tensor& values);
size_t AverageInOrderScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                             const Tensor& values);

// Both tensors are dense, in one layout, here and below.
absl::Status SpreadInOrder(const CpuContext& ctx, const Tensor& grad, const PoolWindow& window,
                           const Tensor& grad_x);
size_t SpreadInOrderScratch(const CpuContext& ctx, const PoolWindow& window, const Tensor& grad_x);

// Gives each of a max pool's zeros the sign of the first zero in its window.
void SettleZeros(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                 const Tensor& values);

}  // namespace tenon::internal
