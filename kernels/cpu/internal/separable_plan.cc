#include "tenon/kernels/cpu/internal/separable_plan.h"

#include <utility>

#include "tenon/kernels/cpu/internal/window_runs.h"

namespace tenon::internal {
namespace {

constexpr int64_t kTileBytes = 8 << 10;

bool IsIdentity(const WindowAxis& axis) { return axis.kernel == 1 && axis.output == axis.input; }

}  // namespace

SeparablePlan::SeparablePlan(const PoolWindow& window, DType dtype, bool channels_last,
                             bool is_average)
    : pool(window),
      averages(is_average),
      loops(FindPassLoops(dtype, is_average)),
      element_size(SizeOf(dtype)),
      planes(channels_last ? window.batch : window.batch * window.channels),
      pixel(channels_last ? window.channels : 1),
      depth(window.axes[0]),
      height(window.axes[1]),
      width(window.axes[2]) {
  // An axis that is not pooled is only more planes, which tiles can then batch.
  if (IsIdentity(depth)) planes *= std::exchange(depth, {}).input;

  // Padding far wider than the input is not worth writing out.
  const int64_t padded_width = Span(width, width.output);
  pads_rows = pixel < loops.lanes && padded_width <= 3 * width.input + 64;

  const int64_t tile = kTileBytes / loops.key_size;
  tile_columns =
      EvenBlock(width.output, std::max(tile / pixel / width.stride, WindowsToAmortise(width)));
  const int64_t span = Span(width, tile_columns);
  const int64_t read_width =
      tile_columns == width.output ? width.input : std::min(span, width.input);
  const int64_t read_pitch = read_width * pixel;
  // A short row is stored as a whole vector, which must not reach the next row.
  const int64_t spill = std::min(width.pad_begin, span) * pixel + loops.lanes;
  row_pitch = pads_rows ? std::max(span * pixel, spill) : std::max(read_pitch, loops.lanes);

  tile_rows = EvenBlock(
      height.output, std::max(tile / row_pitch, depth.kernel > 1 ? WindowsToAmortise(height) : 1));
  const bool whole_planes = tile_rows == height.output && tile_columns == width.output;
  const int64_t read_height =
      whole_planes ? height.input : std::min(Span(height, tile_rows), height.input);
  const int64_t plane_elements = std::max(tile_rows * row_pitch, read_height * read_pitch);
  tile_planes = whole_planes && IsIdentity(depth) ? EvenBlock(planes, tile / plane_elements) : 1;

  plane_blocks = Blocks(planes, tile_planes);
  row_blocks = Blocks(height.output, tile_rows);
  column_blocks = Blocks(width.output, tile_columns);

  // Whole cache lines, with room for vectors that are read or written past the last row.
  const int64_t line = kLineBytes / loops.key_size;
  const auto with_slack = [line](int64_t elements) { return (Blocks(elements, line) + 2) * line; };
  depth_buffer = depth.kernel > 1 ? with_slack(read_height * read_pitch) : 0;
  row_buffer = with_slack(tile_planes * tile_rows * row_pitch);
  row_buffers = pads_rows ? 3 : 1;
}

}  // namespace tenon::internal
