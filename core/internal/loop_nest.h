// The fewest nested loops that visit several strided operands together.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tenon/core/tensor.h"

namespace tenon::internal {

// Axis 0 is the innermost. Axes follow operand 0's strides, smallest first, and are merged where
// every operand allows. There are always at least two, so callers can think in rows and columns.
template <size_t kOperands>
class LoopNest {
 public:
  using PerOperand = std::array<int64_t, kOperands>;

  struct Axis {
    int64_t size;
    PerOperand strides;  // In elements.
  };

  // Each operand is broadcast to `shape`, which is not empty; a null one stays on one element. The
  // first `skip` dims are left out.
  LoopNest(IntSpan shape, const std::array<const Tensor*, kOperands>& operands, size_t skip = 0) {
    for (size_t dim = shape.size(); dim-- > skip;) {
      if (shape[dim] == 1) continue;
      Axis axis{shape[dim], {}};
      for (size_t i = 0; i < kOperands; ++i)
        axis.strides[i] = Stride(operands[i], shape.size() - dim);
      Insert(axis);
    }
    Merge();
    while (rank_ < 2) axes_[rank_++] = {1, {}};
  }

  int rank() const { return rank_; }
  const Axis& operator[](int axis) const { return axes_[axis]; }

  // How many positions the axes from `first` outwards have.
  int64_t Count(int first) const {
    int64_t count = 1;
    for (int axis = first; axis < rank_; ++axis) count *= axes_[axis].size;
    return count;
  }

  // Each operand's offset at the `position`th of those.
  PerOperand Offsets(int first, int64_t position) const {
    PerOperand offsets{};
    for (int axis = first; position != 0; ++axis) {
      const int64_t index = position % axes_[axis].size;
      position /= axes_[axis].size;
      for (size_t i = 0; i < kOperands; ++i) offsets[i] += index * axes_[axis].strides[i];
    }
    return offsets;
  }

  // If `operand` is denser along an outer axis than along the columns, makes that axis the rows and
  // returns true: square tiles then use every cache line that they touch.
  bool TileForTransposed(size_t operand) {
    const auto gap = [&](int axis) { return std::abs(axes_[axis].strides[operand]); };
    int densest = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      if (gap(axis) != 0 && gap(axis) < gap(densest)) densest = axis;
    }
    if (densest != 0) std::swap(axes_[1], axes_[densest]);
    return densest != 0;
  }

  void SwapRowsAndColumns() { std::swap(axes_[0], axes_[1]); }

 private:
  static int64_t Stride(const Tensor* tensor, size_t from_end) {
    if (tensor == nullptr || from_end > tensor->shape().size()) return 0;
    const size_t dim = tensor->shape().size() - from_end;
    return tensor->shape()[dim] == 1 ? 0 : tensor->strides()[dim];
  }

  void Insert(const Axis& axis) {
    int at = rank_++;
    for (; at > 0 && std::abs(axes_[at - 1].strides[0]) > std::abs(axis.strides[0]); --at) {
      axes_[at] = axes_[at - 1];
    }
    axes_[at] = axis;
  }

  void Merge() {
    int last = 0;
    for (int axis = 1; axis < rank_; ++axis) {
      bool continues = true;
      for (size_t i = 0; i < kOperands; ++i) {
        continues &= axes_[axis].strides[i] == axes_[last].strides[i] * axes_[last].size;
      }
      if (continues) {
        axes_[last].size *= axes_[axis].size;
      } else {
        axes_[++last] = axes_[axis];
      }
    }
    rank_ = std::min(rank_, last + 1);
  }

  std::array<Axis, kMaxRank> axes_;
  int rank_ = 0;
};

// A rectangle of a nest's rows and columns.
template <size_t kOperands>
struct Tile {
  std::array<int64_t, kOperands> offsets;
  int64_t rows;
  int64_t columns;
};

// Cuts a nest into tiles of at most `rows` by `columns`, numbered so that threads can share them.
template <size_t kOperands>
class Tiling {
 public:
  Tiling(const LoopNest<kOperands>& nest, int64_t rows, int64_t columns)
      : nest_(nest),
        rows_(rows),
        columns_(columns),
        down_((nest[1].size - 1) / rows + 1),
        across_((nest[0].size - 1) / columns + 1) {}

  int64_t count() const { return across_ * down_ * nest_.Count(2); }

  template <typename Visit>
  void ForEach(int64_t begin, int64_t end, const Visit& visit) const {
    int64_t column = begin % across_ * columns_;
    int64_t row = begin / across_ % down_ * rows_;
    int64_t outer = begin / across_ / down_;
    auto corner = nest_.Offsets(2, outer);
    for (int64_t index = begin; index < end; ++index, column += columns_) {
      if (column >= nest_[0].size) {
        column = 0;
        row += rows_;
      }
      if (row >= nest_[1].size) {
        row = 0;
        corner = nest_.Offsets(2, ++outer);
      }
      Tile<kOperands> tile{corner, std::min(rows_, nest_[1].size - row),
                           std::min(columns_, nest_[0].size - column)};
      for (size_t i = 0; i < kOperands; ++i) {
        tile.offsets[i] += row * nest_[1].strides[i] + column * nest_[0].strides[i];
      }
      visit(tile);
    }
  }

 private:
  const LoopNest<kOperands>& nest_;
  int64_t rows_;
  int64_t columns_;
  int64_t down_;
  int64_t across_;
};

}  // namespace tenon::internal
