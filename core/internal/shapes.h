// Rules about shapes and axes that every layer needs. A size may be kUnknownDim.
#pragma once

#include <algorithm>

#include "tenon/core/tensor_meta.h"

namespace tenon::internal {

// Whether two shapes are equal wherever both are known.
inline bool MayMatch(IntSpan a, IntSpan b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return x == y || x < 0 || y < 0; });
}

inline bool MayBroadcastTo(IntSpan shape, IntSpan whole) {
  return shape.size() <= whole.size() &&
         std::ranges::equal(shape, whole.last(shape.size()), [](int64_t size, int64_t full) {
           return size == full || size == 1 || size == kUnknownDim || full == kUnknownDim;
         });
}

// The axis, counted from the front.
inline absl::StatusOr<int> ResolveAxis(std::string_view name, const TensorMeta& tensor,
                                       int64_t axis) {
  const int rank = tensor.rank();
  if (rank == 0) return InvalidArgument(name, " has rank 0, but must have an axis");
  if (axis >= -rank && axis < rank) return static_cast<int>(axis < 0 ? axis + rank : axis);
  return InvalidArgument("axis is ", axis, ", but must be from ", -rank, " to ", rank - 1);
}

// The same for an axis that infermeta has checked.
constexpr int FromFront(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// The elements in a shape whose sizes are all known.
inline int64_t CountOf(IntSpan shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

inline Dims ToDims(IntSpan values) { return {values.begin(), values.end()}; }

}  // namespace tenon::internal
