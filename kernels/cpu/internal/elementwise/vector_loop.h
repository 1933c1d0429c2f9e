// One function's loop over whole vectors, which is the state of its RowLoop.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tenon::internal {

// Where a loop reads one operand. Distances are in bytes.
struct Cursor {
  const std::byte* at;
  int64_t step;  // From one vector of the compute type to the next. 0 repeats a vector.
  int64_t row_step;
  bool holds_floats;  // In a loop for halves, a scalar does.
};

struct VectorRun {
  std::array<Cursor, 3> inputs;
  std::byte* out;
  int64_t vectors;  // Of output, in each row. It is at least 1, as is the next.
  int64_t rows;
  int64_t out_row_step;
  bool streams;  // Then `out` is aligned.
};

struct VectorLoop {
  void (*run)(const VectorRun& run);
  uint8_t arity;
  std::array<uint8_t, 3> input_sizes;
  uint8_t compute_size;
  uint8_t out_size;
  uint8_t step;   // The elements in one vector of output.
  uint8_t lanes;  // And in one of the compute type.
};

}  // namespace tenon::internal
