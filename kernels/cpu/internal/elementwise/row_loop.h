// The innermost loops of the elementwise ops.
#pragma once

#include <cstdint>

#include "tenon/core/dtype.h"
#include "tenon/elementwise/internal/function.h"
#include "tenon/kernels/cpu/internal/simd/vector_width.h"

namespace tenon::internal {

struct RowInput {
  enum class Form : uint8_t {
    kDense,
    kOnePerRow,
    kScalar,  // One value of the compute type, so that it is never narrowed to a half.
  };

  const void* data;
  Form form;
  int64_t row_step;  // In elements.
};

// Rows of `count` dense outputs each. `out` may be an input.
struct RowRun {
  const RowInput* inputs;
  void* out;
  int64_t count;
  int64_t rows = 1;
  int64_t out_row_step = 0;
  // May write past the cache, for an output too large to stay there. FinishStreaming must follow.
  bool streams = false;
  // The inputs are too large to be in the cache.
  bool is_cold = false;
};

struct RowLoop {
  void operator()(const RowRun& run) const { function(state, run); }

  void (*function)(const void* state, const RowRun& run);
  const void* state;
  // Shorter rows are better joined into one.
  int64_t shortest_row;
};

// The loop whose inputs are `dtype`, but for a condition, and whose output is that or bool. Only
// the commonest functions have loops for the half types.
RowLoop FindCheapLoop(Function function, DType dtype, VectorWidth width);
RowLoop FindCostlyLoop(Function function, DType dtype, VectorWidth width);

inline RowLoop FindRowLoop(Function function, DType dtype, VectorWidth width) {
  return (InfoOf(function).Is(FunctionInfo::kCostly) ? FindCostlyLoop : FindCheapLoop)(
      function, dtype, width);
}

}  // namespace tenon::internal
