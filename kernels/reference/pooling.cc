#include "tenon/kernels/functors/pooling.h"

#include <algorithm>

#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/pooling_ops.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/reference/internal/elements.h"
#include "tenon/kernels/reference/internal/registration.h"

namespace tenon::internal::reference {
namespace {

// The window of one pooled element.
class Window {
 public:
  Window(const PoolWindow& pool, int64_t pooled_index)
      : pool_(pool),
        plane_start_(pooled_index / pool.output_plane() * pool.input_plane()),
        d_(pooled_index / pool.axes[2].output / pool.axes[1].output % pool.axes[0].output),
        h_(pooled_index / pool.axes[2].output % pool.axes[1].output),
        w_(pooled_index % pool.axes[2].output) {}

  // The index in x of its plane's first element.
  int64_t plane_start() const { return plane_start_; }
  double divisor() const { return pool_.Divisor(d_, h_, w_); }

  // Calls `visit` with each tap's offset within the plane, in row-major order.
  void ForEachTap(absl::FunctionRef<void(int64_t)> visit) const {
    const auto& [depth, height, width] = pool_.axes;
    const WindowAxis::Taps ds = depth.TapsOf(d_);
    const WindowAxis::Taps hs = height.TapsOf(h_);
    const WindowAxis::Taps ws = width.TapsOf(w_);
    for (int64_t i = 0; i < ds.count; ++i) {
      for (int64_t j = 0; j < hs.count; ++j) {
        for (int64_t k = 0; k < ws.count; ++k) {
          const int64_t d = ds.first + i * depth.dilation;
          const int64_t h = hs.first + j * height.dilation;
          const int64_t w = ws.first + k * width.dilation;
          visit((d * height.input + h) * width.input + w);
        }
      }
    }
  }

 private:
  const PoolWindow& pool_;
  int64_t plane_start_;
  int64_t d_;
  int64_t h_;
  int64_t w_;
};

template <typename C>
int64_t WinningTap(const Tensor& x, const Window& window) {
  int64_t winner = -1;
  C best{};
  window.ForEachTap([&](int64_t tap) {
    const C value = Read<C>(x, window.plane_start() + tap);
    if (winner >= 0 && !functors::Displaces(value, best)) return;
    winner = tap;
    best = value;
  });
  return winner;
}

template <typename T>
absl::Status MaxPoolWithIndicesKernel(const CpuContext& /*ctx*/, const Tensor& x,
                                      const PoolWindow& pool, Tensor* values, Tensor* indices) {
  using C = ComputeType<T>;
  for (int64_t i = 0; i < values->numel(); ++i) {
    const Window window(pool, i);
    const int64_t winner = WinningTap<C>(x, window);
    Write(values, i, Read<C>(x, window.plane_start() + winner));
    if (indices != nullptr) Write(indices, i, winner);
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status MaxPoolKernel(const CpuContext& ctx, const Tensor& x, const PoolWindow& pool,
                           Tensor* values) {
  return MaxPoolWithIndicesKernel<ComputeType<T>>(ctx, x, pool, values, nullptr);
}

template <typename T>
absl::Status AvgPoolKernel(const CpuContext& /*ctx*/, const Tensor& x, const PoolWindow& pool,
                           Tensor* values) {
  using C = ComputeType<T>;
  for (int64_t i = 0; i < values->numel(); ++i) {
    const Window window(pool, i);
    OrderedSum<C> sum;
    window.ForEachTap([&](int64_t tap) { sum.Add(Read<C>(x, window.plane_start() + tap)); });
    Write(values, i, sum.Take() / static_cast<C>(window.divisor()));
  }
  return absl::OkStatus();
}

// Sums each plane of the gradient in C, and rounds it once. `spread(i, sums)` adds the share of
// grad's element i to its plane.
template <typename C, typename Spread>
absl::Status SumGradient(const CpuContext& ctx, const PoolWindow& pool, Tensor* grad_x,
                         const Spread& spread) {
  TENON_ASSIGN_OR_RETURN(C * sums, ctx.Scratch<C>(pool.input_plane()));
  for (int64_t plane = 0; plane < pool.batch * pool.channels; ++plane) {
    std::fill_n(sums, pool.input_plane(), 0);
    for (int64_t i = 0; i < pool.output_plane(); ++i) {
      TENON_RETURN_IF_ERROR(spread(plane * pool.output_plane() + i, sums));
    }
    for (int64_t i = 0; i < pool.input_plane(); ++i) {
      Write(grad_x, plane * pool.input_plane() + i, sums[i]);
    }
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status MaxPoolBackwardKernel(const CpuContext& ctx, const Tensor& grad, const Tensor& x,
                                   const Tensor* indices, const PoolWindow& pool, Tensor* grad_x) {
  using C = ComputeType<T>;
  return SumGradient<C>(ctx, pool, grad_x, [&](int64_t i, C* sums) {
    const int64_t tap =
        indices != nullptr ? Read<int64_t>(*indices, i) : WinningTap<C>(x, Window(pool, i));
    if (tap < 0 || tap >= pool.input_plane())
      return IndexOutsidePlaneError(tap, pool.input_plane());
    sums[tap] += Read<C>(grad, i);
    return absl::OkStatus();
  });
}

template <typename T>
absl::Status AvgPoolBackwardKernel(const CpuContext& ctx, const Tensor& grad, const Tensor& /*x*/,
                                   const PoolWindow& pool, Tensor* grad_x) {
  using C = ComputeType<T>;
  return SumGradient<C>(ctx, pool, grad_x, [&](int64_t i, C* sums) {
    const Window window(pool, i);
    const C share = Read<C>(grad, i) / static_cast<C>(window.divisor());
    window.ForEachTap([&](int64_t tap) { sums[tap] += share; });
    return absl::OkStatus();
  });
}

TENON_FOR_EACH_POOLING_OP(TENON_REFERENCE, max_pool, , MaxPoolKernel, TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_REFERENCE, max_pool, _with_indices, MaxPoolWithIndicesKernel,
                          TENON_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_REFERENCE, max_pool, _backward, MaxPoolBackwardKernel,
                          TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_REFERENCE, avg_pool, , AvgPoolKernel, TENON_FLOATING_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_REFERENCE, avg_pool, _backward, AvgPoolBackwardKernel,
                          TENON_FLOATING_TYPES);

}  // namespace
}  // namespace tenon::internal::reference
