// How a separable pooling is cut into tiles whose intermediate rows stay in the first-level cache.
#pragma once

#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/cpu/internal/separable_simd.h"

namespace tenon::internal {

// Both layouts are planes of depth x height x width pixels: a contiguous tensor has N * C planes of
// one-element pixels, and a channels-last one N planes of C-element pixels.
struct SeparablePlan {
  SeparablePlan(const PoolWindow& window, DType dtype, bool channels_last, bool is_average);

  int64_t tile_count() const { return plane_blocks * depth.output * row_blocks * column_blocks; }
  int64_t worker_bytes() const {
    return (depth_buffer + row_buffers * row_buffer) * loops.key_size;
  }

  // The input positions that `count` neighbouring windows span, padding included.
  static int64_t Span(const WindowAxis& axis, int64_t count) {
    return (count - 1) * axis.stride + axis.extent();
  }

  const PoolWindow& pool;
  bool averages;
  const PassLoops& loops;
  int64_t element_size;
  int64_t planes;
  int64_t pixel;  // Elements in a pixel.
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;

  // Pixels narrower than a vector are pooled across the width in padded rows, as one flat run.
  // Otherwise each window is clipped to the input, and vectors run along the channels.
  bool pads_rows;

  // A tile's size in outputs, and how many tiles there are each way.
  int64_t tile_planes;
  int64_t tile_rows;
  int64_t tile_columns;
  int64_t plane_blocks;
  int64_t row_blocks;
  int64_t column_blocks;

  // Scratch, in keys: the result of the depth pass, and one or three buffers of rows.
  int64_t row_pitch;
  int64_t depth_buffer;
  int64_t row_buffer;
  int64_t row_buffers;
};

}  // namespace tenon::internal
