// Runs a float32 program on a few vectors at a time, which stay in registers from step to step.
#pragma once

#include <array>
#include <cstddef>

#include "absl/types/span.h"
#include "tenon/kernels/cpu/internal/elementwise/row_loop.h"
#include "tenon/kernels/cpu/internal/elementwise/vector_loop.h"

namespace tenon::internal {

inline constexpr int kAccumulatorVectors = 8;

struct Instruction {
  // Each changes the accumulator, but for the last three.
  enum class Code : uint8_t {
    kLoad,
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kDivide,
    kDivideInto,
    kSqrt,
    kRelu,
    kRoundToFloat16,
    kRoundToBFloat16,
    kFetchAhead,
    kSave,
    kCall,  // A function's own loop, from memory to the first operand.
  };

  // Steps are in floats. With `is_one`, one value serves the whole accumulator.
  struct Place {
    const float* first;
    int64_t row_step;
    int32_t column_step;
    bool is_one;
  };

  Code code;
  const VectorLoop* loop;
  const Place* operands;
};

struct AccumulatorLoop {
  int64_t width;  // The floats in the accumulator, of which a row must have a whole number.
  void (*run)(absl::Span<const Instruction> instructions, const RowRun& run);
};

AccumulatorLoop FindAccumulatorLoop();

}  // namespace tenon::internal
