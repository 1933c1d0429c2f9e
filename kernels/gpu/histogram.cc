#include "tenon/infermeta/histogram.h"

#include "tenon/core/internal/loop_nest.h"
#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/edge_table.h"
#include "tenon/kernels/gpu/gpu_context.h"
#include "tenon/kernels/gpu/internal/histogram_kernels.h"
#include "tenon/kernels/gpu/internal/queue_errors.h"
#include "tenon/kernels/gpu/internal/registration.h"

namespace tenon::internal::gpu {
namespace {

int64_t SliceCount(const Tensor& x, int64_t batch_dims) {
  int64_t count = 1;
  for (const int64_t size : x.shape().first(batch_dims)) count *= size;
  return count;
}

// Visits `tensor`, broadcast to x, a slice at a time, and within a slice in the order of x's
// memory.
Walk WalkLike(const Tensor& x, const Tensor& tensor, int64_t batch_dims) {
  Walk walk(tensor.data(), tensor.dtype());
  const LoopNest<2> nest(x.shape(), {&x, &tensor}, batch_dims);
  for (int axis = 0; axis < nest.rank(); ++axis)
    walk.Extend(nest[axis].size, nest[axis].strides[1]);
  for (int64_t dim = batch_dims; dim-- > 0;) {
    const int64_t own = dim - (x.rank() - tensor.rank());
    walk.Extend(x.shape()[dim], own < 0 || tensor.shape()[own] == 1 ? 0 : tensor.strides()[own]);
  }
  return walk;
}

// One call's input, and the steps that the four ops are made of.
class Steps {
 public:
  static absl::StatusOr<Steps> For(const GpuContext& ctx, const Tensor& x, int64_t batch_dims) {
    TENON_ASSIGN_OR_RETURN(const DeviceLimits limits, LimitsOf(x.device()));
    return Steps(ctx, x, batch_dims, limits);
  }

  const Launcher& launcher() const { return on_; }

  absl::StatusOr<RangeKeys*> FindRanges() const {
    TENON_ASSIGN_OR_RETURN(RangeKeys * ranges, ctx_.Scratch<RangeKeys>(slices_.count));
    TENON_RETURN_IF_ERROR(Clear(ranges, slices_.count * sizeof(RangeKeys)));
    if (x_.numel() != 0) TENON_RETURN_IF_ERROR(Launched(LaunchFindRanges(on_, slices_, ranges)));
    return ranges;
  }

  absl::StatusOr<Binning> EvenBins(const HistogramRequest& request) const {
    Binning binning{RuleFor(x_.dtype(), request, [] { return std::nullopt; }),
                    BinnedAs(x_.dtype())};
    if (request.min != request.max || x_.numel() == 0) return binning;
    TENON_ASSIGN_OR_RETURN(const RangeKeys* ranges, FindRanges());
    TENON_ASSIGN_OR_RETURN(BinRule * rules, ctx_.Scratch<BinRule>(slices_.count));
    TENON_RETURN_IF_ERROR(Launched(LaunchMakeRules(
        on_, x_.dtype(), request.bins, request.min.To<double>(), slices_.count, ranges, rules)));
    binning.rules = rules;
    return binning;
  }

  absl::Status Count(const Tensor* weight, const Binning& binning, bool density,
                     Tensor* counts) const {
    const Totals totals{counts->mutable_data(), counts->dtype() == DType::kFloat64};
    TENON_RETURN_IF_ERROR(Clear(totals.first, counts->numel() * sizeof(int64_t)));
    if (x_.numel() != 0) {
      const Walk weights = weight != nullptr ? WalkLike(x_, *weight, batch_dims_) : Walk();
      TENON_RETURN_IF_ERROR(Launched(
          LaunchCount(on_, slices_, weight != nullptr ? &weights : nullptr, binning, totals)));
    }
    if (!density) return absl::OkStatus();
    return Launched(LaunchDensity(on_, binning, slices_.count, counts->mutable_data<double>()));
  }

 private:
  Steps(const GpuContext& ctx, const Tensor& x, int64_t batch_dims, DeviceLimits limits)
      : ctx_(ctx), x_(x), batch_dims_(batch_dims), on_{limits, ctx.stream()} {
    slices_.count = SliceCount(x, batch_dims);
    if (x.numel() == 0) return;
    slices_.x = WalkLike(x, x, batch_dims);
    slices_.size = x.numel() / slices_.count;
  }

  absl::Status Clear(void* memory, size_t bytes) const {
    return Check(cudaMemsetAsync(memory, 0, bytes, on_.stream), "clear memory");
  }

  const GpuContext& ctx_;
  const Tensor& x_;
  int64_t batch_dims_;
  Launcher on_;
  Slices slices_;
};

absl::Status CheckCanBeExact(const GpuContext& ctx, const Tensor* weight) {
  if (weight == nullptr || !ctx.device_context().exact()) return absl::OkStatus();
  return Decline("a device sums weights in no fixed order, so they cannot be exact");
}

size_t RangeScratch(const Tensor& x, const Scalar& min, const Scalar& max, int64_t batch_dims) {
  const int64_t slices = min == max ? SliceCount(x, batch_dims) : 0;
  return ScratchFootprint(slices * sizeof(RangeKeys)) + ScratchFootprint(slices * sizeof(BinRule));
}

absl::Status Histogram(const GpuContext& ctx, const Tensor& x, const Tensor* weight, int64_t bins,
                       Scalar min, Scalar max, bool density, int64_t batch_dims, Tensor* counts) {
  TENON_RETURN_IF_ERROR(CheckCanBeExact(ctx, weight));
  TENON_ASSIGN_OR_RETURN(const Steps steps, Steps::For(ctx, x, batch_dims));
  TENON_ASSIGN_OR_RETURN(const Binning binning, steps.EvenBins({bins, min, max}));
  return steps.Count(weight, binning, density, counts);
}

size_t HistogramScratch(const GpuContext& /*ctx*/, const Tensor& x, const Tensor* /*weight*/,
                        int64_t /*bins*/, Scalar min, Scalar max, bool /*density*/,
                        int64_t batch_dims, Tensor* /*counts*/) {
  return RangeScratch(x, min, max, batch_dims);
}

absl::Status Edges(const GpuContext& ctx, const Tensor& x, int64_t bins, Scalar min, Scalar max,
                   int64_t batch_dims, Tensor* edges) {
  TENON_ASSIGN_OR_RETURN(const Steps steps, Steps::For(ctx, x, batch_dims));
  TENON_ASSIGN_OR_RETURN(const Binning binning, steps.EvenBins({bins, min, max}));
  return Launched(LaunchWriteEdges(steps.launcher(), binning, SliceCount(x, batch_dims),
                                   edges->mutable_data<double>()));
}

size_t EdgesScratch(const GpuContext& /*ctx*/, const Tensor& x, int64_t /*bins*/, Scalar min,
                    Scalar max, int64_t batch_dims, Tensor* /*edges*/) {
  return RangeScratch(x, min, max, batch_dims);
}

absl::Status ByEdges(const GpuContext& ctx, const Tensor& x, const Tensor& edges,
                     const Tensor* weight, bool density, int64_t batch_dims,
                     const EdgeComparison& comparison, Tensor* counts) {
  TENON_RETURN_IF_ERROR(CheckCanBeExact(ctx, weight));
  const DeviceContext& device = ctx.device_context();
  TENON_ASSIGN_OR_RETURN(const Steps steps, Steps::For(ctx, x, batch_dims));
  const DType dtype = BinnedAs(comparison.dtype);
  TENON_ASSIGN_OR_RETURN(const Tensor table, EdgeTable(device, edges, *counts, dtype));
  const int64_t length = edges.shape().back();
  const int64_t lists = table.numel() / length;
  const Binning binning{BinRule(dtype, length - 1, 0, 1), dtype, nullptr, table.data(),
                        lists == 1 ? 0 : length};
  TENON_ASSIGN_OR_RETURN(const ErrorSink sink, SinkFor(device.queue(), "histogram_by_edges"));
  TENON_RETURN_IF_ERROR(Launched(LaunchCheckEdges(steps.launcher(), binning, lists, sink)));
  return steps.Count(weight, binning, density, counts);
}

size_t ByEdgesScratch(const GpuContext& /*ctx*/, const Tensor& /*x*/, const Tensor& edges,
                      const Tensor* /*weight*/, bool /*density*/, int64_t /*batch_dims*/,
                      const EdgeComparison& comparison, Tensor* counts) {
  return EdgeTableScratch(edges, *counts, BinnedAs(comparison.dtype));
}

absl::StatusOr<int64_t> FindLength(const GpuContext& ctx, const Steps& steps, DType dtype,
                                   int64_t minlength) {
  TENON_RETURN_IF_ERROR(CheckNotCapturing(ctx.stream(), "finding the output's length"));
  TENON_ASSIGN_OR_RETURN(const RangeKeys* found, steps.FindRanges());
  RangeKeys range{};
  TENON_RETURN_IF_ERROR(Fetch(ctx.stream(), found, &range, sizeof(range)));
  const auto value_of = [&](uint64_t key) {
    return dtype == DType::kUInt64 ? Scalar(key) : Scalar(Ordered<int64_t>::ValueOf(key));
  };
  return BincountLength(value_of(~range.inverted_least), value_of(range.greatest), minlength);
}

absl::Status Bincount(const GpuContext& ctx, const Tensor& x, const Tensor* weight,
                      int64_t minlength, Tensor* counts) {
  TENON_RETURN_IF_ERROR(CheckCanBeExact(ctx, weight));
  TENON_ASSIGN_OR_RETURN(const Steps steps, Steps::For(ctx, x, 0));
  int64_t length = minlength;
  if (x.numel() != 0) {
    TENON_ASSIGN_OR_RETURN(length, FindLength(ctx, steps, x.dtype(), minlength));
  }
  const DType dtype = weight != nullptr ? DType::kFloat64 : DType::kInt64;
  TENON_ASSIGN_OR_RETURN(*counts, ctx.device_context().Empty({length}, dtype));
  if (length == 0) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const Binning binning, steps.EvenBins({length, 0, length}));
  return steps.Count(weight, binning, /*density=*/false, counts);
}

size_t BincountScratch(const GpuContext& /*ctx*/, const Tensor& /*x*/, const Tensor* /*weight*/,
                       int64_t /*minlength*/, Tensor* /*counts*/) {
  return ScratchFootprint(sizeof(RangeKeys));
}

TENON_GPU(histogram, Histogram, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Scratch(HistogramScratch);
TENON_GPU(histogram_edges, Edges, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Scratch(EdgesScratch);
TENON_GPU(histogram_by_edges, ByEdges, TENON_ALL_TYPES)
    .Revision(kHistogramRevision)
    .Scratch(ByEdgesScratch);
TENON_GPU(bincount, Bincount, bool, TENON_INTEGER_TYPES)
    .Revision(kHistogramRevision)
    .Scratch(BincountScratch);

}  // namespace
}  // namespace tenon::internal::gpu
