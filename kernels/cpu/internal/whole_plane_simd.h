// The maximum or the average of each of many small contiguous planes: global pooling.
#pragma once

#include <cstddef>

#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/cpu/internal/memory.h"
#include "tenon/kernels/cpu/internal/vector_width.h"

namespace tenon::internal {

struct WholePlaneLoop {
  int64_t lanes;
  // Each plane has `size` elements, which fill at least one vector.
  void (*run)(const void* from, void* to, int64_t planes, int64_t size, double divisor);
};

// A tile is as many planes as a vector has lanes.
struct WholePlanePlan {
  static bool Suits(const PoolWindow& window, DType dtype, bool averages);

  WholePlanePlan(const PoolWindow& window, DType dtype, bool averages);

  int64_t tile_count() const { return Blocks(planes, loop.lanes); }
  static int64_t worker_bytes() { return 0; }

  const PoolWindow& pool;
  int64_t element_size;
  int64_t planes;
  WholePlaneLoop loop;
};

// Pools tiles [begin, end) of `plan`.
void PoolTiles(const WholePlanePlan& plan, const void* x, void* values, std::byte* scratch,
               int64_t begin, int64_t end);

}  // namespace tenon::internal
