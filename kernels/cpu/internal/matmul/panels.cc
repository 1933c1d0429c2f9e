#include "tenon/kernels/cpu/internal/matmul/panels.h"

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"

namespace tenon::internal {

void CopyMatrix(const MatrixView& from, const MatrixView& to, int64_t rows, int64_t columns) {
  if (to.steps.row == 1 &&
      to.steps.column != 1) {  // The copier is quick where it writes along rows.
    return CopyMatrix(from.Transposed(), to.Transposed(), columns, rows);
  }
  const bool transposes = from.steps.row == 1 && from.steps.column != 1 && rows >= 8;
  if (!transposes || from.dtype == to.dtype) {
    return MakeBlockCopier(from.dtype, to.dtype)(from.data, {from.steps.row, from.steps.column},
                                                 const_cast<void*>(to.data),
                                                 {to.steps.row, to.steps.column}, rows, columns);
  }
  // Vectors convert or transpose, but not both at once.
  constexpr int64_t kColumns = 16;
  constexpr int64_t kRows = 64;
  alignas(kAlignment) std::array<double, kRows * kColumns> converted;
  const MatrixView between{converted.data(), to.dtype, {1, kRows}};
  for (int64_t column = 0; column < columns; column += kColumns) {
    for (int64_t row = 0; row < rows; row += kRows) {
      const int64_t height = std::min(kRows, rows - row);
      const int64_t width = std::min(kColumns, columns - column);
      CopyMatrix(from.From(row, column), between, height, width);
      CopyMatrix(between, to.From(row, column), height, width);
    }
  }
}

template <typename C>
void PackPanels(const Microkernels<C>& kernels, const MatrixView& y, int64_t first, int64_t count,
                int64_t depth, int64_t columns, C* values) {
  const int64_t width = kernels.panel_columns;
  const Panels<C> panels(kernels, values, depth, columns);
  for (int64_t row = first, rows = 0; row < first + count; row += rows) {
    const int64_t block = row / kProductBlock * kProductBlock;
    rows = std::min(block + kProductBlock, first + count) - row;
    const MatrixView part = y.From(row - first, 0);
    const auto place = [&](int64_t column) {
      return const_cast<C*>(panels.At(block, column)) + (row - block) * width;
    };
    if (y.dtype == kDTypeOf<C> && y.steps.column == 1 &&
        rows == std::min(kProductBlock, depth - block)) {
      kernels.pack_rows(static_cast<const C*>(part.data), y.steps.row, rows, columns, place(0));
      continue;
    }
    for (int64_t column = 0; column < columns; column += width) {
      if (column + width > columns) std::fill_n(place(column), rows * width, 0);
      CopyMatrix(part.From(0, column), {place(column), kDTypeOf<C>, {width, 1}}, rows,
                 std::min(width, columns - column));
    }
  }
}

template void PackPanels(const Microkernels<float>&, const MatrixView&, int64_t, int64_t, int64_t,
                         int64_t, float*);
template void PackPanels(const Microkernels<double>&, const MatrixView&, int64_t, int64_t, int64_t,
                         int64_t, double*);

}  // namespace tenon::internal
