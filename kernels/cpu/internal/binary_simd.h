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

// One dense run of output. `out` may be `x` or `y`.
struct BinaryRun {
  const void* x;
  const void* y;
  void* out;
  int64_t count;
  // An operand that repeats is one element.
  bool x_repeats;
  bool y_repeats;
  // Writes past the cache, for an output too large to stay there. FinishStreaming must follow.
  bool streams;
  // For kAddScaled, in the compute type.
  const void* alpha;
};

using BinaryLoop = void (*)(const BinaryRun& run);

// The loop whose operands are `dtype`, and whose output is that or, for a comparison, bool.
BinaryLoop FindBinaryLoop(BinaryOp op, DType dtype);

// Orders this thread's streamed writes before its later ones.
void FinishStreaming();

}  // namespace tenon::internal
