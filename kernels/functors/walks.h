// Where the elements of a reduction or a matrix product lie, for tensors of any strides. These take
// tenon's tensors or a plug-in's, and are plain data that a CUDA kernel can be given.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace tenon {

// Nested loops over kTensors tensors at once, outermost first. Strides are in elements.
template <size_t kTensors>
struct StridedAxes {
  using Offsets = std::array<int64_t, kTensors>;

  struct Axis {
    int64_t size = 1;
    Offsets strides = {};
  };

  // Adds a loop inside the others, or joins it to the last where it continues that.
  constexpr void Append(Axis axis) {
    count *= axis.size;
    if (axis.size == 1) return;
    bool joins = rank > 0;
    for (size_t i = 0; joins && i < kTensors; ++i) {
      joins = axes[rank - 1].strides[i] == axis.strides[i] * axis.size;
    }
    if (joins) axis.size *= axes[--rank].size;
    axes[rank++] = axis;
  }

  constexpr Axis innermost() const { return rank > 0 ? axes[rank - 1] : Axis(); }

  // Each tensor's offset at the `index`th of the `count` positions.
  constexpr Offsets At(int64_t index) const {
    Offsets offsets{};
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t outer = axis > 0 ? index / axes[axis].size : 0;
      const int64_t digit = index - outer * axes[axis].size;
      for (size_t i = 0; i < kTensors; ++i) offsets[i] += digit * axes[axis].strides[i];
      index = outer;
    }
    return offsets;
  }

  int rank = 0;
  int64_t count = 1;
  std::array<Axis, 16> axes = {};
};

// x cut into rows along some of its axes. Offset 0 is x's and offset 1 is out's, which has either
// x's shape or one element for each row.
struct RowWalk {
  // `axes` may be negative, and none stands for all.
  static RowWalk Of(const auto& x, const auto& axes, const auto& out) {
    const int rank = x.rank();
    uint32_t along = std::size(axes) == 0 ? ~0U : 0;
    for (const int64_t axis : axes)
      along |= 1U << (axis < 0 ? std::max<int64_t>(axis + rank, 0) : axis);
    RowWalk walk;
    std::array<StridedAxes<2>::Axis, 16> kept;
    int kept_count = 0;
    for (int dim = 0, out_dim = 0; dim < rank; ++dim) {
      const bool is_along = (along >> dim & 1) != 0;
      StridedAxes<2>::Axis axis{x.shape()[dim], {x.strides()[dim], 0}};
      if (!is_along || out.rank() == rank) {
        if (out.shape()[out_dim] != 1) axis.strides[1] = out.strides()[out_dim];
        ++out_dim;
      }
      if (is_along) {
        walk.elements.Append(axis);
        continue;
      }
      int place = kept_count++;
      for (; place > 0 && Gap(kept[place - 1]) < Gap(axis); --place) kept[place] = kept[place - 1];
      kept[place] = axis;
    }
    for (int i = 0; i < kept_count; ++i) walk.rows.Append(kept[i]);
    return walk;
  }

  StridedAxes<2> rows;      // In the order of x's memory.
  StridedAxes<2> elements;  // Of one row, in row-major order.

 private:
  // Rows that repeat each other go outermost.
  static constexpr int64_t Gap(const StridedAxes<2>::Axis& axis) {
    const int64_t stride = axis.strides[0];
    return stride == 0 ? INT64_MAX : std::max(stride, -stride);
  }
};

// The distances, in elements, between a matrix's rows and between its columns.
struct MatrixSteps {
  int64_t row = 0;
  int64_t column = 0;
};

// A matmul as a batch of (m, k) times (k, n). The batch's offsets are x's, y's and out's.
struct MatmulWalk {
  static MatmulWalk Of(const auto& x, const auto& y, const auto& out) {
    const bool has_rows = x.rank() > 1;
    const bool has_columns = y.rank() > 1;
    MatmulWalk walk;
    walk.k = x.shape()[x.rank() - 1];
    walk.x = {has_rows ? StrideOf(x, 2) : 0, StrideOf(x, 1)};
    walk.y = {StrideOf(y, has_columns ? 2 : 1), has_columns ? StrideOf(y, 1) : 0};
    int dims = out.rank();
    if (has_columns) {
      walk.n = out.shape()[--dims];
      walk.out.column = out.strides()[dims];
    }
    if (has_rows) {
      walk.m = out.shape()[--dims];
      walk.out.row = out.strides()[dims];
    }
    for (int dim = 0; dim < dims; ++dim) {
      const int from_end = dims - dim + 2;
      walk.batch.Append(
          {out.shape()[dim], {StrideOf(x, from_end), StrideOf(y, from_end), out.strides()[dim]}});
    }
    return walk;
  }

  // Along a dim that is counted from 1 at the end. 0 where the tensor broadcasts along it.
  static int64_t StrideOf(const auto& tensor, int from_end) {
    const int dim = tensor.rank() - from_end;
    return dim < 0 || tensor.shape()[dim] == 1 ? 0 : tensor.strides()[dim];
  }

  int64_t m = 1;
  int64_t k = 1;
  int64_t n = 1;
  MatrixSteps x;
  MatrixSteps y;
  MatrixSteps out;
  StridedAxes<3> batch;
};

}  // namespace tenon
