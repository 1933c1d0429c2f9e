// The innermost loops of reductions. They read the floating dtypes, int64 and uint64, and write the
// compute type.
#pragma once

#include "tenon/kernels/functors/reduction.h"

namespace tenon::internal {

struct ReduceLoops {
  // out[r] is dense row r, reduced.
  void (*rows)(const void* x, int64_t row_step, int64_t rows, int64_t length, void* out);
  // out[c] joins x[offsets[i] + c] for each i in turn, from the reducer's identity.
  void (*columns)(const void* x, const int64_t* offsets, int64_t count, int64_t width, void* out);
  // The position of the first element that is `*extreme`, which may be NaN. There must be one.
  int64_t (*find)(const void* x, int64_t length, const void* extreme);
};

ReduceLoops FindReduceLoops(Reducer reducer, DType dtype);

// The dtype that the loops are given for a tensor of `dtype`.
constexpr DType ReducedAs(DType dtype) {
  return IsFloating(dtype) || dtype == DType::kUInt64 ? dtype : DType::kInt64;
}

}  // namespace tenon::internal
