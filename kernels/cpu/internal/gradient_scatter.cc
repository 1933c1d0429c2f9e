#include "tenon/kernels/cpu/internal/gradient_scatter.h"

#include "tenon/kernels/cpu/internal/convert_simd.h"

namespace tenon::internal {
namespace {

constexpr int64_t kBandBytes = 128 << 10;
constexpr int64_t kSmallTileBytes = 16 << 10;
// Gradients of a half type are widened this many at a time.
constexpr int64_t kBlock = 512;

// The sums of pixels [first, first + size) of one plane.
template <typename C>
class Band {
 public:
  Band(C* sums, int64_t first, int64_t size, int64_t pixel)
      : sums_(sums), first_(first), size_(size), pixel_(pixel) {}

  // Takes the next `count` elements of whole pixels, and returns how many belong elsewhere. Where
  // many do, a branch would often be mispredicted, so those are added to a bin instead.
  template <bool kOftenOutside>
  int64_t Add(const C* grad, const int64_t* indices, int64_t count) {
    const uint64_t first = first_;
    const uint64_t size = size_;
    const int64_t pixel = pixel_;
    int64_t outside = 0;
    const auto add = [&](int64_t i, C* channel, int64_t pitch) {
      const uint64_t place = indices[i] - first;
      if constexpr (kOftenOutside) {
        const uintptr_t inside = place < size ? ~uintptr_t{0} : 0;
        const uintptr_t own = reinterpret_cast<uintptr_t>(channel) + place * pitch * sizeof(C);
        const auto bin = reinterpret_cast<uintptr_t>(&bins_[i % bins_.size()]);
        *std::bit_cast<C*>(((own ^ bin) & inside) ^ bin) += grad[i];
        outside += static_cast<int64_t>(inside + 1);
      } else if (place < size) [[likely]] {
        channel[place * pitch] += grad[i];
      } else {
        ++outside;
      }
    };
    if (pixel == 1) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) add(i, sums_, 1);
      return outside;
    }
    for (int64_t i = 0; i < count;) {
      const int64_t end = std::min(count, i + pixel - channel_);
      C* channel = sums_ + channel_;
      channel_ += end - i;
      if (channel_ == pixel) channel_ = 0;
#pragma GCC unroll 4
      for (; i < end; ++i) add(i, channel++, pixel);
    }
    return outside;
  }

 private:
  C* sums_;
  int64_t first_;
  int64_t size_;
  int64_t pixel_;
  int64_t channel_ = 0;
  std::array<C, 16> bins_{};
};

template <typename T>
class Scatterer {
 public:
  Scatterer(const ScatterPlan& plan, ScatterData data, std::byte* scratch)
      : plan_(plan),
        data_(data),
        scratch_(reinterpret_cast<C*>(scratch)),
        widen_(MakeBlockCopier(kDTypeOf<T>, kDTypeOf<C>)),
        narrow_(MakeBlockCopier(kDTypeOf<C>, kDTypeOf<T>)) {}

  // A tile is several whole planes, or a band of one.
  int64_t Tile(Range planes, Range rows) {
    const WindowAxis& axis = plan_.rows;
    const int64_t row_size = plan_.input_row * plan_.pixel;
    const int64_t count = planes.size() * rows.size() * row_size;
    T* out = static_cast<T*>(data_.grad_x) + (planes.begin * axis.input + rows.begin) * row_size;
    C* sums = kWidens ? scratch_ : reinterpret_cast<C*>(out);
    std::fill_n(sums, count, 0);

    // The first and the last windows also reach the neighbouring bands.
    const Range all = plan_.bands == 1 ? Range{0, axis.output} : WindowsOf(axis, rows);
    Range own = all;
    if (rows.begin > 0)
      own.begin = std::clamp(axis.WindowsOver(rows.begin - 1).end, all.begin, all.end);
    if (rows.end < axis.input)
      own.end = std::clamp(axis.WindowsOver(rows.end).begin, own.begin, all.end);
    int64_t found = 0;
    for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
      Band<C> band(sums + (plane - planes.begin) * axis.input * row_size,
                   rows.begin * plan_.input_row, rows.size() * plan_.input_row, plan_.pixel);
      found += AddRows<true>(band, plane, {all.begin, own.begin});
      found += AddRows<false>(band, plane, own);
      found += AddRows<true>(band, plane, {own.end, all.end});
    }
    if constexpr (kWidens) narrow_(sums, {count, 1}, out, {count, 1}, 1, count);
    return found;
  }

 private:
  using C = ComputeType<T>;
  static constexpr bool kWidens = !std::is_same_v<T, C>;

  template <bool kOftenOutside>
  int64_t AddRows(Band<C>& band, int64_t plane, Range windows) {
    const int64_t row_size = plan_.output_row * plan_.pixel;
    const int64_t first = (plane * plan_.rows.output + windows.begin) * row_size;
    const int64_t count = windows.size() * row_size;
    const T* grad = static_cast<const T*>(data_.grad) + first;
    const int64_t* indices = data_.indices + first;
    if (count == 0) return 0;
    if constexpr (kWidens) {
      int64_t outside = 0;
      for (int64_t i = 0; i < count; i += kBlock) {
        const int64_t size = std::min(kBlock, count - i);
        widen_(grad + i, {size, 1}, block_.data(), {size, 1}, 1, size);
        outside += band.template Add<kOftenOutside>(block_.data(), indices + i, size);
      }
      return count - outside;
    } else {
      return count - band.template Add<kOftenOutside>(grad, indices, count);
    }
  }

  const ScatterPlan& plan_;
  ScatterData data_;
  C* scratch_;
  BlockCopier widen_;
  BlockCopier narrow_;
  alignas(kAlignment) std::array<C, kBlock> block_;
};

}  // namespace

ScatterPlan::ScatterPlan(const PoolWindow& window, DType type, bool channels_last,
                         bool whole_planes)
    : dtype(type),
      planes(channels_last ? window.batch : window.batch * window.channels),
      pixel(channels_last ? window.channels : 1),
      rows(window.axes[3 - window.spatial_rank]),
      input_row(window.input_plane() / rows.input),
      output_row(window.output_plane() / rows.output) {
  const int64_t row_bytes = input_row * pixel * std::max(SizeOf(dtype), 4);
  // Windows that straddle two bands are read by both.
  const int64_t thinnest = 5 * std::min(rows.extent(), rows.input);
  band =
      whole_planes ? rows.input : EvenBlock(rows.input, std::max(kBandBytes / row_bytes, thinnest));
  bands = Blocks(rows.input, band);
  tile_planes = bands == 1 ? EvenBlock(planes, kSmallTileBytes / (band * row_bytes)) : 1;
}

int64_t ScatterTiles(const ScatterPlan& plan, ScatterData data, std::byte* scratch, int64_t begin,
                     int64_t end) {
  return VisitDType(plan.dtype, [&]<typename T>() {
    int64_t found = 0;
    if constexpr (IsFloating(kDTypeOf<T>)) {
      Scatterer<T> scatterer(plan, data, scratch);
      for (int64_t tile = begin; tile < end; ++tile) {
        found += scatterer.Tile(BlockOf(tile / plan.bands, plan.tile_planes, plan.planes),
                                BlockOf(tile % plan.bands, plan.band, plan.rows.input));
      }
    }
    return found;
  });
}

}  // namespace tenon::internal
