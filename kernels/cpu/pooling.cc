// One kernel serves every rank and both dense layouts. Only its innermost loops depend on the
// dtype, and its plan finds those.
#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/separable_tile.h"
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

// Whether one axis at a time is the quicker way. It is wherever windows overlap.
bool IsSeparable(const PoolWindow& window, DType dtype, bool channels_last, bool averages) {
  if (std::ranges::any_of(window.axes, &WindowAxis::uneven)) return false;
  // Its sums are kept in float32 throughout, and a longer one would drift.
  const auto is_long = [](const WindowAxis& axis) {
    return std::min(axis.kernel, axis.input) > 512;
  };
  if (averages && std::ranges::any_of(window.axes, is_long)) return false;
  const auto overlaps = [](const WindowAxis& axis) {
    return axis.output > 1 && axis.extent() > axis.stride;
  };
  const WindowAxis& width = window.axes[2];
  if (channels_last) {
    // It also compares narrow dtypes without widening them.
    return std::ranges::any_of(window.axes, overlaps) || window.channels < 8 ||
           (!averages && SizeOf(dtype) < 4);
  }
  // Its vectors run along the width, where they can skip every other window at most. The other way
  // needs several planes to fill its vectors, unless the windows are wide.
  if (width.output < 4) return !averages && width.kernel < 64 && window.output_plane() == 1;
  const bool few_planes = window.batch * window.channels < 4 && width.kernel < 16;
  return width.stride <= 2 || few_planes || (width.kernel > 4 * width.stride && !averages);
}

template <class EveryTapWay, bool kAverages>
struct Forward {
  static size_t Scratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                        Tensor* values) {
    const bool channels_last = EitherIsChannelsLast(x, *values);
    if (!IsSeparable(window, x.dtype(), channels_last, kAverages))
      return EveryTapWay::Scratch(ctx, window, x, *values);
    const SeparablePlan plan(window, x.dtype(), channels_last, kAverages);
    return ScratchFootprint(TileRunner(ctx, plan, BytesOf(x)).scratch_bytes());
  }

  static absl::Status Run(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                          Tensor* values) {
    const bool channels_last = EitherIsChannelsLast(x, *values);
    if (!IsSeparable(window, x.dtype(), channels_last, kAverages))
      return EveryTapWay::Run(ctx, window, x, *values);
    const SeparablePlan plan(window, x.dtype(), channels_last, kAverages);
    return TileRunner(ctx, plan, BytesOf(x))
        .Run([&](std::byte* scratch, int64_t begin, int64_t end) {
          SeparableTiles(plan, x.data(), values->mutable_data(), scratch, begin, end);
        });
  }

  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                             Tensor* values) {
    return Run(ctx, x, window, values);
  }
};

using MaxPool = Forward<Max, /*kAverages=*/false>;
using AvgPool = Forward<Average, /*kAverages=*/true>;

size_t WithIndicesScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                          Tensor* values, Tensor* /*indices*/) {
  return MaxWithIndices::Scratch(ctx, window, x, *values);
}

template <typename T>
absl::Status WithIndicesKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                               Tensor* values, Tensor* indices) {
  return MaxWithIndices::Run(ctx, window, x, *values, indices->mutable_data<int64_t>());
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

TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, , MaxPool::Kernel, MaxPool::Scratch,
                          TENON_NUMERIC_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, _with_indices, WithIndicesKernel,
                          WithIndicesScratch, TENON_NUMERIC_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, , AvgPool::Kernel, AvgPool::Scratch,
                          TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, _backward, AvgPoolBackwardKernel,
                          AvgPoolBackwardScratch, TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal
