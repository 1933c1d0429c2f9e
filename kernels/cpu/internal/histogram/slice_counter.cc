#include "tenon/kernels/cpu/internal/histogram/slice_counter.h"

#include <mutex>

#include "tenon/kernels/cpu/internal/histogram/binner.h"
#include "tenon/kernels/cpu/internal/histogram/counters.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

// Each worker counts alone, as a shared counter would serialise on the fullest bin. Worker 0 counts
// straight into `totals`, and the others' sums join it in a fixed order.
template <typename Total, typename CountPart>
void CountInParts(const CpuContext& ctx, const CountingPlan& plan, int64_t blocks,
                  std::byte* scratch, Total* totals, const CountPart& count_part) {
  const auto own_totals = [&](int worker) {
    return worker == 0 ? totals : reinterpret_cast<Total*>(scratch + worker * plan.worker_bytes);
  };
  const int workers = static_cast<int>(std::min<int64_t>(plan.workers, blocks));
  ctx.ParallelFor(workers, blocks, [&](int worker, int64_t begin, int64_t end) {
    if (worker != 0) std::fill_n(own_totals(worker), plan.slots, 0);
    auto* tables =
        reinterpret_cast<uint32_t*>(scratch + worker * plan.worker_bytes + plan.totals_bytes);
    count_part(begin, end, tables, own_totals(worker));
  });
  for (int worker = 1; worker < workers; ++worker) {
    const Total* part = own_totals(worker);
    for (int64_t slot = 0; slot < plan.slots; ++slot) totals[slot] += part[slot];
  }
}

// Calls `visit(value, count)` for each value that occurs.
template <typename Visit>
void ForEachPattern(DType dtype, const int64_t* counts, const Visit& visit) {
  VisitDType(dtype, [&]<typename T>() {
    if constexpr (sizeof(T) <= 2) {
      using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>;
      for (int pattern = 0; pattern <= std::numeric_limits<Bits>::max(); ++pattern) {
        if (counts[pattern] == 0) continue;
        if constexpr (std::is_same_v<T, bool>) {
          visit(pattern != 0, counts[pattern]);  // Other libraries' bools may hold any byte.
        } else {
          visit(ComputeType<T>(std::bit_cast<T>(static_cast<Bits>(pattern))), counts[pattern]);
        }
      }
    }
  });
}

void CountPatterns(const CpuContext& ctx, const CountingPlan& plan, const SliceReader& reader,
                   int64_t slice, std::byte* scratch, int64_t* counts) {
  const DType dtype = reader.dtype();
  std::fill_n(counts, plan.slots, 0);
  CountInParts(ctx, plan, reader.blocks(), scratch, counts,
               [&](int64_t begin, int64_t end, uint32_t* tables, int64_t* own) {
                 Counters counters(plan.slots, plan.values_per_worker, tables, own, plan.channels);
                 reader.Read({slice, begin, end}, dtype, false,
                             [&](const void* values, const double*, int64_t count) {
                               if (SizeOf(dtype) == 1)
                                 return counters.Add(static_cast<const uint8_t*>(values), count,
                                                     values, 1);
                               counters.Add(static_cast<const uint16_t*>(values), count, values, 2);
                             });
                 counters.Flush();
               });
}

template <typename Total>
BinRule BinPatterns(DType dtype, const int64_t* counts, const HistogramRequest& request,
                    Total* totals) {
  const BinRule rule = RuleFor(dtype, request, [&]() -> std::optional<DataRange> {
    float low = std::numeric_limits<float>::max();  // Floats hold every value of these dtypes.
    float high = -low;
    ForEachPattern(dtype, counts, [&](float value, int64_t) {
      if (!std::isfinite(value)) return;
      low = std::min(low, value);
      high = std::max(high, value);
    });
    if (low > high) return std::nullopt;
    return DataRange{low, high};
  });
  ForEachPattern(dtype, counts, [&](auto value, int64_t count) {
    if (const int64_t bin = rule.BinOf(value); bin < request.bins)
      totals[bin] += static_cast<Total>(count);
  });
  return rule;
}

}  // namespace

std::optional<DataRange> FindRange(const CpuContext& ctx, int workers, const SliceReader& reader,
                                   int64_t slice) {
  std::optional<DataRange> range;
  std::mutex mutex;
  ctx.ParallelFor(workers, reader.blocks(), [&](int, int64_t begin, int64_t end) {
    const std::optional<DataRange> part = reader.FiniteRange({slice, begin, end});
    const std::scoped_lock lock(mutex);
    Widen(range, part);
  });
  return range;
}

CountingPlan::CountingPlan(DType dtype, int64_t slice_size, int interleaved, int64_t bins,
                           bool weighted, bool even_bins, int sharing_workers)
    : channels(interleaved),
      counts_patterns(even_bins && !weighted && CountsPatterns(dtype, slice_size)),
      is_weighted(weighted),
      slots(counts_patterns ? int64_t{channels} << (8 * SizeOf(dtype)) : bins) {
  // Another worker is another set of totals to clear and add up.
  workers = static_cast<int>(std::clamp<int64_t>(slice_size / (2 * slots), 1, sharing_workers));
  values_per_worker = slice_size / workers;
  totals_bytes = workers > 1 || counts_patterns ? WholeLines(slots * int64_t{sizeof(int64_t)}) : 0;
  const int64_t entries = weighted ? 0 : Counters<int64_t>::TableEntries(slots, values_per_worker);
  worker_bytes = totals_bytes + entries * int64_t{sizeof(uint32_t)};
}

template <typename Total>
void CountFound(const CpuContext& ctx, const CountingPlan& plan, const SliceReader& reader,
                int64_t slice, BinFinder finder, std::byte* scratch, Total* totals) {
  const auto count_part = [&](int64_t begin, int64_t end, auto* tables, Total* own) {
    Counters<Total> counters(plan.slots, plan.is_weighted ? 0 : plan.values_per_worker, tables,
                             own);
    alignas(kAlignment) std::array<int32_t, SliceReader::kBlock + kSlotSlack> slots;
    const auto count_block = [&](const void* values, const double* weights, int64_t count) {
      finder.find(values, count, slots.data());
      if (weights == nullptr)
        return counters.Add(slots.data(), count, values, SizeOf(finder.dtype));
      for (int64_t i = 0; i < count; ++i) {
        if (slots[i] < plan.slots) own[slots[i]] += static_cast<Total>(weights[i]);
      }
    };
    reader.Read({slice, begin, end}, finder.dtype, plan.is_weighted, count_block);
    counters.Flush();
  };
  CountInParts(ctx, plan, reader.blocks(), scratch, totals, count_part);
}

template <typename Total>
void CountSlice(const CpuContext& ctx, const CountingPlan& plan, const SliceReader& reader,
                int64_t slice, const HistogramRequest& request, std::byte* scratch, Total* totals,
                OnCounted on_counted) {
  if (plan.counts_patterns) {
    auto* counts = reinterpret_cast<int64_t*>(scratch);
    CountPatterns(ctx, plan, reader, slice, scratch, counts);
    for (int channel = 0; channel < plan.channels; ++channel) {
      const int64_t* own = counts + channel * (plan.slots / plan.channels);
      on_counted(BinPatterns(reader.dtype(), own, request, totals + channel * request.bins),
                 channel);
    }
    return;
  }
  const BinRule rule =
      RuleFor(reader.dtype(), request, [&] { return FindRange(ctx, plan.workers, reader, slice); });
  const Binner binner(rule, reader.dtype());
  CountFound(ctx, plan, reader, slice, {binner.input_dtype(), binner}, scratch, totals);
  on_counted(rule, 0);
}

template void CountFound(const CpuContext&, const CountingPlan&, const SliceReader&, int64_t,
                         BinFinder, std::byte*, int64_t*);
template void CountFound(const CpuContext&, const CountingPlan&, const SliceReader&, int64_t,
                         BinFinder, std::byte*, double*);
template void CountSlice(const CpuContext&, const CountingPlan&, const SliceReader&, int64_t,
                         const HistogramRequest&, std::byte*, int64_t*, OnCounted);
template void CountSlice(const CpuContext&, const CountingPlan&, const SliceReader&, int64_t,
                         const HistogramRequest&, std::byte*, double*, OnCounted);

}  // namespace tenon::internal
