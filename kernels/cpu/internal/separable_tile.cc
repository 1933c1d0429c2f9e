#include "tenon/kernels/cpu/internal/separable_tile.h"

#include <utility>

#include "tenon/kernels/cpu/internal/window_runs.h"

namespace tenon::internal {
namespace {

// More taps than this across a padded row are first merged in passes of three.
constexpr int64_t kMostDirectTaps = 6;

// Joins rows that follow each other on both sides into one, so short rows fill whole vectors.
void RunJoined(PassLoops::Loop loop, AxisPass pass) {
  for (int level = 0; level < 2; ++level) {
    const AxisPass::Repeat rows = pass.rows;
    if (rows.times != 1 && (rows.from_step != pass.count || rows.to_step != pass.count)) break;
    pass.count *= rows.times;
    pass.rows = std::exchange(pass.planes, {});
  }
  loop(pass);
}

class TileWorker {
 public:
  TileWorker(const SeparablePlan& plan, const void* x, void* values, std::byte* scratch)
      : plan_(plan),
        loops_(plan.loops),
        x_(static_cast<const std::byte*>(x)),
        values_(static_cast<std::byte*>(values)),
        depth_buffer_(scratch),
        rows_buffer_(At(scratch, plan.depth_buffer)),
        in_row_(plan.width.input * plan.pixel),
        in_slice_(plan.height.input * in_row_),
        out_row_(plan.width.output * plan.pixel),
        out_slice_(plan.height.output * out_row_),
        divisor_(Divisor()),
        corrects_columns_(plan.averages && HasUnusualWindows(plan.width)),
        streams_(Streams()) {}

  ~TileWorker() {
    if (streams_) FinishStreaming();
  }

  void Pool(Range planes, int64_t slice, Range rows, Range columns) {
    planes_ = planes;
    rows_ = rows;
    columns_ = columns;
    read_columns_ = InputsOf(plan_.width, columns);
    lead_ = plan_.pads_rows ? (read_columns_.begin - plan_.width.Start(columns.begin)) * plan_.pixel
                            : 0;
    if (plan_.pads_rows) PadRows();
    PoolHeight(PoolDepth(slice), Correction(plan_.depth, slice));

    const int64_t first = (planes.begin * plan_.depth.output + slice) * out_slice_;
    std::byte* out = ValueAt(values_, first + rows.begin * out_row_ + columns.begin * plan_.pixel);
    if (plan_.pads_rows) {
      PoolPaddedWidth(out);
    } else {
      PoolClippedWidth(out);
    }
  }

 private:
  // Rows that the height pass reads: `data` is the first column in use of row `first_row`.
  struct Rows {
    const std::byte* data;
    int64_t first_row;
    int64_t pitch;
    bool are_keys;
    bool has_room;  // Whether a vector may be read past the end of a short row.
  };

  std::byte* At(std::byte* base, int64_t keys) const { return base + keys * loops_.key_size; }

  template <typename Byte>
  Byte* ValueAt(Byte* base, int64_t elements) const {
    return base + elements * plan_.element_size;
  }

  // An average is divided once, as if each window counted as many taps as the middle one. The sums
  // of those that do not are first scaled by this much along each axis.
  double UsualTaps(const WindowAxis& axis) const {
    return static_cast<double>(plan_.pool.CountedTaps(axis, axis.output / 2));
  }
  double Correction(const WindowAxis& axis, int64_t window) const {
    if (!plan_.averages || plan_.pool.divisor_override != 0) return 1;
    return UsualTaps(axis) / static_cast<double>(plan_.pool.CountedTaps(axis, window));
  }
  bool HasUnusualWindows(const WindowAxis& axis) const {
    bool found = false;
    ForEachRun(
        axis, {0, axis.output}, {0, axis.input},
        [&](int64_t window, int64_t, WindowAxis::Taps) { found |= Correction(axis, window) != 1; });
    return found;
  }
  // A half-written line would be fetched back, so pixels must be whole ones.
  bool Streams() const {
    const int64_t size = plan_.element_size;
    const int64_t moved =
        plan_.planes * (plan_.depth.input * in_slice_ + plan_.depth.output * out_slice_) * size;
    return moved > kStreamingBytes && plan_.pixel * size % kLineBytes == 0 &&
           reinterpret_cast<uintptr_t>(values_) % kLineBytes == 0;
  }

  double Divisor() const {
    if (!plan_.averages) return 1;
    if (plan_.pool.divisor_override != 0) return static_cast<double>(plan_.pool.divisor_override);
    return UsualTaps(plan_.depth) * UsualTaps(plan_.height) * UsualTaps(plan_.width);
  }

  void Scale(std::byte* sums, int64_t count, AxisPass::Repeat rows, double factor) const {
    const auto scale = [&]<typename Sum>(Sum* row) {
      for (int64_t i = 0; i < rows.times; ++i, row += rows.to_step) {
        for (int64_t j = 0; j < count; ++j) row[j] *= static_cast<Sum>(factor);
      }
    };
    if (factor == 1) return;
    loops_.key_size == sizeof(float) ? scale(reinterpret_cast<float*>(sums))
                                     : scale(reinterpret_cast<double*>(sums));
  }

  int64_t read_count() const { return read_columns_.size() * plan_.pixel; }
  int64_t row_count() const { return planes_.size() * rows_.size(); }

  // The padding outlasts a tile, so it is written only when it moves.
  void PadRows() {
    const int64_t data_end = lead_ + read_count();
    const int64_t end = SeparablePlan::Span(plan_.width, columns_.size()) * plan_.pixel;
    const std::array shape{lead_, data_end, end};
    if (std::exchange(padded_for_, shape) == shape) return;
    const AxisPass::Repeat rows{plan_.tile_planes * plan_.tile_rows, 0, plan_.row_pitch};
    loops_.fill_neutral({.from = nullptr, .to = rows_buffer_, .count = lead_, .rows = rows});
    loops_.fill_neutral(
        {.from = nullptr, .to = At(rows_buffer_, data_end), .count = end - data_end, .rows = rows});
  }

  Rows PoolDepth(int64_t slice) const {
    const WindowAxis::Taps taps = plan_.depth.TapsOf(slice);
    const Range read_rows = InputsOf(plan_.height, rows_);
    const int64_t first_slice = planes_.begin * plan_.depth.input + taps.first;
    const std::byte* from = ValueAt(x_, first_slice * in_slice_ + read_rows.begin * in_row_ +
                                            read_columns_.begin * plan_.pixel);
    if (taps.count == 1) {
      const int64_t slices_after = plan_.planes * plan_.depth.input - first_slice - planes_.size();
      return {from, read_rows.begin, in_row_, false, slices_after * in_slice_ >= loops_.lanes};
    }
    RunJoined(loops_.values_to_keys, {from,
                                      depth_buffer_,
                                      read_count(),
                                      taps.count,
                                      plan_.depth.dilation * in_slice_,
                                      {read_rows.size(), in_row_, read_count()},
                                      {},
                                      /*may_spill=*/false,
                                      /*reads_input=*/true});
    return {depth_buffer_, read_rows.begin, read_count(), true, true};
  }

  void PoolHeight(const Rows& source, double correction) const {
    const int64_t size = source.are_keys ? loops_.key_size : plan_.element_size;
    const WindowAxis& axis = plan_.height;
    const int64_t pitch = plan_.row_pitch;
    ForEachRun(
        axis, rows_, {0, axis.input}, [&](int64_t row, int64_t count, WindowAxis::Taps taps) {
          RunJoined(source.are_keys ? loops_.keys_to_keys : loops_.values_to_keys,
                    {source.data + (taps.first - source.first_row) * source.pitch * size,
                     At(rows_buffer_, (row - rows_.begin) * pitch + lead_),
                     read_count(),
                     taps.count,
                     taps.count > 1 ? axis.dilation * source.pitch : 0,
                     {count, count > 1 ? axis.stride * source.pitch : 0, pitch},
                     {planes_.size(), in_slice_, rows_.size() * pitch},
                     source.has_room,
                     /*reads_input=*/!source.are_keys});
          const double factor = correction * Correction(axis, row);
          for (int64_t i = row - rows_.begin; factor != 1 && i < row - rows_.begin + count; ++i) {
            Scale(At(rows_buffer_, i * pitch + lead_), read_count(),
                  {planes_.size(), 0, rows_.size() * pitch}, factor);
          }
        });
  }

  void PoolClippedWidth(std::byte* out) const {
    const WindowAxis& axis = plan_.width;
    const int64_t pixel = plan_.pixel;
    ForEachRun(axis, columns_, {0, axis.input},
               [&](int64_t column, int64_t count, WindowAxis::Taps taps) {
                 RunJoined(loops_.keys_to_values,
                           {At(rows_buffer_, (taps.first - read_columns_.begin) * pixel),
                            ValueAt(out, (column - columns_.begin) * pixel),
                            pixel,
                            taps.count,
                            taps.count > 1 ? axis.dilation * pixel : 0,
                            {count, count > 1 ? axis.stride * pixel : 0, pixel},
                            {row_count(), plan_.row_pitch, out_row_},
                            /*may_spill=*/false,
                            /*reads_input=*/false,
                            divisor_ / Correction(axis, column),
                            streams_});
               });
  }

  // Makes each element the maximum of several taps, until few are left. Since a maximum may see a
  // value twice, the last step overlaps and any number of taps comes out even. Returns a free
  // buffer.
  std::byte* MergeTaps(AxisPass& pass) const {
    std::byte* target = At(rows_buffer_, plan_.row_buffer);
    std::byte* spare = At(target, plan_.row_buffer);
    if (pass.taps <= kMostDirectTaps || plan_.averages) return target;
    const int64_t step = pass.tap_step;
    const auto merge = [&](int64_t taps, int64_t apart, int64_t covered) {
      const int64_t count = row_count() * plan_.row_pitch - (covered - 1) * step;
      loops_.keys_to_keys({.from = pass.from,
                           .to = target,
                           .count = count,
                           .taps = taps,
                           .tap_step = apart * step,
                           .may_spill = true});
      pass.from = target;
      std::swap(target, spare);
    };
    int64_t covered = 1;
    for (; 3 * covered < pass.taps; covered *= 3) merge(3, covered, 3 * covered);
    if (2 * covered < pass.taps) {
      merge(2, covered, 2 * covered);
      covered *= 2;
    }
    pass.tap_step = (pass.taps - covered) * step;
    pass.taps = 2;
    return target;
  }

  void PoolPaddedWidth(std::byte* out) const {
    const WindowAxis& axis = plan_.width;
    const int64_t pixel = plan_.pixel;
    const int64_t count = columns_.size() * pixel;
    AxisPass pass{rows_buffer_,
                  out,
                  count,
                  axis.kernel,
                  axis.dilation * pixel,
                  {row_count(), plan_.row_pitch, out_row_}};
    pass.divisor = divisor_;
    std::byte* staging = MergeTaps(pass);
    const bool halves = axis.stride == 2 && pixel == 1;
    const bool flat = axis.stride == 1 || halves;
    if (flat && count >= loops_.lanes && !corrects_columns_) {
      return (halves ? loops_.even_keys_to_values : loops_.keys_to_values)(pass);
    }
    // Each store spills into the place of the next, in order, and the result is copied out after.
    pass.to = staging;
    pass.rows.to_step = count;
    pass.may_spill = true;
    if (!flat) {
      pass.count = pixel;
      pass.planes = std::exchange(pass.rows, {columns_.size(), axis.stride * pixel, pixel});
    }
    (halves ? loops_.even_keys_to_keys : loops_.keys_to_keys)(pass);
    if (corrects_columns_) {
      ForEachRun(axis, columns_, {0, axis.input},
                 [&](int64_t window, int64_t run_count, WindowAxis::Taps) {
                   Scale(At(staging, (window - columns_.begin) * pixel), run_count * pixel,
                         {row_count(), 0, count}, Correction(axis, window));
                 });
    }
    RunJoined(loops_.keys_to_values, {.from = staging,
                                      .to = out,
                                      .count = count,
                                      .rows = {row_count(), count, out_row_},
                                      .divisor = divisor_});
  }

  const SeparablePlan& plan_;
  const PassLoops& loops_;
  const std::byte* x_;
  std::byte* values_;
  std::byte* depth_buffer_;
  std::byte* rows_buffer_;
  int64_t in_row_;
  int64_t in_slice_;
  int64_t out_row_;
  int64_t out_slice_;
  double divisor_;
  bool corrects_columns_;
  bool streams_;

  // The tile in hand.
  Range planes_{};
  Range rows_{};
  Range columns_{};
  Range read_columns_{};
  int64_t lead_ = 0;  // Elements of padding before each buffered row.
  std::array<int64_t, 3> padded_for_{};
};

}  // namespace

void SeparableTiles(const SeparablePlan& plan, const void* x, void* values, std::byte* scratch,
                    int64_t begin, int64_t end) {
  TileWorker worker(plan, x, values, scratch);
  for (int64_t tile = begin; tile < end; ++tile) {
    const int64_t strip = tile / plan.column_blocks;
    const int64_t slice = strip / plan.row_blocks;
    worker.Pool(BlockOf(slice / plan.depth.output, plan.tile_planes, plan.planes),
                slice % plan.depth.output,
                BlockOf(strip % plan.row_blocks, plan.tile_rows, plan.height.output),
                BlockOf(tile % plan.column_blocks, plan.tile_columns, plan.width.output));
  }
}

}  // namespace tenon::internal
