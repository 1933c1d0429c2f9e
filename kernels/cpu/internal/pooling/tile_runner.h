// Shares a plan's tiles between threads, each with scratch of its own.
#pragma once

#include "tenon/core/cpu_context.h"

namespace tenon::internal {

// A Plan has tile_count() and worker_bytes().
template <typename Plan>
class TileRunner {
 public:
  // `bytes` is the size of the larger tensor.
  TileRunner(const CpuContext& ctx, const Plan& plan, int64_t bytes)
      : ctx_(ctx),
        plan_(plan),
        workers_(static_cast<int>(
            std::min<int64_t>(ctx.WorkersFor(bytes, kBytesPerWorker), plan.tile_count()))) {}

  size_t scratch_bytes() const { return workers_ * plan_.worker_bytes(); }

  // Calls `tiles(scratch, begin, end)` on each worker's share.
  template <typename Tiles>
  void RunIn(std::byte* scratch, const Tiles& tiles) const {
    ctx_.ParallelFor(workers_, plan_.tile_count(), [&](int worker, int64_t begin, int64_t end) {
      tiles(scratch + worker * plan_.worker_bytes(), begin, end);
    });
  }

  template <typename Tiles>
  absl::Status Run(const Tiles& tiles) const {
    TENON_ASSIGN_OR_RETURN(std::byte * scratch, ctx_.Scratch<std::byte>(scratch_bytes()));
    RunIn(scratch, tiles);
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kBytesPerWorker = 64 << 10;

  const CpuContext& ctx_;
  const Plan& plan_;
  int workers_;
};

inline int64_t BytesOf(const Tensor& tensor) { return tensor.numel() * SizeOf(tensor.dtype()); }

// A tensor whose planes have one element is in both layouts, and says that it is contiguous.
inline bool EitherIsChannelsLast(const Tensor& unpooled, const Tensor& pooled) {
  return unpooled.layout() == kChannelsLast || pooled.layout() == kChannelsLast;
}

}  // namespace tenon::internal

// Registers a pooling kernel for both dense layouts.
// NOLINTBEGIN(bugprone-macro-parentheses): `Family` is a type.
#define TENON_CPU_POOLING(op, Family, ...)                                    \
  TENON_REGISTER_KERNEL(op, kCpu, kContiguous, Family::Kernel, __VA_ARGS__)   \
      .Scratch(Family::Scratch)                                               \
      .Variant(Family::Variant)                                               \
      .Exact();                                                               \
  TENON_REGISTER_KERNEL(op, kCpu, kChannelsLast, Family::Kernel, __VA_ARGS__) \
      .Scratch(Family::Scratch)                                               \
      .Variant(Family::Variant)                                               \
      .Exact()
// NOLINTEND(bugprone-macro-parentheses)
