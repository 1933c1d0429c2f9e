// The right-hand matrix of a product, rearranged for the microkernels.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/kernels/cpu/internal/matmul/microkernel_simd.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::internal {

// A matrix in host memory.
struct MatrixView {
  MatrixView From(int64_t row, int64_t column) const {
    return Moved(row * steps.row + column * steps.column);
  }
  MatrixView Moved(int64_t offset) const {
    return {static_cast<const std::byte*>(data) + offset * SizeOf(dtype), dtype, steps};
  }
  MatrixView Transposed() const { return {data, dtype, {steps.column, steps.row}}; }

  const void* data;
  DType dtype;
  MatrixSteps steps;
};

// Converts as it copies.
void CopyMatrix(const MatrixView& from, const MatrixView& to, int64_t rows, int64_t columns);

// A whole matrix as panels: those of its first kProductBlock rows, then those of the next.
template <typename C>
struct Panels {
  static int64_t SizeFor(const Microkernels<C>& kernels, int64_t depth, int64_t columns) {
    return RoundUp(depth * RoundUp(columns, kernels.panel_columns), kLineBytes / sizeof(C));
  }

  Panels(const Microkernels<C>& kernels, const C* values, int64_t rows, int64_t columns)
      : data(values), depth(rows), pitch(RoundUp(columns, kernels.panel_columns)) {}

  // The panel that starts there, or null past the last row.
  const C* At(int64_t row, int64_t column) const {
    if (row >= depth) return nullptr;
    return data + row * pitch + column * std::min(kProductBlock, depth - row);
  }

  const C* data;
  int64_t depth;
  int64_t pitch;
};

// Writes `y` as rows [first, first + count) of the panels at `values`, which have `depth` rows.
template <typename C>
void PackPanels(const Microkernels<C>& kernels, const MatrixView& y, int64_t first, int64_t count,
                int64_t depth, int64_t columns, C* values);

// What a graph has a product do to its results before they leave the cache.
template <typename C>
struct Epilogue {
  bool is_empty() const { return steps.empty() && finish == nullptr; }

  absl::Span<const TileStep<C>> steps = {};
  // If set, gets each finished rectangle in place of the output, and writes the output itself.
  // Rows are counted through the whole batch.
  using Finish = absl::FunctionRef<void(int64_t row, int64_t rows, int64_t column, int64_t columns,
                                        const C* sums, int64_t step)>;
  const Finish* finish = nullptr;
};

}  // namespace tenon::internal
