// The part of an image that one tile of a convolution reads, with its channels innermost.
#pragma once

#include "tenon/core/tensor.h"
#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/cpu/internal/matmul/microkernel_simd.h"

namespace tenon::internal {

// A batch of images as (batch, channel, depth, height, width). Strides are in elements.
struct ImageStrides {
  ImageStrides(const Tensor& images, int spatial_rank);

  int64_t batch;
  int64_t channel;
  std::array<int64_t, 3> spatial{};
};

// Windows [first, first + count) along each axis.
struct WindowTile {
  int64_t pixels() const { return count[0] * count[1] * count[2]; }

  std::array<int64_t, 3> first;
  std::array<int64_t, 3> count;
};

template <typename C>
class Patch {
 public:
  // The most that a tile of that size stages.
  static double ValuesFor(const PoolWindow& window, const std::array<int64_t, 3>& count,
                          int64_t channels);

  // Reads `channels` channels of the image at `x`: in place if `may_read_in_place` and no window
  // has padding, and otherwise from a padded copy in `staging`.
  Patch(const PoolWindow& window, const WindowTile& tile, int64_t channels, const void* x,
        DType dtype, const ImageStrides& strides, bool may_read_in_place, C* staging);

  // Where each window starts, in row-major order.
  void ListWindows(const C** starts) const;

  // Terms [first, first + count) of a window, each tap being `per_tap` of them. Taps that lie
  // side by side are joined, unless `keeps_taps_apart`.
  absl::Span<const Segment> Segments(int64_t first, int64_t count, int64_t per_tap,
                                     bool keeps_taps_apart, Segment* storage) const;

 private:
  void Stage(int64_t channels, const void* x, DType dtype, const ImageStrides& strides, C* staging);

  const PoolWindow& window_;
  WindowTile tile_;
  const C* origin_ = nullptr;
  std::array<int64_t, 3> window_steps_{};
  std::array<int64_t, 3> tap_steps_{};
};

}  // namespace tenon::internal
