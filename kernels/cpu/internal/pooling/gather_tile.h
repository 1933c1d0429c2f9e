// A channels-last gradient in which each input pixel sums the windows over it, in their order, and
// is written once. A few rows of windows are kept: an average's shares, or for a maximum one byte
// that says which tap won.
#pragma once

#include <cstddef>
#include <optional>

#include "tenon/kernels/cpu/internal/pooling/gather_simd.h"
#include "tenon/kernels/cpu/internal/pooling/pool_job.h"

namespace tenon::internal {

// A tile is one row of the input.
struct GatherPlan {
  static std::optional<GatherPlan> For(const PoolJob& job);

  int64_t tile_count() const { return pool.batch * pool.axes[1].input; }
  int64_t worker_bytes() const { return covers_bytes + starts_bytes + kept_rows * kept_row_bytes; }

  const PoolWindow& pool;
  int64_t element_size;
  GatherLoops loops;
  int64_t covers_bytes;
  int64_t starts_bytes;
  int64_t kept_rows;
  int64_t kept_row_bytes;
};

void PoolTiles(const GatherPlan& plan, PoolData data, std::byte* scratch, int64_t begin,
               int64_t end);

}  // namespace tenon::internal
