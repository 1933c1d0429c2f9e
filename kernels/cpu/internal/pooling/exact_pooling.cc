#include "tenon/kernels/cpu/internal/pooling/exact_pooling.h"

#include <atomic>

#include "tenon/core/convert.h"
#include "tenon/kernels/cpu/internal/pooling/short_sum_simd.h"
#include "tenon/kernels/cpu/internal/reduce/reducer.h"
#include "tenon/ops/internal/pooling_composites.h"

namespace tenon::internal {
namespace {

constexpr int64_t kExactElementsPerWorker = 1 << 15;

// Where a plane starts in a dense tensor, and how far apart its elements are.
struct PlanePlace {
  PlanePlace(const Tensor& tensor, const PoolWindow& window, int64_t plane) {
    const int64_t size = tensor.numel() / (window.batch * window.channels);
    const bool is_last = tensor.layout() == kChannelsLast;
    step = is_last ? window.channels : 1;
    start = is_last ? plane / step * size * step + plane % step : plane * size;
  }

  int64_t operator[](int64_t index) const { return start + index * step; }

  int64_t start;
  int64_t step;
};

// Calls `visit(window, d, h, w)` for each window of a plane, in row-major order.
void ForEachWindow(const PoolWindow& pool, const auto& visit) {
  int64_t index = 0;
  for (int64_t d = 0; d < pool.axes[0].output; ++d) {
    for (int64_t h = 0; h < pool.axes[1].output; ++h) {
      for (int64_t w = 0; w < pool.axes[2].output; ++w) visit(index++, d, h, w);
    }
  }
}

// Calls `visit(offset)` for each tap, in row-major order, until it returns false.
void ForEachTap(const PoolWindow& pool, int64_t d, int64_t h, int64_t w, const auto& visit) {
  const auto& [depth, height, width] = pool.axes;
  const std::array taps{depth.TapsOf(d), height.TapsOf(h), width.TapsOf(w)};
  for (int64_t i = 0; i < taps[0].count; ++i) {
    for (int64_t j = 0; j < taps[1].count; ++j) {
      const int64_t row =
          (taps[0].first + i * depth.dilation) * height.input + taps[1].first + j * height.dilation;
      for (int64_t k = 0; k < taps[2].count; ++k) {
        if (!visit(row * width.input + taps[2].first + k * width.dilation)) return;
      }
    }
  }
}

absl::Status ForEachSum(const Tensor& x, const PoolWindow& window, const Tensor& values,
                        absl::FunctionRef<absl::Status(const ReduceRequest&)> visit) {
  return WindowBox::ForEach(window, [&](const WindowBox& box) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Tensor taps, box.TapsIn(x));
    TENON_ASSIGN_OR_RETURN(const Tensor results, box.ResultsIn(values));
    return visit({Reducer::kSum, taps, box.tap_axes(), results, box.divisor()});
  });
}

// False if the windows are not short sums.
bool AverageShortWindows(const CpuContext& ctx, const ReduceRequest& request) {
  const RowWalk walk = RowWalk::Of(request.x, request.axes, request.out);
  const int64_t taps = walk.elements.count;
  if (request.x.dtype() != DType::kFloat32 || request.x.numel() == 0 || taps > kSumLanes)
    return false;
  ShortSums sums{
      .taps = {},
      .rows = walk.rows.rank > 1 ? walk.rows.axes[walk.rows.rank - 2] : StridedAxes<2>::Axis(),
      .columns = walk.rows.innermost(),
      .divisor = static_cast<float>(request.divisor)};
  for (int64_t i = 0; i < taps; ++i) sums.taps[i] = walk.elements.At(i)[0];
  const ShortSumLoop loop = FindShortSumLoop(taps);
  auto* out = const_cast<float*>(request.out.data<float>());
  const auto run = [&](int, int64_t begin, int64_t end) {
    for (ShortSums part = sums; begin < end; begin += part.rows.size) {
      part.rows.size = std::min(end - begin, sums.rows.size - begin % sums.rows.size);
      const auto offsets = walk.rows.At(begin * sums.columns.size);
      loop(part, request.x.data<float>() + offsets[0], out + offsets[1]);
    }
  };
  ctx.ParallelFor(ctx.WorkersFor(walk.rows.count, kExactElementsPerWorker),
                  walk.rows.count / sums.columns.size, run);
  return true;
}

int PlaneWorkers(const CpuContext& ctx, const PoolWindow& window, const Tensor& x) {
  return static_cast<int>(std::min<int64_t>(ctx.WorkersFor(x.numel(), kExactElementsPerWorker),
                                            window.batch * window.channels));
}

template <typename T>
absl::Status SpreadPlanes(const CpuContext& ctx, const Tensor& grad, const PoolWindow& window,
                          const Tensor& grad_x) {
  using C = ComputeType<T>;
  const int workers = PlaneWorkers(ctx, window, grad_x);
  const int64_t size = window.input_plane();
  TENON_ASSIGN_OR_RETURN(C * scratch, ctx.Scratch<C>(workers * size));
  ctx.ParallelFor(
      workers, window.batch * window.channels, [&](int worker, int64_t begin, int64_t end) {
        C* sums = scratch + worker * size;
        for (int64_t plane = begin; plane < end; ++plane) {
          const PlanePlace from(grad, window, plane);
          const PlanePlace to(grad_x, window, plane);
          std::fill_n(sums, size, 0);
          ForEachWindow(window, [&](int64_t index, int64_t d, int64_t h, int64_t w) {
            const C share =
                C(grad.data<T>()[from[index]]) / static_cast<C>(window.Divisor(d, h, w));
            ForEachTap(window, d, h, w, [&](int64_t tap) {
              sums[tap] += share;
              return true;
            });
          });
          for (int64_t i = 0; i < size; ++i)
            const_cast<T*>(grad_x.data<T>())[to[i]] = Convert<T>(sums[i]);
        }
      });
  return absl::OkStatus();
}

// Floats are read as their bits.
template <typename Bits>
void SettleZerosOf(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                   const Tensor& values) {
  static constexpr Bits kMinusZero = Bits{1} << (8 * sizeof(Bits) - 1);
  const auto* taps = static_cast<const Bits*>(x.data());
  std::atomic<bool> has_minus_zero = false;
  const int workers = PlaneWorkers(ctx, window, x);
  ctx.ParallelFor(workers, x.numel(), [&](int, int64_t begin, int64_t end) {
    constexpr int64_t kRun = 64;  // A fixed length, which the compiler turns into vectors.
    Bits found = 0;
    for (; begin + kRun <= end; begin += kRun) {
      for (int64_t i = 0; i < kRun; ++i) found |= taps[begin + i] == kMinusZero ? ~Bits{0} : 0;
    }
    if (found != 0 || std::count(taps + begin, taps + end, kMinusZero) != 0) has_minus_zero = true;
  });
  if (!has_minus_zero) return;
  auto* results = static_cast<Bits*>(const_cast<void*>(values.data()));
  const auto is_zero = [](Bits bits) { return bits == 0 || bits == kMinusZero; };
  ctx.ParallelFor(workers, window.batch * window.channels, [&](int, int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const PlanePlace from(x, window, plane);
      const PlanePlace to(values, window, plane);
      ForEachWindow(window, [&](int64_t index, int64_t d, int64_t h, int64_t w) {
        if (!is_zero(results[to[index]])) return;
        ForEachTap(window, d, h, w,
                   [&](int64_t tap) { return !is_zero(results[to[index]] = taps[from[tap]]); });
      });
    }
  });
}

}  // namespace

absl::Status AverageInOrder(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                            const Tensor& values) {
  // One piece of scratch serves each box in turn.
  const size_t bytes = AverageInOrderScratch(ctx, x, window, values);
  TENON_ASSIGN_OR_RETURN(const Buffer scratch,
                         ctx.device_context().ScratchBuffer(bytes - kAlignment));
  const CallOptions options{.allocator = &ctx.device_context().allocator(),
                            .thread_pool = &ctx.device_context().thread_pool()};
  return ForEachSum(x, window, values, [&](const ReduceRequest& request) {
    if (AverageShortWindows(ctx, request)) return absl::OkStatus();
    const DeviceContext own(Device(), options, {scratch, bytes - kAlignment});
    return ReduceOnHost(CpuContext(own), request);
  });
}

size_t AverageInOrderScratch(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                             const Tensor& values) {
  // A scratch function's tensors have no memory, and a view needs some.
  alignas(std::max_align_t) static std::byte nowhere;
  const auto placed = [](const Tensor& tensor) {
    return Tensor::Borrow({&nowhere}, tensor.meta()).value_or(Tensor());
  };
  size_t most = kAlignment;
  ForEachSum(placed(x), window, placed(values), [&](const ReduceRequest& request) {
    most = std::max(most, ReduceScratchBytes(ctx, request));
    return absl::OkStatus();
  }).IgnoreError();
  return ScratchFootprint(most);
}

absl::Status SpreadInOrder(const CpuContext& ctx, const Tensor& grad, const PoolWindow& window,
                           const Tensor& grad_x) {
  return VisitDType(grad.dtype(), [&]<typename T>() {
    return SpreadPlanes<std::conditional_t<IsFloating(kDTypeOf<T>), T, float>>(ctx, grad, window,
                                                                               grad_x);
  });
}

size_t SpreadInOrderScratch(const CpuContext& ctx, const PoolWindow& window, const Tensor& grad_x) {
  return ScratchFootprint(PlaneWorkers(ctx, window, grad_x) * window.input_plane() *
                          std::max(SizeOf(grad_x.dtype()), 4));
}

void SettleZeros(const CpuContext& ctx, const Tensor& x, const PoolWindow& window,
                 const Tensor& values) {
  if (IsHalf(x.dtype())) SettleZerosOf<uint16_t>(ctx, x, window, values);
  if (x.dtype() == DType::kFloat32) SettleZerosOf<uint32_t>(ctx, x, window, values);
  if (x.dtype() == DType::kFloat64) SettleZerosOf<uint64_t>(ctx, x, window, values);
}

}  // namespace tenon::internal
