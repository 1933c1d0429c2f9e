// The innermost loops of the binary ops.
#pragma once

#include <cstdint>

#include "tenon/core/dtype.h"

namespace tenon::internal {

// Greater and greater-or-equal are these with their operands swapped.
enum class BinaryOp : uint8_t {
  kAdd,
  kAddScaled,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
};

constexpr bool IsComparison(BinaryOp op) { return op >= BinaryOp::kEqual; }

struct BinaryInput {
  enum class Form : uint8_t {
    kDense,
    kOnePerRow,
    kScalar,  // One value of the compute type, so that it is never narrowed to a half.
  };

  const void* data;
  Form form;
  int64_t row_step = 0;  // In elements.
};

// Rows of `count` dense outputs each. `out` may be `x` or `y`.
struct BinaryRun {
  BinaryInput x;
  BinaryInput y;
  void* out;
  int64_t count;
  int64_t rows = 1;
  int64_t out_row_step = 0;
  // Writes past the cache, for an output too large to stay there. FinishStreaming must follow.
  bool streams = false;
  // For kAddScaled, in the compute type.
  const void* alpha = nullptr;
};

struct BinaryLoop {
  void (*run)(const BinaryRun& run);
  // Shorter rows are done one element at a time.
  int64_t shortest_vector_row;
};

// The loop whose operands are `dtype`, and whose output is that or, for a comparison, bool.
BinaryLoop FindBinaryLoop(BinaryOp op, DType dtype);

// Orders this thread's streamed writes before its later ones.
void FinishStreaming();

}  // namespace tenon::internal
