#include "tenon/core/layout.h"

#include <algorithm>

namespace tenon {
namespace {

// The axis that is `position` steps out from the innermost.
size_t AxisAt(size_t position, size_t rank, Layout layout) {
  if (layout != Layout::kChannelsLast || rank < 3) return rank - 1 - position;
  if (position == 0) return 1;
  return position == rank - 1 ? 0 : rank - position;
}

bool IsDense(IntSpan shape, IntSpan strides, Layout layout) {
  int64_t expected = 1;
  for (size_t position = 0; position < shape.size(); ++position) {
    const size_t axis = AxisAt(position, shape.size(), layout);
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

bool IsEmpty(IntSpan shape) { return std::ranges::find(shape, 0) != shape.end(); }

}  // namespace

Layout LayoutOf(IntSpan shape, IntSpan strides) {
  if (IsDense(shape, strides, Layout::kContiguous) || IsEmpty(shape)) return Layout::kContiguous;
  return IsDense(shape, strides, Layout::kChannelsLast) ? Layout::kChannelsLast : Layout::kStrided;
}

Dims DenseStrides(IntSpan shape, Layout layout) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (size_t position = 0; position < shape.size(); ++position) {
    const size_t axis = AxisAt(position, shape.size(), layout);
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool DenseLayoutsCoincide(IntSpan shape) {
  return shape.size() < 3 || shape[1] == 1 || IsEmpty(shape) ||
         std::ranges::all_of(shape.subspan(2), [](int64_t size) { return size == 1; });
}

std::string_view Name(Layout layout) {
  switch (layout) {
    case Layout::kContiguous:
      return "contiguous";
    case Layout::kChannelsLast:
      return "channels_last";
    case Layout::kStrided:
      return "strided";
    case Layout::kAny:
      return "any";
  }
  return "an unknown layout";
}

}  // namespace tenon
