#include <atomic>
#include <functional>

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/pooling/gradient_scatter.h"
#include "tenon/kernels/cpu/internal/pooling/tile_runner.h"
#include "tenon/kernels/cpu/internal/pooling/variants.h"
#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/pooling_ops.h"

namespace tenon::internal {
namespace {

// Scatters the gradient of all that `window` describes.
class Scatter {
 public:
  Scatter(const CpuContext& ctx, const PoolWindow& window, DType dtype, bool channels_last,
          bool whole_planes = false)
      : count_(window.batch * window.channels * window.output_plane()),
        plan_(window, dtype, channels_last, whole_planes),
        runner_(ctx, plan_, window.batch * window.channels * window.input_plane() * SizeOf(dtype)) {
    plan_.reorders &= !ctx.device_context().exact();
  }

  size_t scratch_bytes() const { return runner_.scratch_bytes(); }

  // Whether every index was found.
  bool RunIn(std::byte* scratch, ScatterData data) const {
    std::atomic<int64_t> found = 0;
    runner_.RunIn(scratch, [&](std::byte* own, int64_t begin, int64_t end) {
      found += ScatterTiles(plan_, data, own, begin, end);
    });
    return found == count_;
  }

 private:
  int64_t count_;
  ScatterPlan plan_;
  TileRunner<ScatterPlan> runner_;
};

// Finds the indices again and scatters, a few planes at a time so that the indices take little
// room.
class Rediscovery {
 public:
  Rediscovery(const CpuContext& ctx, const PoolWindow& window, DType dtype, bool channels_last)
      : ctx_(ctx), part_(window), dtype_(dtype), channels_last_(channels_last) {
    constexpr int64_t kPartElements = 1 << 18;
    if (!channels_last) part_.batch *= std::exchange(part_.channels, 1);
    images_ = part_.batch;
    // Contiguous planes are pooled a vector of them at a time.
    const int64_t together = channels_last ? 1 : 16;
    const int64_t wanted = Blocks(kPartElements, part_.channels * part_.output_plane());
    part_.batch = std::min(images_, RoundUp(wanted, together));
  }

  std::string_view variant() const { return Part(*this, part_).plan.variant(); }

  size_t scratch_bytes() const {
    PoolWindow last = part_;
    last.batch = (images_ - 1) % part_.batch + 1;
    return kept_bytes() +
           std::max(Part(*this, part_).scratch_bytes(), Part(*this, last).scratch_bytes());
  }

  void RunIn(std::byte* scratch, const Tensor& grad, const Tensor& x, Tensor* grad_x) const {
    auto* indices = reinterpret_cast<int64_t*>(scratch);
    for (int64_t image = 0; image < images_; image += part_.batch) {
      PoolWindow window = part_;
      window.batch = std::min(part_.batch, images_ - image);
      const auto at = [&](const Tensor& tensor) {
        return static_cast<std::byte*>(const_cast<void*>(tensor.data())) +
               image * (BytesOf(tensor) / images_);
      };
      const Part part(*this, window);
      part.finder.RunIn(scratch + kept_bytes(), [&](std::byte* own, int64_t begin, int64_t end) {
        part.plan.RunTiles({at(x), indices + pooled_count(), indices}, own, begin, end);
      });
      part.scatter.RunIn(scratch + kept_bytes(), {at(grad), indices, at(*grad_x)});
    }
  }

 private:
  struct Part {
    Part(const Rediscovery& whole, const PoolWindow& window)
        : plan(PoolPlan::For({window, whole.dtype_, whole.channels_last_, Reduction::kMax,
                              /*with_indices=*/true})),
          finder(whole.ctx_, plan,
                 window.batch * window.channels * window.input_plane() * SizeOf(whole.dtype_)),
          scatter(whole.ctx_, window, whole.dtype_, whole.channels_last_) {}

    size_t scratch_bytes() const {
      return std::max(finder.scratch_bytes(), scatter.scratch_bytes());
    }

    PoolPlan plan;
    TileRunner<PoolPlan> finder;
    Scatter scatter;
  };

  int64_t pooled_count() const { return part_.batch * part_.channels * part_.output_plane(); }
  // A part's indices, and then its maxima.
  size_t kept_bytes() const {
    return WholeLines(pooled_count() * (SizeOf(DType::kInt64) + SizeOf(dtype_)));
  }

  const CpuContext& ctx_;
  PoolWindow part_;
  DType dtype_;
  bool channels_last_;
  int64_t images_;
};

// The quickest way without indices, where it can be done.
std::optional<PoolPlan> Gathering(const PoolWindow& window, const Tensor& grad, const Tensor& x) {
  if (!EitherIsChannelsLast(x, grad)) return std::nullopt;
  const PoolPlan plan = PoolPlan::For({window, x.dtype(), true, Reduction::kSpread});
  return plan.gathers() ? std::optional(plan) : std::nullopt;
}

absl::Status MaxPoolBackward(const CpuContext& ctx, const Tensor& grad, const Tensor& x,
                             const Tensor* indices, const PoolWindow& window, Tensor* grad_x) {
  const bool channels_last = EitherIsChannelsLast(x, grad);
  if (indices == nullptr) {
    if (const auto plan = Gathering(window, grad, x)) {
      const PoolData data{grad_x->mutable_data(), const_cast<void*>(grad.data()), nullptr,
                          x.data()};
      return TileRunner(ctx, *plan, BytesOf(x))
          .Run(std::bind_front(&PoolPlan::RunTiles, &*plan, data));
    }
    const Rediscovery rediscovery(ctx, window, x.dtype(), channels_last);
    TENON_ASSIGN_OR_RETURN(std::byte * scratch,
                           ctx.Scratch<std::byte>(rediscovery.scratch_bytes()));
    rediscovery.RunIn(scratch, grad, x, grad_x);
    return absl::OkStatus();
  }
  // Indices from a forward pass lie in their windows, so the first try finds them all.
  const absl::Span<const int64_t> all(indices->data<int64_t>(), indices->numel());
  for (const bool whole_planes : {false, true}) {
    const Scatter scatter(ctx, window, x.dtype(), channels_last, whole_planes);
    TENON_ASSIGN_OR_RETURN(std::byte * scratch, ctx.Scratch<std::byte>(scatter.scratch_bytes()));
    if (scatter.RunIn(scratch, {grad.data(), all.data(), grad_x->mutable_data()}))
      return absl::OkStatus();
  }
  const auto [least, greatest] = std::ranges::minmax(all);
  return IndexOutsidePlaneError(least < 0 ? least : greatest, window.input_plane());
}

struct MaxBackward {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Tensor& grad, const Tensor& x,
                             const Tensor* indices, const PoolWindow& window, Tensor* grad_x) {
    return MaxPoolBackward(ctx, grad, x, indices, window, grad_x);
  }

  static size_t Scratch(const CpuContext& ctx, const Tensor& grad, const Tensor& x,
                        const Tensor* indices, const PoolWindow& window, Tensor* /*grad_x*/) {
    const bool channels_last = EitherIsChannelsLast(x, grad);
    if (const auto plan = indices == nullptr ? Gathering(window, grad, x) : std::nullopt)
      return ScratchFootprint(TileRunner(ctx, *plan, BytesOf(x)).scratch_bytes());
    return ScratchFootprint(
        indices != nullptr ? Scatter(ctx, window, x.dtype(), channels_last).scratch_bytes()
                           : Rediscovery(ctx, window, x.dtype(), channels_last).scratch_bytes());
  }

  // There is one way to scatter, so without indices this names the way that they are found.
  static std::string_view Variant(const CpuContext& ctx, const Tensor& grad, const Tensor& x,
                                  const Tensor* indices, const PoolWindow& window,
                                  Tensor* /*grad_x*/) {
    if (indices != nullptr) return "scatter";
    if (const auto plan = Gathering(window, grad, x)) return plan->variant();
    return Rediscovery(ctx, window, x.dtype(), EitherIsChannelsLast(x, grad)).variant();
  }
};

TENON_FOR_EACH_POOLING_OP(TENON_CPU_POOLING, max_pool, _backward, MaxBackward,
                          TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal
