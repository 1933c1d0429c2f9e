#include <functional>
#include <numeric>

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/histogram/edge_search.h"
#include "tenon/kernels/cpu/internal/histogram/slice_counter.h"
#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/edge_table.h"

namespace tenon::internal {
namespace {

constexpr int64_t kValuesPerWorker = 1 << 15;

// Threads take whole slices where there are plenty, and otherwise share each slice.
int SliceWorkers(const CpuContext& ctx, const Tensor& x, int64_t slices) {
  const int workers = ctx.WorkersFor(x.numel(), kValuesPerWorker);
  const bool too_small_to_share = ctx.WorkersFor(x.numel() / slices, kValuesPerWorker) < workers;
  const bool plenty = slices >= int64_t{4} * workers;
  return plenty || too_small_to_share ? static_cast<int>(std::min<int64_t>(workers, slices)) : 1;
}

// Exact weights are summed in row-major order, so by one thread and from a contiguous x.
bool SumsInOrder(const CpuContext& ctx, bool weighted) {
  return weighted && ctx.device_context().exact();
}

// How many slices are the interleaved bytes of an image's pixels, and so are counted in one pass.
int InterleavedChannels(const Tensor& x, const Tensor& counts) {
  const int dim = counts.rank() - 2;
  if (dim < 0 || SizeOf(x.dtype()) != 1 || x.strides()[dim] != 1) return 1;
  const int64_t channels = x.shape()[dim];
  for (int i = dim + 1; i < x.rank(); ++i) {
    if (x.shape()[i] != 1 && std::abs(x.strides()[i]) < channels) return 1;
  }
  const int64_t slice_size = x.numel() / (counts.numel() / counts.shape().back());
  return channels <= 4 && CountingPlan::CountsPatterns(x.dtype(), slice_size) ? channels : 1;
}

struct Schedule {
  Schedule(const CpuContext& ctx, const Tensor& x, bool weighted, bool even_bins,
           const Tensor& counts)
      : channels(even_bins && !weighted ? InterleavedChannels(x, counts) : 1),
        bins(counts.shape().back()),
        slices(counts.numel() / bins / channels),
        slice_size(x.numel() / slices),
        slice_workers(SliceWorkers(ctx, x, slices)),
        counting(x.dtype(), slice_size, channels, bins, weighted, even_bins,
                 slice_workers > 1 || SumsInOrder(ctx, weighted)
                     ? 1
                     : ctx.WorkersFor(slice_size, kValuesPerWorker)) {}

  size_t scratch_bytes() const { return slice_workers * counting.bytes(); }

  int channels;
  int64_t bins;
  int64_t slices;  // Of `channels` histograms each.
  int64_t slice_size;
  int slice_workers;
  CountingPlan counting;
};

// What every histogram op counts, and how.
struct Counted {
  const Tensor& x;
  const Tensor* weight;
  bool density;
  int64_t batch_dims;
};

template <typename Rule, typename Total>
void ToDensity(const Rule& rule, int64_t bins, Total* counts) {
  if constexpr (std::is_same_v<Total, double>) {
    const double total = std::accumulate(counts, counts + bins, 0.0);
    for (int64_t bin = 0; bin < bins; ++bin) counts[bin] = rule.Density(bin, counts[bin], total);
  }
}

// Calls `count(plan, reader, slice, scratch, row)` on each slice, with its row cleared.
template <typename CountSlice>
absl::Status CountSlices(const CpuContext& ctx, const Counted& counted, bool even_bins,
                         Tensor* counts, const CountSlice& count) {
  const auto into = [&]<typename Total>(Total* totals) -> absl::Status {
    if (counted.x.numel() == 0) {
      std::fill_n(totals, counts->numel(),
                  counted.density ? std::numeric_limits<Total>::quiet_NaN() : 0);
      return absl::OkStatus();
    }
    const Schedule schedule(ctx, counted.x, counted.weight != nullptr, even_bins, *counts);
    TENON_ASSIGN_OR_RETURN(std::byte * scratch, ctx.Scratch<std::byte>(schedule.scratch_bytes()));
    Tensor x = counted.x;
    if (SumsInOrder(ctx, counted.weight != nullptr) && x.layout() != kContiguous) {
      TENON_ASSIGN_OR_RETURN(x, ctx.device_context().ScratchTensor(x.shape(), x.dtype()));
      TENON_RETURN_IF_ERROR(ctx.device_context().Copy(counted.x, &x));
    }
    const SliceReader reader(x, counted.weight,
                             counted.batch_dims - (schedule.channels > 1 ? 1 : 0),
                             /*keeps_dtype=*/schedule.counting.counts_patterns);
    const int64_t row_size = schedule.channels * schedule.bins;
    ctx.ParallelFor(schedule.slice_workers, schedule.slices,
                    [&](int worker, int64_t begin, int64_t end) {
                      for (int64_t slice = begin; slice < end; ++slice) {
                        Total* row = totals + slice * row_size;
                        std::fill_n(row, row_size, 0);
                        count(schedule.counting, reader, slice,
                              scratch + worker * schedule.counting.bytes(), row);
                      }
                    });
    return absl::OkStatus();
  };
  return counts->dtype() == DType::kInt64 ? into(counts->mutable_data<int64_t>())
                                          : into(counts->mutable_data<double>());
}

absl::Status CountInEvenBins(const CpuContext& ctx, const Counted& counted,
                             const HistogramRequest& request, Tensor* counts) {
  const auto count = [&](const CountingPlan& plan, const SliceReader& reader, int64_t slice,
                         std::byte* scratch, auto* row) {
    CountSlice(ctx, plan, reader, slice, request, scratch, row,
               [&](const BinRule& rule, int channel) {
                 if (counted.density) ToDensity(rule, rule.bins(), row + channel * rule.bins());
               });
  };
  return CountSlices(ctx, counted, /*even_bins=*/true, counts, count);
}

// Each slice's list of edges, which are of `dtype`.
struct ListedBins {
  DType dtype;
  absl::FunctionRef<void(int64_t slice, const void* values, int64_t count, int32_t* slots)> search;
  absl::FunctionRef<void(int64_t slice, double* row)> to_density;
};

absl::Status CountInListedBins(const CpuContext& ctx, const Counted& counted,
                               const ListedBins& listed, Tensor* counts) {
  const auto count = [&]<typename Total>(const CountingPlan& plan, const SliceReader& reader,
                                         int64_t slice, std::byte* scratch, Total* row) {
    const auto find = std::bind_front(listed.search, slice);
    CountFound(ctx, plan, reader, slice, {listed.dtype, find}, scratch, row);
    if constexpr (std::is_same_v<Total, double>) {
      if (counted.density) listed.to_density(slice, row);
    }
  };
  return CountSlices(ctx, counted, /*even_bins=*/false, counts, count);
}

// Values are converted in blocks to the type they are binned in, so no loop here depends on T.
template <typename T>
absl::Status HistogramKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                             int64_t bins, Scalar min, Scalar max, bool density, int64_t batch_dims,
                             Tensor* counts) {
  return CountInEvenBins(ctx, {x, weight, density, batch_dims}, {bins, min, max}, counts);
}

size_t HistogramScratch(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                        int64_t /*bins*/, Scalar /*min*/, Scalar /*max*/, bool /*density*/,
                        int64_t /*batch_dims*/, Tensor* counts) {
  return ScratchFootprint(
      Schedule(ctx, x, weight != nullptr, /*even_bins=*/true, *counts).scratch_bytes());
}

void WriteEdges(const CpuContext& ctx, const Tensor& x, const HistogramRequest& request,
                int64_t batch_dims, Tensor* edges) {
  const int64_t slices = edges->numel() / (request.bins + 1);
  const int slice_workers = SliceWorkers(ctx, x, slices);
  const int sharing = slice_workers > 1 ? 1 : ctx.WorkersFor(x.numel() / slices, kValuesPerWorker);
  std::optional<SliceReader> reader;
  if (x.numel() != 0) reader.emplace(x, nullptr, batch_dims);
  ctx.ParallelFor(slice_workers, slices, [&](int /*worker*/, int64_t begin, int64_t end) {
    for (int64_t slice = begin; slice < end; ++slice) {
      const BinRule rule = RuleFor(x.dtype(), request, [&] {
        return reader ? FindRange(ctx, sharing, *reader, slice) : std::nullopt;
      });
      double* row = edges->mutable_data<double>() + slice * (request.bins + 1);
      for (int64_t i = 0; i <= request.bins; ++i) row[i] = rule.ReportedEdge(i);
    }
  });
}

template <typename T>
absl::Status HistogramEdgesKernel(const CpuContext& ctx, const Tensor& x, int64_t bins, Scalar min,
                                  Scalar max, int64_t batch_dims, Tensor* edges) {
  WriteEdges(ctx, x, {bins, min, max}, batch_dims, edges);
  return absl::OkStatus();
}

template <typename C>
absl::Status CountByEdges(const CpuContext& ctx, const Counted& counted, const Tensor& given,
                          Tensor* counts) {
  TENON_ASSIGN_OR_RETURN(const Tensor table,
                         EdgeTable(ctx.device_context(), given, *counts, kDTypeOf<C>));
  const int64_t bins = counts->shape().back();
  const int64_t lists = table.numel() / (bins + 1);
  const auto list_of = [&](int64_t slice) {
    return EdgeList<C>{table.data<C>() + (lists == 1 ? 0 : slice * (bins + 1)), bins};
  };
  for (int64_t slice = 0; slice < lists; ++slice) {
    const EdgeList<C> list = list_of(slice);
    for (int64_t i = 0; i < bins; ++i) {
      if (!list.IsOrderedAt(i)) return UnorderedEdgesError(i, lists == 1 ? -1 : slice);
    }
  }
  std::optional<EdgeGuide<C>> guide;
  if (lists == 1 && counted.x.numel() > bins + EdgeGuide<C>::kCells) guide.emplace(list_of(0));
  const auto search = [&](int64_t slice, const void* values, int64_t count, int32_t* slots) {
    SearchEdges(list_of(slice), guide ? &*guide : nullptr, static_cast<const C*>(values), count,
                slots);
  };
  const auto density = [&](int64_t slice, double* row) { ToDensity(list_of(slice), bins, row); };
  return CountInListedBins(ctx, counted, {kDTypeOf<C>, search, density}, counts);
}

template <typename T>
absl::Status HistogramByEdgesKernel(const CpuContext& ctx, const Tensor& x, const Tensor& edges,
                                    const Tensor* weight, bool density, int64_t batch_dims,
                                    const EdgeComparison& comparison, Tensor* counts) {
  const auto count =
      VisitDType(comparison.dtype, []<typename U>() { return CountByEdges<ComputeType<U>>; });
  return count(ctx, {x, weight, density, batch_dims}, edges, counts);
}

size_t HistogramByEdgesScratch(const CpuContext& ctx, const Tensor& x, const Tensor& edges,
                               const Tensor* weight, const EdgeComparison& comparison,
                               Tensor* counts) {
  return EdgeTableScratch(edges, *counts, comparison.dtype) +
         ScratchFootprint(
             Schedule(ctx, x, weight != nullptr, /*even_bins=*/false, *counts).scratch_bytes());
}

absl::Status Bincount(const CpuContext& ctx, const Tensor& x, const Tensor* weight, int64_t length,
                      Tensor* counts) {
  if (x.numel() != 0) {
    const int workers = ctx.WorkersFor(x.numel(), kValuesPerWorker);
    const DataRange range =
        FindRange(ctx, workers, SliceReader(x, nullptr, 0), 0).value_or(DataRange{});
    TENON_ASSIGN_OR_RETURN(length, BincountLength(range.min, range.max, length));
  }
  const DType dtype = weight != nullptr ? DType::kFloat64 : DType::kInt64;
  TENON_ASSIGN_OR_RETURN(*counts, ctx.device_context().Empty({length}, dtype));
  return CountInEvenBins(ctx, {x, weight, false, 0}, {length, 0, length}, counts);
}

template <typename T>
absl::Status BincountKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                            int64_t minlength, Tensor* counts) {
  return Bincount(ctx, x, weight, minlength, counts);
}

TENON_REGISTER_KERNEL(histogram_by_edges, kCpu, kAnyLayout, HistogramByEdgesKernel, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Exact()
    .Scratch(HistogramByEdgesScratch);
TENON_REGISTER_KERNEL(bincount, kCpu, kAnyLayout, BincountKernel, bool, TENON_INTEGER_TYPES)
    .Revision(kHistogramRevision)
    .Exact();
TENON_REGISTER_KERNEL(histogram, kCpu, kAnyLayout, HistogramKernel, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Exact()
    .Scratch(HistogramScratch);
TENON_REGISTER_KERNEL(histogram_edges, kCpu, kAnyLayout, HistogramEdgesKernel, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Exact();

}  // namespace
}  // namespace tenon::internal
