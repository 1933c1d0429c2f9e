// The histogram of one slice at a time, on one worker or shared between several.
#pragma once

#include "tenon/core/cpu_context.h"
#include "tenon/kernels/cpu/internal/histogram/slice_reader.h"

namespace tenon::internal {

// Unset if no value is finite.
std::optional<DataRange> FindRange(const CpuContext& ctx, int workers, const SliceReader& reader,
                                   int64_t slice);

// How slices of one size and dtype are counted, and the scratch that takes.
struct CountingPlan {
  CountingPlan(DType dtype, int64_t slice_size, int interleaved, int64_t bins, bool weighted,
               bool even_bins, int sharing_workers);

  // Narrow dtypes have few bit patterns. With enough values it is quicker to count those, and to
  // bin each pattern once afterwards.
  static bool CountsPatterns(DType dtype, int64_t slice_size) {
    return SizeOf(dtype) <= 2 && slice_size >= int64_t{16} << (8 * SizeOf(dtype));
  }

  int64_t bytes() const { return workers * worker_bytes; }

  int workers;
  int channels;  // Above 1, a slice's values are those of so many histograms in turn.
  bool counts_patterns;
  bool is_weighted;
  int64_t slots;  // Each channel's patterns, or bins.
  int64_t values_per_worker;
  int64_t totals_bytes;  // A worker's scratch is its totals, if it needs its own, and its tables.
  int64_t worker_bytes;
};

// Converts values to `dtype`, and then writes each one's bin to `slots`, or the number of bins.
struct BinFinder {
  DType dtype;
  absl::FunctionRef<void(const void* values, int64_t count, int32_t* slots)> find;
};

// Adds a slice's counts or weights to `totals`. The plan must not count patterns.
template <typename Total>
void CountFound(const CpuContext& ctx, const CountingPlan& plan, const SliceReader& reader,
                int64_t slice, BinFinder finder, std::byte* scratch, Total* totals);

using OnCounted = absl::FunctionRef<void(const BinRule& rule, int channel)>;

// The same for even bins, with any plan. `totals` has a row for each channel.
template <typename Total>
void CountSlice(const CpuContext& ctx, const CountingPlan& plan, const SliceReader& reader,
                int64_t slice, const HistogramRequest& request, std::byte* scratch, Total* totals,
                OnCounted on_counted);

}  // namespace tenon::internal
