// Averages of a few float32 taps in `sum`'s order, which for so few is one tree of additions.
#pragma once

#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::internal {

// Windows in rows and columns. Each axis has x's stride and then out's.
struct ShortSums {
  std::array<int64_t, kSumLanes> taps;  // Their offsets from a window's first.
  StridedAxes<2>::Axis rows;
  StridedAxes<2>::Axis columns;
  float divisor;
};

using ShortSumLoop = void (*)(const ShortSums& sums, const float* x, float* out);

// For 1 to kSumLanes taps.
ShortSumLoop FindShortSumLoop(int64_t taps);

}  // namespace tenon::internal
