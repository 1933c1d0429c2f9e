#include <numeric>

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/slice_counter.h"

namespace tenon::internal {
namespace {

constexpr int64_t kValuesPerWorker = 1 << 15;

// Threads take whole slices where there are plenty, and otherwise share each slice.
struct Schedule {
  Schedule(const CpuContext& ctx, const Tensor& x, bool weighted, int64_t bins,
           const Tensor& counts)
      : slices(counts.numel() / bins),
        slice_size(x.numel() / slices),
        slice_workers(SliceWorkers(ctx, x)),
        counting(x.dtype(), slice_size, bins, weighted,
                 slice_workers > 1 ? 1 : ctx.WorkersFor(slice_size, kValuesPerWorker)) {}

  int SliceWorkers(const CpuContext& ctx, const Tensor& x) const {
    const int workers = ctx.WorkersFor(x.numel(), kValuesPerWorker);
    const bool too_small_to_share = ctx.WorkersFor(slice_size, kValuesPerWorker) < workers;
    const bool plenty = slices >= int64_t{4} * workers;
    return plenty || too_small_to_share ? static_cast<int>(std::min<int64_t>(workers, slices)) : 1;
  }

  size_t scratch_bytes() const { return slice_workers * counting.bytes(); }

  int64_t slices;
  int64_t slice_size;
  int slice_workers;
  CountingPlan counting;
};

void ToDensity(const BinRule& rule, double* counts) {
  const double total = std::accumulate(counts, counts + rule.bins(), 0.0);
  for (int64_t bin = 0; bin < rule.bins(); ++bin)
    counts[bin] = rule.Density(bin, counts[bin], total);
}

template <typename Total>
absl::Status CountSlices(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                         const HistogramRequest& request, bool density, int64_t batch_dims,
                         Tensor* counts) {
  auto* totals = counts->mutable_data<Total>();
  if (x.numel() == 0) {
    std::fill_n(totals, counts->numel(), density ? std::numeric_limits<Total>::quiet_NaN() : 0);
    return absl::OkStatus();
  }
  const Schedule schedule(ctx, x, weight != nullptr, request.bins, *counts);
  TENON_ASSIGN_OR_RETURN(std::byte * scratch, ctx.Scratch<std::byte>(schedule.scratch_bytes()));
  const SliceReader reader(x, weight, batch_dims);
  ctx.ParallelFor(
      schedule.slice_workers, schedule.slices, [&](int worker, int64_t begin, int64_t end) {
        for (int64_t slice = begin; slice < end; ++slice) {
          Total* row = totals + slice * request.bins;
          std::fill_n(row, request.bins, 0);
          const BinRule rule = CountSlice(ctx, schedule.counting, reader, slice, request,
                                          scratch + worker * schedule.counting.bytes(), row);
          if constexpr (std::is_same_v<Total, double>) {
            if (density) ToDensity(rule, row);
          }
        }
      });
  return absl::OkStatus();
}

// Values are converted in blocks to the type they are binned in, so no loop here depends on T.
template <typename T>
absl::Status HistogramKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                             int64_t bins, Scalar min, Scalar max, bool density, int64_t batch_dims,
                             Tensor* counts) {
  const auto count = counts->dtype() == DType::kInt64 ? CountSlices<int64_t> : CountSlices<double>;
  return count(ctx, x, weight, {bins, min, max}, density, batch_dims, counts);
}

size_t HistogramScratch(const CpuContext& ctx, const Tensor& x, const Tensor* weight, int64_t bins,
                        Scalar /*min*/, Scalar /*max*/, bool /*density*/, int64_t /*batch_dims*/,
                        Tensor* counts) {
  return ScratchFootprint(Schedule(ctx, x, weight != nullptr, bins, *counts).scratch_bytes());
}

void WriteEdges(const CpuContext& ctx, const Tensor& x, const HistogramRequest& request,
                double* edges) {
  const BinRule rule = x.numel() == 0
                           ? RuleFor(x.dtype(), request, [] { return std::nullopt; })
                           : ResolveRule(ctx, ctx.WorkersFor(x.numel(), kValuesPerWorker),
                                         SliceReader(x, nullptr, 0), 0, request);
  for (int64_t i = 0; i <= request.bins; ++i) edges[i] = rule.edges()[i];
}

template <typename T>
absl::Status HistogramEdgesKernel(const CpuContext& ctx, const Tensor& x, int64_t bins, Scalar min,
                                  Scalar max, Tensor* edges) {
  WriteEdges(ctx, x, {bins, min, max}, edges->mutable_data<double>());
  return absl::OkStatus();
}

TENON_REGISTER_KERNEL(histogram, kCpu, kAnyLayout, HistogramKernel, TENON_NUMERIC_TYPES)
    .Scratch(HistogramScratch);
TENON_REGISTER_KERNEL(histogram_edges, kCpu, kAnyLayout, HistogramEdgesKernel, TENON_NUMERIC_TYPES);

}  // namespace
}  // namespace tenon::internal
