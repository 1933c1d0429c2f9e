// The named variants of the CPU's pooling kernel, and the choice between them.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "tenon/core/status.h"
#include "tenon/kernels/cpu/internal/pooling/gather_tile.h"
#include "tenon/kernels/cpu/internal/pooling/separable_tile.h"
#include "tenon/kernels/cpu/internal/pooling/small_window_tile.h"
#include "tenon/kernels/cpu/internal/pooling/whole_plane_tile.h"
#include "tenon/kernels/cpu/internal/pooling/window_tile.h"

namespace tenon::internal {

// The variant chosen for a job, and its tiles. It refers to the job's window.
class PoolPlan {
 public:
  using Tiles =
      std::variant<SmallWindowPlan, WholePlanePlan, GatherPlan, SeparablePlan, WindowPlan>;

  static PoolPlan For(const PoolJob& job);

  std::string_view variant() const { return variant_; }
  bool gathers() const { return std::holds_alternative<GatherPlan>(tiles_); }
  int64_t tile_count() const;
  int64_t worker_bytes() const;

  // Does tiles [begin, end). `scratch` has worker_bytes() bytes.
  void RunTiles(PoolData data, std::byte* scratch, int64_t begin, int64_t end) const;

 private:
  PoolPlan(std::string_view variant, Tiles tiles) : variant_(variant), tiles_(std::move(tiles)) {}

  PoolPlan OrQuicker(const PoolJob& job) const;

  std::string_view variant_;
  Tiles tiles_;
};

std::vector<std::string_view> PoolVariants();

// For tests and benchmarks: gives one variant every job that it can do, in the whole process. An
// empty name restores the usual choice. No pooling call may be running.
absl::Status ForcePoolVariant(std::string_view name);

}  // namespace tenon::internal
