#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/max_pool_tile.h"

namespace tenon::internal {
namespace {

constexpr int64_t kBytesPerWorker = 64 << 10;

MaxPoolPlan PlanFor(const Tensor& x, const PoolWindow& window) {
  return {window, x.dtype(), x.layout() == kChannelsLast};
}

int WorkersFor(const CpuContext& ctx, const MaxPoolPlan& plan, const Tensor& x) {
  const int workers = ctx.WorkersFor(x.numel() * plan.element_size, kBytesPerWorker);
  return static_cast<int>(std::min<int64_t>(workers, plan.tile_count()));
}

size_t MaxPoolScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                      Tensor* /*values*/) {
  const MaxPoolPlan plan = PlanFor(x, window);
  return ScratchFootprint(WorkersFor(ctx, plan, x) * plan.worker_bytes());
}

// Serves every rank and both dense layouts.
absl::Status MaxPool(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                     Tensor* values) {
  const MaxPoolPlan plan = PlanFor(x, window);
  const int workers = WorkersFor(ctx, plan, x);
  TENON_ASSIGN_OR_RETURN(std::byte * scratch,
                         ctx.Scratch<std::byte>(workers * plan.worker_bytes()));
  ctx.ParallelFor(workers, plan.tile_count(), [&](int worker, int64_t begin, int64_t end) {
    MaxPoolTiles(plan, x.data(), values->mutable_data(), scratch + worker * plan.worker_bytes(),
                 begin, end);
  });
  return absl::OkStatus();
}

// Only the innermost loops depend on the dtype, and the plan finds those.
template <typename T>
absl::Status MaxPoolKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                           Tensor* values) {
  return MaxPool(ctx, x, window, values);
}

#define TENON_REGISTER_MAX_POOL(op, layout)                                   \
  TENON_REGISTER_KERNEL(op, kCpu, layout, MaxPoolKernel, TENON_NUMERIC_TYPES) \
      .Scratch(MaxPoolScratch)

TENON_REGISTER_MAX_POOL(max_pool1d, kContiguous);
TENON_REGISTER_MAX_POOL(max_pool2d, kContiguous);
TENON_REGISTER_MAX_POOL(max_pool3d, kContiguous);
TENON_REGISTER_MAX_POOL(max_pool1d, kChannelsLast);
TENON_REGISTER_MAX_POOL(max_pool2d, kChannelsLast);
TENON_REGISTER_MAX_POOL(max_pool3d, kChannelsLast);

}  // namespace
}  // namespace tenon::internal
