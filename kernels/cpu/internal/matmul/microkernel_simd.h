// The innermost loops of matmul and convolution, for float and double. Every one sums in
// OrderedDot's order, so the vector width and the tile's shape change no bit.
#pragma once

#include "absl/types/span.h"
#include "tenon/core/dtype.h"

namespace tenon::internal {

// A run of neighbouring terms, at the same offset from each row's pointer.
struct Segment {
  int64_t offset;
  int64_t length;
};

// Something done to the finished sums while they are in registers. Each step is rounded.
template <typename C>
struct TileStep {
  enum Kind : uint8_t { kAdd, kSubtract, kMultiply, kAtLeast, kAtMost };

  Kind kind;
  // The operand of output (row, column) is data[row * row_step + (per_column ? column : 0)]. A
  // bound is one number, which is neither NaN nor -0, nor for kAtMost +0.
  const C* data;
  int64_t row_step = 0;
  bool per_column = false;
};

inline constexpr size_t kMostTileSteps = 8;

// Evenly spaced runs of memory that will be packed next. Each tile fetches one, and takes it off.
struct UpcomingRuns {
  const std::byte* first = nullptr;
  int64_t count = 0;
  int64_t bytes = 0;
  int64_t step = 0;
};

// At most kProductBlock terms of the sums in a rectangle of the output.
template <typename C>
struct ProductBlock {
  const C* const* rows;
  int64_t row_count;
  absl::Span<const Segment> segments;
  int64_t depth;
  // One after another, each `depth` by Microkernels::panel_columns, padded with zeros.
  const C* panels;
  int64_t columns;
  C* out;
  int64_t out_step;
  bool adds;  // Whether `out` holds the sum of the earlier blocks.
  absl::Span<const TileStep<C>> steps = {};
  // The rectangle's corner, for the steps.
  int64_t row = 0;
  int64_t column = 0;
  const C* next_panel = nullptr;     // To fetch ahead, if it may not be in the cache.
  UpcomingRuns* upcoming = nullptr;  // To fetch instead, where the panels were just packed.
};

template <typename C>
struct Microkernels {
  int64_t panel_columns;
  int64_t lanes;
  void (*multiply)(const ProductBlock<C>& block);
  // Each segment is one term, and column c reads its own element: rows[r][offset + c]. It reads
  // whole vectors of those.
  void (*multiply_depthwise)(const ProductBlock<C>& block);
  // Makes panels of dense rows.
  void (*pack_rows)(const C* y, int64_t row_step, int64_t depth, int64_t columns, C* panels);
  // One dense row times a whole matrix, unpacked, whose rows are dense. `chain` is scratch, of
  // `columns` values.
  void (*row_times_rows)(const C* x, int64_t depth, const C* y, int64_t row_step, int64_t columns,
                         C* chain, C* out);
  // The same where its columns are. It may be null, and needs at least `fewest_columns` of them.
  void (*row_times_columns)(const C* x, int64_t depth, const C* y, int64_t column_step,
                            int64_t columns, C* out);
  int64_t fewest_columns;
};

template <typename C>
Microkernels<C> FindMicrokernels();
template <>
Microkernels<float> FindMicrokernels();
template <>
Microkernels<double> FindMicrokernels();

}  // namespace tenon::internal
