// A pooling call, as every variant of the CPU kernel is given it.
#pragma once

#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/cpu/internal/pooling/window_simd.h"

namespace tenon::internal {

// All that a plan depends on. Both layouts are planes of pixels: a contiguous tensor has N * C
// planes of one-element pixels, and a channels-last one N planes of C-element pixels.
struct PoolJob {
  int64_t planes() const { return channels_last ? window.batch : window.batch * window.channels; }
  int64_t pixel() const { return channels_last ? window.channels : 1; }
  bool averages() const { return reduction == Reduction::kAverage; }
  bool spreads() const { return reduction == Reduction::kSpread; }
  // Whether the result is maxima or averages and nothing else.
  bool only_reduces() const { return !spreads() && !with_indices; }

  const PoolWindow& window;
  DType dtype;
  bool channels_last;
  Reduction reduction;
  bool with_indices = false;
};

// Under kSpread `pooled` is read and `unpooled` written, and otherwise the other way round.
struct PoolData {
  void* unpooled;
  void* pooled;
  int64_t* indices = nullptr;
  // A max pool's input. A gathered gradient then goes to each window's winner, and is not shared.
  const void* x = nullptr;
};

}  // namespace tenon::internal
