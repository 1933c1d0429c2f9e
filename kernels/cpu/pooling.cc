// One kernel serves every rank and both dense layouts. Only its innermost loops depend on the
// dtype, and its plan finds those.
#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/max_pool_tile.h"
#include "tenon/kernels/cpu/internal/tile_runner.h"
#include "tenon/kernels/cpu/internal/window_tile.h"
#include "tenon/kernels/functors/pooling_ops.h"

namespace tenon::internal {
namespace {

template <Reduction kReduction, bool kWithIndices = false>
struct EveryTap {
  // Calls `use(plan, runner)`.
  static auto Planned(const CpuContext& ctx, const PoolWindow& window, const Tensor& unpooled,
                      const Tensor& pooled, const auto& use) {
    const WindowPlan plan(window, pooled.dtype(), EitherIsChannelsLast(unpooled, pooled),
                          kReduction, kWithIndices);
    return use(plan, TileRunner(ctx, plan, std::max(BytesOf(unpooled), BytesOf(pooled))));
  }

  static size_t Scratch(const CpuContext& ctx, const PoolWindow& window, const Tensor& unpooled,
                        const Tensor& pooled) {
    return Planned(ctx, window, unpooled, pooled, [](const WindowPlan&, const auto& runner) {
      return ScratchFootprint(runner.scratch_bytes());
    });
  }

  static absl::Status Run(const CpuContext& ctx, const PoolWindow& window, const Tensor& unpooled,
                          const Tensor& pooled, int64_t* indices = nullptr) {
    const WindowData data{const_cast<void*>(unpooled.data()), const_cast<void*>(pooled.data()),
                          indices};
    return Planned(ctx, window, unpooled, pooled, [&](const WindowPlan& plan, const auto& runner) {
      return runner.Run([&](std::byte* scratch, int64_t begin, int64_t end) {
        WindowTiles(plan, data, scratch, begin, end);
      });
    });
  }
};

using Max = EveryTap<Reduction::kMax>;
using MaxWithIndices = EveryTap<Reduction::kMax, /*kWithIndices=*/true>;
using Average = EveryTap<Reduction::kAverage>;
using Spread = EveryTap<Reduction::kSpread>;

// Whether one axis at a time is the quicker way to the maxima.
bool IsSeparable(const PoolWindow& window) {
  return std::ranges::none_of(window.axes, &WindowAxis::uneven);
}

size_t MaxPoolScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                      Tensor* values) {
  if (!IsSeparable(window)) return Max::Scratch(ctx, window, x, *values);
  const MaxPoolPlan plan(window, x.dtype(), EitherIsChannelsLast(x, *values));
  return ScratchFootprint(TileRunner(ctx, plan, BytesOf(x)).scratch_bytes());
}

absl::Status MaxPool(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                     Tensor* values) {
  if (!IsSeparable(window)) return Max::Run(ctx, window, x, *values);
  const MaxPoolPlan plan(window, x.dtype(), EitherIsChannelsLast(x, *values));
  return TileRunner(ctx, plan, BytesOf(x)).Run([&](std::byte* scratch, int64_t begin, int64_t end) {
    MaxPoolTiles(plan, x.data(), values->mutable_data(), scratch, begin, end);
  });
}

template <typename T>
absl::Status MaxPoolKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                           Tensor* values) {
  return MaxPool(ctx, x, window, values);
}

size_t WithIndicesScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                          Tensor* values, Tensor* /*indices*/) {
  return MaxWithIndices::Scratch(ctx, window, x, *values);
}

template <typename T>
absl::Status WithIndicesKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                               Tensor* values, Tensor* indices) {
  return MaxWithIndices::Run(ctx, window, x, *values, indices->mutable_data<int64_t>());
}

size_t AvgPoolScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                      Tensor* values) {
  return Average::Scratch(ctx, window, x, *values);
}

template <typename T>
absl::Status AvgPoolKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                           Tensor* values) {
  return Average::Run(ctx, window, x, *values);
}

size_t AvgPoolBackwardScratch(const CpuContext& ctx, const Tensor& grad, const Tensor& /*x*/,
                              const PoolWindow& window, Tensor* grad_x) {
  return Spread::Scratch(ctx, window, *grad_x, grad);
}

template <typename T>
absl::Status AvgPoolBackwardKernel(const CpuContext& ctx, const Tensor& grad, const Tensor& /*x*/,
                                   const PoolWindow& window, Tensor* grad_x) {
  return Spread::Run(ctx, window, *grad_x, grad);
}

TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, , MaxPoolKernel, MaxPoolScratch,
                          TENON_NUMERIC_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, _with_indices, WithIndicesKernel,
                          WithIndicesScratch, TENON_NUMERIC_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, , AvgPoolKernel, AvgPoolScratch,
                          TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, _backward, AvgPoolBackwardKernel,
                          AvgPoolBackwardScratch, TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal
