// One kernel serves every rank and both dense layouts. Only its innermost loops depend on the
// dtype, and its plan finds those.
#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/pooling/bools.h"
#include "tenon/kernels/cpu/internal/pooling/exact_pooling.h"
#include "tenon/kernels/cpu/internal/pooling/tile_runner.h"
#include "tenon/kernels/cpu/internal/pooling/variants.h"
#include "tenon/kernels/functors/pooling_ops.h"

namespace tenon::internal {
namespace {

class Pooling {
 public:
  Pooling(const CpuContext& ctx, const PoolWindow& window, Reduction reduction,
          const Tensor& unpooled, const Tensor& pooled, Tensor* indices = nullptr)
      : ctx_(ctx),
        unpooled_(unpooled),
        pooled_(pooled),
        indices_(indices),
        job_{window, pools_bools() ? DType::kUInt8 : pooled.dtype(),
             EitherIsChannelsLast(unpooled, pooled), reduction, indices != nullptr},
        plan_(PoolPlan::For(job_)),
        runner_(ctx, plan_, std::max(BytesOf(unpooled), BytesOf(pooled))) {}

  std::string_view variant() const { return sums_in_order() ? "in_order" : plan_.variant(); }

  size_t scratch_bytes() const {
    if (!sums_in_order()) return ScratchFootprint(runner_.scratch_bytes());
    return spreads() ? SpreadInOrderScratch(ctx_, job_.window, unpooled_)
                     : AverageInOrderScratch(ctx_, unpooled_, job_.window, pooled_);
  }

  absl::Status Run() const {
    if (sums_in_order()) {
      return spreads() ? SpreadInOrder(ctx_, pooled_, job_.window, unpooled_)
                       : AverageInOrder(ctx_, unpooled_, job_.window, pooled_);
    }
    const PoolData data{const_cast<void*>(unpooled_.data()), const_cast<void*>(pooled_.data()),
                        indices_ != nullptr ? indices_->mutable_data<int64_t>() : nullptr};
    TENON_RETURN_IF_ERROR(runner_.Run([&](std::byte* scratch, int64_t begin, int64_t end) {
      plan_.RunTiles(data, scratch, begin, end);
    }));
    if (pools_bools()) NormalizeBools(ctx_, job_, data);
    if (ctx_.device_context().exact()) SettleZeros(ctx_, unpooled_, job_.window, pooled_);
    return absl::OkStatus();
  }

 private:
  bool spreads() const { return job_.reduction == Reduction::kSpread; }
  bool sums_in_order() const {
    return ctx_.device_context().exact() && job_.reduction != Reduction::kMax;
  }
  bool pools_bools() const { return pooled_.dtype() == DType::kBool; }

  const CpuContext& ctx_;
  const Tensor& unpooled_;
  const Tensor& pooled_;
  Tensor* indices_;
  PoolJob job_;
  PoolPlan plan_;
  TileRunner<PoolPlan> runner_;
};

// What registration asks for, from a function that has the kernel's parameters.
template <auto kPrepare>
struct Family;

template <typename... Parameters, Pooling (*kPrepare)(Parameters...)>
struct Family<kPrepare> {
  template <typename T>
  static absl::Status Kernel(Parameters... arguments) {
    return Run(arguments...);
  }
  [[gnu::noinline]] static absl::Status Run(Parameters... arguments) {
    return kPrepare(arguments...).Run();
  }
  static size_t Scratch(Parameters... arguments) { return kPrepare(arguments...).scratch_bytes(); }
  static std::string_view Variant(Parameters... arguments) {
    return kPrepare(arguments...).variant();
  }
};

template <Reduction kReduction>
Pooling Forward(const CpuContext& ctx, const Tensor& x, const PoolWindow& window, Tensor* values) {
  return {ctx, window, kReduction, x, *values};
}

Pooling WithIndices(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                    Tensor* values, Tensor* indices) {
  return {ctx, window, Reduction::kMax, x, *values, indices};
}

Pooling AverageBackward(const CpuContext& ctx, const Tensor& grad, const Tensor& /*x*/,
                        const PoolWindow& window, Tensor* grad_x) {
  return {ctx, window, Reduction::kSpread, *grad_x, grad};
}

TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, , Family<Forward<Reduction::kMax>>,
                          TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, _with_indices, Family<WithIndices>,
                          TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, , Family<Forward<Reduction::kAverage>>,
                          TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, avg_pool, _backward, Family<AverageBackward>,
                          TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal
