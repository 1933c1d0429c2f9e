#include "tenon/kernels/cpu/internal/gradient_scatter.h"

#include <cstring>

namespace tenon::internal {
namespace {

constexpr int64_t kBandBytes = 192 << 10;
constexpr int64_t kSmallTileBytes = 16 << 10;

class Scatterer {
 public:
  Scatterer(const ScatterPlan& plan, ScatterData data, std::byte* sums)
      : plan_(plan),
        loops_(FindScatterLoops(plan.dtype)),
        data_(data),
        sums_(sums),
        size_(SizeOf(plan.dtype)),
        input_plane_(plan.rows.input * plan.input_row * plan.pixel),
        output_plane_(plan.rows.output * plan.output_row * plan.pixel),
        joins_planes_(plan.tile_planes > 1 && output_plane_ <= kScatterBlock) {
    std::memset(sums, 0, plan.worker_bytes());
    // A block is whole planes, whole pixels, or part of one pixel.
    const int64_t unit = joins_planes_ ? output_plane_ : std::min(plan.pixel, kScatterBlock);
    block_ = kScatterBlock / unit * unit;
    for (int64_t i = 0, channel = 0, plane = 0;
         i < std::min(block_, plan.tile_planes * output_plane_); ++i) {
      if (joins_planes_ && i == (plane + 1) * output_plane_) ++plane;
      offsets_[i] = static_cast<int32_t>(plane * input_plane_ + channel);
      if (++channel == plan.pixel) channel = 0;
    }
  }

  // A tile is several whole planes, or a band of one.
  int64_t Tile(Range planes, Range rows) {
    const Range windows =
        plan_.bands == 1 ? Range{0, plan_.rows.output} : WindowsOf(plan_.rows, rows);
    const Range pixels{rows.begin * plan_.input_row, rows.end * plan_.input_row};
    const int64_t output_row = plan_.output_row * plan_.pixel;
    const int64_t together = joins_planes_ ? block_ / output_plane_ : 1;
    int64_t found = 0;
    for (int64_t plane = planes.begin; plane < planes.end; plane += together) {
      const int64_t first = plane * output_plane_ + windows.begin * output_row;
      const int64_t count = std::min(together, planes.end - plane) * windows.size() * output_row;
      found += Add({first, first + count}, pixels, (plane - planes.begin) * input_plane_);
    }
    const int64_t first = planes.begin * input_plane_ + pixels.begin * plan_.pixel;
    loops_.drain(sums_, static_cast<std::byte*>(data_.grad_x) + first * size_,
                 planes.size() * pixels.size() * plan_.pixel, plan_.streams);
    return found;
  }

 private:
  // Adds `pooled` elements to the sums of `pixels`, which start at sum number `first_sum`.
  int64_t Add(Range pooled, Range pixels, int64_t first_sum) const {
    const int64_t pixel = plan_.pixel;
    // The loop's places have 31 bits.
    if (plan_.tile_sums() > INT32_MAX - kScatterBlock) return AddOneByOne(pooled, pixels);
    int64_t found = 0;
    for (int64_t i = pooled.begin, channel = 0; i < pooled.end;) {
      const int64_t count = std::min(block_, pixel > block_ ? pixel - channel : pooled.end - i);
      const int64_t start = first_sum + channel;
      found += loops_.add({static_cast<const std::byte*>(data_.grad) + i * size_, data_.indices + i,
                           count, offsets_.data(), sums_ + start * plan_.sum_size(), pixels.begin,
                           static_cast<int32_t>(pixels.size()), static_cast<int32_t>(pixel),
                           static_cast<int32_t>(plan_.tile_sums() - start)});
      i += count;
      channel = pixel > block_ && channel + count < pixel ? channel + count : 0;
    }
    return found;
  }

  int64_t AddOneByOne(Range pooled, Range pixels) const {
    int64_t found = 0;
    for (int64_t i = pooled.begin; i < pooled.end; ++i) {
      const int64_t index = data_.indices[i];
      if (index < pixels.begin || index >= pixels.end) continue;
      const int64_t sum = (index - pixels.begin) * plan_.pixel + i % plan_.pixel;
      found += loops_.add({static_cast<const std::byte*>(data_.grad) + i * size_, data_.indices + i,
                           1, offsets_.data(), sums_ + sum * plan_.sum_size(), index, 1, 1, 0});
    }
    return found;
  }

  const ScatterPlan& plan_;
  ScatterLoops loops_;
  ScatterData data_;
  std::byte* sums_;
  int64_t size_;
  int64_t input_plane_;  // In elements, as is the next.
  int64_t output_plane_;
  bool joins_planes_;
  int64_t block_;
  std::array<int32_t, kScatterBlock> offsets_;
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
  const int64_t row_bytes = input_row * pixel * sum_size();
  // Windows that straddle two bands are read by both.
  const int64_t thinnest = 5 * std::min(rows.extent(), rows.input);
  band =
      whole_planes ? rows.input : EvenBlock(rows.input, std::max(kBandBytes / row_bytes, thinnest));
  bands = Blocks(rows.input, band);
  tile_planes = bands == 1 ? EvenBlock(planes, kSmallTileBytes / (band * row_bytes)) : 1;
  const int64_t moved = window.input_plane() * SizeOf(dtype) +
                        window.output_plane() * (SizeOf(dtype) + SizeOf(DType::kInt64));
  streams = planes * pixel > kStreamingBytes / moved;
}

int64_t ScatterTiles(const ScatterPlan& plan, ScatterData data, std::byte* scratch, int64_t begin,
                     int64_t end) {
  Scatterer scatterer(plan, data, scratch);
  int64_t found = 0;
  for (int64_t tile = begin; tile < end; ++tile) {
    found += scatterer.Tile(BlockOf(tile / plan.bands, plan.tile_planes, plan.planes),
                            BlockOf(tile % plan.bands, plan.band, plan.rows.input));
  }
  if (plan.streams) FinishStreaming();
  return found;
}

}  // namespace tenon::internal
