#include "tenon/kernels/cpu/internal/matmul/patch.h"

#include "tenon/kernels/cpu/internal/matmul/panels.h"

namespace tenon::internal {
namespace {

// The positions that `count` neighbouring windows read along one axis. They are staged as they lie,
// or window by window where that is shorter, so a patch is never larger than its tile unfolded.
struct PatchAxis {
  PatchAxis(const WindowAxis& along, int64_t first, int64_t count)
      : axis(along),
        start(along.Start(first)),
        span((count - 1) * along.stride + along.extent()),
        is_unfolded(span / count > along.kernel),
        size(is_unfolded ? count * along.kernel : span) {}

  bool has_padding() const { return start < 0 || start + span > axis.input; }

  // The input position of a staged one, or -1 for padding.
  int64_t Source(int64_t i) const {
    const int64_t position =
        start + (is_unfolded ? i / axis.kernel * axis.stride + i % axis.kernel * axis.dilation : i);
    return position >= 0 && position < axis.input ? position : -1;
  }

  const WindowAxis& axis;
  int64_t start;
  int64_t span;
  bool is_unfolded;
  int64_t size;
};

template <typename C>
void StageRow(const PatchAxis& width, const MatrixView& pixels, int64_t channels, C* row) {
  for (int64_t i = 0, run = 0; i < width.size; i += run) {
    const int64_t source = width.Source(i);
    if (width.is_unfolded) {
      run = 1;
    } else if (source >= 0) {
      run = std::min(width.size - i, width.axis.input - source);
    } else {
      run = width.start + i < 0 ? std::min(width.size, -width.start) - i : width.size - i;
    }
    if (source < 0) {
      std::fill_n(row + i * channels, run * channels, 0);
    } else {
      CopyMatrix(pixels.From(source, 0), {row + i * channels, kDTypeOf<C>, {channels, 1}}, run,
                 channels);
    }
  }
}

}  // namespace

ImageStrides::ImageStrides(const Tensor& images, int spatial_rank)
    : batch(images.rank() == spatial_rank + 2 ? images.strides()[0] : 0),
      channel(images.strides()[images.rank() - spatial_rank - 1]) {
  std::ranges::copy_backward(images.strides().last(spatial_rank), spatial.end());
}

template <typename C>
double Patch<C>::ValuesFor(const PoolWindow& window, const std::array<int64_t, 3>& count,
                           int64_t channels) {
  auto values = static_cast<double>(channels);
  for (int i = 0; i < 3; ++i) {
    // A smaller tile at the edge may be staged the other way, but is no larger than this.
    const PatchAxis axis(window.axes[i], 0, count[i]);
    values *= static_cast<double>(std::min(axis.span, count[i] * (axis.axis.kernel + 1)));
  }
  return values;
}

template <typename C>
Patch<C>::Patch(const PoolWindow& window, const WindowTile& tile, int64_t channels, const void* x,
                DType dtype, const ImageStrides& strides, bool may_read_in_place, C* staging)
    : window_(window), tile_(tile) {
  int64_t offset = 0;
  for (int i = 0; i < 3; ++i) {
    const PatchAxis axis(window.axes[i], tile.first[i], tile.count[i]);
    if (!may_read_in_place || axis.has_padding()) {
      Stage(channels, x, dtype, strides, staging);
      return;
    }
    offset += axis.start * strides.spatial[i];
    window_steps_[i] = axis.axis.stride * strides.spatial[i];
    tap_steps_[i] = axis.axis.dilation * strides.spatial[i];
  }
  origin_ = static_cast<const C*>(x) + offset;
}

template <typename C>
void Patch<C>::Stage(int64_t channels, const void* x, DType dtype, const ImageStrides& strides,
                     C* staging) {
  const auto along = [&](int i) {
    return PatchAxis(window_.axes[i], tile_.first[i], tile_.count[i]);
  };
  const std::array axes{along(0), along(1), along(2)};
  int64_t pitch = channels;
  for (int i = 2; i >= 0; pitch *= axes[i--].size) {
    window_steps_[i] = pitch * (axes[i].is_unfolded ? axes[i].axis.kernel : axes[i].axis.stride);
    tap_steps_[i] = pitch * (axes[i].is_unfolded ? 1 : axes[i].axis.dilation);
  }
  origin_ = staging;
  const MatrixView pixels{x, dtype, {strides.spatial[2], strides.channel}};
  const int64_t row_values = axes[2].size * channels;
  for (int64_t d = 0; d < axes[0].size; ++d) {
    for (int64_t h = 0; h < axes[1].size; ++h, staging += row_values) {
      const int64_t slice = axes[0].Source(d);
      const int64_t row = axes[1].Source(h);
      if (slice < 0 || row < 0 || channels == 0) {
        std::fill_n(staging, row_values, 0);
      } else {
        StageRow(axes[2], pixels.Moved(slice * strides.spatial[0] + row * strides.spatial[1]),
                 channels, staging);
      }
    }
  }
}

template <typename C>
void Patch<C>::ListWindows(const C** starts) const {
  for (int64_t d = 0; d < tile_.count[0]; ++d) {
    for (int64_t h = 0; h < tile_.count[1]; ++h) {
      const C* row = origin_ + d * window_steps_[0] + h * window_steps_[1];
      for (int64_t w = 0; w < tile_.count[2]; ++w) *starts++ = row + w * window_steps_[2];
    }
  }
}

template <typename C>
absl::Span<const Segment> Patch<C>::Segments(int64_t first, int64_t count, int64_t per_tap,
                                             bool keeps_taps_apart, Segment* storage) const {
  const int64_t width = window_.axes[2].kernel;
  const int64_t height = window_.axes[1].kernel;
  size_t used = 0;
  for (int64_t term = first, run = 0; term < first + count; term += run) {
    const int64_t tap = term / per_tap;
    run = std::min((tap + 1) * per_tap, first + count) - term;
    const int64_t offset = tap / width / height * tap_steps_[0] +
                           tap / width % height * tap_steps_[1] + tap % width * tap_steps_[2] +
                           term % per_tap;
    if (used > 0 && !keeps_taps_apart &&
        storage[used - 1].offset + storage[used - 1].length == offset) {
      storage[used - 1].length += run;
    } else {
      storage[used++] = {offset, run};
    }
  }
  return {storage, used};
}

template class Patch<float>;
template class Patch<double>;

}  // namespace tenon::internal
