// The inner loops of a channels-last gradient that each input pixel gathers from its windows.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "tenon/kernels/cpu/internal/simd/vector_width.h"

namespace tenon::internal {

// A tap's number within its window then fits a byte.
inline constexpr int kMostGatheredTaps = 16;  // Along each axis.

// A window that has a tap on some position along an axis, and which of its taps that is.
struct Cover {
  int32_t window;
  int32_t tap;
};

// Neighbouring windows of a row that are clipped alike. Distances are in elements.
struct WinnerRun {
  struct Tap {
    int32_t offset;
    int32_t number;
  };

  const void* x;
  absl::Span<const Tap> taps;
  int64_t windows;
  int64_t window_step;
  int64_t channels;
  uint8_t* winners;
};

struct GatherRow {
  // A row of windows over this one.
  struct Source {
    // With `winners` the gradient itself, and otherwise its shares, in the type that they sum in.
    const void* values;
    const uint8_t* winners;
    int32_t first_tap;
  };

  absl::Span<const Source> sources;
  // Column i's are from starts[i] up to starts[i + 1].
  const Cover* covers;
  const int32_t* starts;
  int64_t columns;
  int64_t channels;
  void* out;
  bool streams;  // Then each pixel is whole aligned lines. FinishStreaming must follow.
};

// The channels must fill a vector.
struct GatherLoops {
  int64_t lanes;
  void (*find_winners)(const WinnerRun& run);
  void (*divide)(const void* grad, int64_t count, double divisor, void* shares);
  void (*gather_won)(const GatherRow& row);
  void (*gather_shares)(const GatherRow& row);
};

GatherLoops FindGatherLoops(DType dtype, VectorWidth width);

}  // namespace tenon::internal
