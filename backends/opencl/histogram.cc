// The histogram ops.
#include <optional>

#include "backend.h"
#include "known_queues.h"
#include "nest.h"

namespace tenon::opencl {
namespace {

using sdk::Context;
using sdk::Output;
using sdk::Scalar;
using sdk::Tensor;

static_assert(int{kEvenBins} == TENON_BINS_BY_EDGES && int{kWholeBins} == TENON_BINS_WHOLE &&
              int{kConstantBins} == TENON_BINS_CONSTANT);

// Revision 1 of these ops adds bools, weights that broadcast, and edges for each slice.
constexpr int kRevision = 1;

constexpr int64_t kMostBins = int64_t{1} << 28;
constexpr int64_t kBinsPerWorkItem = 8;

int64_t SliceCount(const Tensor& x, int64_t batch_dims) {
  int64_t count = 1;
  for (const int64_t size : x.shape().first(batch_dims)) count *= size;
  return count;
}

// Parts are long enough to pay for their own counters, and short enough for 32-bit ones.
Slices Split(const Tensor& x, int64_t slice_count) {
  constexpr int64_t kEnoughGroups = 1000;
  constexpr int64_t kShortestPart = 4096;
  constexpr int64_t kLongestPart = int64_t{1} << 31;
  if (x.numel() == 0) return {};
  const int64_t size = x.numel() / slice_count;
  const int64_t per_part = std::clamp(x.numel() / kEnoughGroups + 1, kShortestPart, kLongestPart);
  return {size, (size + per_part - 1) / per_part, per_part};
}

// Two values of any compute type for each part.
size_t RangeBytes(const Tensor& x, int64_t batch_dims) {
  const int64_t slice_count = SliceCount(x, batch_dims);
  return slice_count * Split(x, slice_count).parts * 2 * sizeof(int64_t);
}

struct Range {
  TenonScalar least;
  TenonScalar greatest;
};

template <typename T>
TenonScalar ScalarOf(T value) {
  const auto real = static_cast<double>(value);
  if constexpr (std::is_floating_point_v<T>) {
    return {TENON_SCALAR_REAL, 0, real};
  } else {
    return {std::is_signed_v<T> ? TENON_SCALAR_INTEGER : TENON_SCALAR_UNSIGNED,
            static_cast<int64_t>(value), real};
  }
}

// Equal bounds leave the range to the data. Integers past 2^53 differ where their doubles do not.
bool AreEqual(const Scalar& min, const Scalar& max) {
  const auto exact = [](const TenonScalar& bound) -> __int128_t {
    if (bound.kind == TENON_SCALAR_UNSIGNED) return static_cast<uint64_t>(bound.integer);
    if (bound.kind != TENON_SCALAR_REAL && bound.kind != TENON_SCALAR_HUGE) return bound.integer;
    return static_cast<__int128_t>(std::clamp(bound.real, -0x1p100, 0x1p100));
  };
  return min.c_scalar().real == max.c_scalar().real &&
         exact(min.c_scalar()) == exact(max.c_scalar());
}

Status Resolve(TenonDType dtype, int64_t bins, const Scalar& min, const Scalar& max,
               const std::optional<Range>& range, Rule* rule) {
  TenonBinRule given{};
  given.struct_size = sizeof(given);
  TENON_SDK_RETURN_IF_ERROR(sdk::Api().resolve_bins(dtype, bins, &min.c_scalar(), &max.c_scalar(),
                                                    range ? &range->least : nullptr,
                                                    range ? &range->greatest : nullptr, &given));
  const __int128_t whole_span = (__int128_t{given.whole_span.high} << 64) + given.whole_span.low;
  // Far from zero the float64 edges are too coarse to subtract.
  const double span = given.kind == TENON_BINS_WHOLE ? static_cast<double>(whole_span) : 2;
  *rule = {.kind = given.kind,
           .min = std::bit_cast<Word>(given.min),
           .max = std::bit_cast<Word>(given.max),
           .step = std::bit_cast<Word>(given.step),
           .halved = given.halved ? 1 : 0,
           .rounds_to_float = given.rounds_to_float ? 1 : 0,
           .whole_min_low = static_cast<Word>(given.whole_min.low),
           .whole_min_high = given.whole_min.high,
           .whole_span_low = static_cast<Word>(given.whole_span.low),
           .whole_span_high = given.whole_span.high,
           .width = std::bit_cast<Word>(span / static_cast<double>(bins)),
           .centre = std::bit_cast<Word>(range ? range->least.real : min.c_scalar().real),
           .first_edge = 0};
  return OkStatus();
}

// One rule, or one for each slice of x, to which the dims of `edges` before its last broadcast.
std::vector<Rule> ListedRules(const Tensor& x, int64_t batch_dims, const Tensor& edges) {
  std::vector<Rule> rules(edges.numel() == edges.shape().back() ? 1 : SliceCount(x, batch_dims));
  for (int64_t slice = 0; slice < std::ssize(rules); ++slice) {
    rules[slice].kind = kListedBins;
    int64_t rest = slice;
    for (int64_t own = edges.rank() - 2, dim = batch_dims - 1; own >= 0; --own, --dim) {
      const int64_t stride = edges.shape()[own] == 1 ? 0 : edges.strides()[own];
      rules[slice].first_edge += rest % x.shape()[dim] * stride;
      rest /= x.shape()[dim];
    }
  }
  return rules;
}

struct Binning {
  int64_t bins;
  std::vector<Rule> rules;  // One for all slices, or one for each.
  const Tensor* edges = nullptr;
  OwnedMemory rules_memory = nullptr;  // See Steps::Upload.

  cl_mem edges_memory() const { return edges != nullptr ? MemoryOf(edges->buffer()) : nullptr; }

  Bins AsArgument() const {
    const Word rule_stride = rules.size() > 1 ? 1 : 0;
    if (edges == nullptr) return {bins, rule_stride, {}, 0};
    return {bins, rule_stride, ElementsOf(*edges), edges->strides().back()};
  }
};

// One call's input, and the launches that the four ops are made of.
class Steps {
 public:
  // x is compared as `dtype`.
  Steps(const Context& ctx, const Tensor& x, const Tensor* weight, int64_t batch_dims,
        TenonDType dtype)
      : ctx_(ctx),
        x_(x),
        weight_(weight),
        dtype_(dtype),
        slice_count_(SliceCount(x, batch_dims)),
        slices_(Split(x, slice_count_)),
        nest_(NestOver({&x, weight}, static_cast<int>(batch_dims))) {}

  Status Begin(Features needs) {
    if (weight_ != nullptr && ctx_.exact()) {
      return sdk::Decline("a device sums weights in no fixed order, so they cannot be exact");
    }
    TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx_.queue(), &queue_));
    if (weight_ != nullptr) needs |= kDoubles | kWideAtomics | NeedsOf(weight_->dtype());
    return queue_->device().Require(needs | NeedsOf(x_.dtype()));
  }

  // Each slice's, or nothing where it has no finite value. This waits for the queue.
  Status FindRanges(std::vector<std::optional<Range>>* ranges) const {
    ranges->resize(slice_count_);
    if (x_.numel() == 0) return OkStatus();
    return VisitComputeType(ComputeTypeOf(dtype_),
                            [&]<typename T>() { return FindRangesAs<T>(*ranges); });
  }

  Status FindRules(const Scalar& min, const Scalar& max, Binning* binning) const {
    std::vector<std::optional<Range>> ranges(1);
    if (AreEqual(min, max)) TENON_SDK_RETURN_IF_ERROR(FindRanges(&ranges));
    for (const std::optional<Range>& range : ranges) {
      Rule& rule = binning->rules.emplace_back();
      TENON_SDK_RETURN_IF_ERROR(Resolve(dtype_, binning->bins, min, max, range, &rule));
      if (rule.kind == kEvenBins) TENON_SDK_RETURN_IF_ERROR(queue_->device().Require(kDoubles));
    }
    return Upload(binning);
  }

  Status Upload(Binning* binning) const {
    return queue_->device().Allocate(std::span(binning->rules).size_bytes(), binning->rules.data(),
                                     &binning->rules_memory);
  }

  Status CheckEdges(const Binning& binning) const {
    const Share share =
        queue_->ShareOut(std::ssize(binning.rules) * binning.bins, kBinsPerWorkItem);
    return queue_->LaunchChecked(
        ctx_.op(), Named("CheckEdges"), GroupsOf(share),
        {share, binning.rules_memory.get(), binning.edges_memory(), binning.AsArgument()});
  }

  Status Report(Word kind, Word value, Word limit) const {
    return queue_->LaunchChecked(ctx_.op(), Named("Report"), 1, {kind, value, limit});
  }

  Status WriteEdges(const Binning& binning, const Tensor& edges) const {
    const Share share = queue_->ShareOut(edges.numel(), kBinsPerWorkItem);
    return queue_->Launch(Named("WriteEdges"), GroupsOf(share),
                          {share, binning.rules_memory.get(), binning.AsArgument(),
                           MemoryOf(edges.buffer()), edges.buffer().byte_offset});
  }

  Status Count(const Binning& binning, bool density, const Tensor& counts) const {
    const TenonBuffer totals = counts.buffer();
    TENON_SDK_RETURN_IF_ERROR(queue_->Zero(totals, counts.numel() * sizeof(int64_t)));
    if (x_.numel() != 0) TENON_SDK_RETURN_IF_ERROR(AddUp(binning, totals));
    if (!density) return OkStatus();
    return queue_->Launch(Named("ToDensity"), slice_count_,
                          {binning.rules_memory.get(), binning.edges_memory(), binning.AsArgument(),
                           MemoryOf(totals), totals.byte_offset, Word{weight_ != nullptr ? 1 : 0}});
  }

 private:
  KernelName Named(const char* function) const {
    return {Family::kHistogram, ComputeTypeOf(dtype_), function};
  }

  int64_t groups() const { return slice_count_ * slices_.parts; }

  template <typename T>
  Status FindRangesAs(std::span<std::optional<Range>> ranges) const {
    std::vector<std::array<T, 2>> parts(groups());
    const size_t bytes = std::span(parts).size_bytes();
    TenonBuffer found{};
    TENON_SDK_RETURN_IF_ERROR(ctx_.Scratch(bytes, &found));
    TENON_SDK_RETURN_IF_ERROR(queue_->Launch(Named("FindRanges"), groups(),
                                             {slices_, nest_, MemoryOf(x_.buffer()), ElementsOf(x_),
                                              MemoryOf(found), found.byte_offset}));
    TENON_SDK_RETURN_IF_ERROR(queue_->Read(found, parts.data(), bytes));
    for (int64_t slice = 0; slice < slice_count_; ++slice) {
      const auto own_parts = std::span(parts).subspan(slice * slices_.parts, slices_.parts);
      auto [least, greatest] = own_parts[0];
      for (const auto& [low, high] : own_parts) {
        least = std::min(least, low);
        greatest = std::max(greatest, high);
      }
      if (least <= greatest) ranges[slice] = Range{ScalarOf(least), ScalarOf(greatest)};
    }
    return OkStatus();
  }

  Status AddUp(const Binning& binning, TenonBuffer totals) const {
    // Half of a device's local memory, and no more than lets several groups share a compute unit.
    const int64_t room = std::min<int64_t>(queue_->device().local_bytes() / 2, 16 << 10);
    const int64_t counter_bytes = weight_ != nullptr ? sizeof(double) : sizeof(cl_uint);
    const bool counts_locally = binning.bins <= std::min(room / counter_bytes, slices_.size);
    const Word own_count = counts_locally ? binning.bins : 0;
    const LocalMemory own{static_cast<size_t>(std::max<Word>(own_count, 1) * counter_bytes)};
    const auto launch = [&](const char* function, const auto&... more) {
      return queue_->Launch(
          Named(function), groups(),
          {slices_, nest_, MemoryOf(x_.buffer()), ElementsOf(x_), binning.rules_memory.get(),
           binning.edges_memory(), binning.AsArgument(), MemoryOf(totals), totals.byte_offset, own,
           own_count, more...});
    };
    if (weight_ == nullptr) return launch("Count");
    return launch("SumWeights", MemoryOf(weight_->buffer()), ElementsOf(*weight_));
  }

  const Context& ctx_;
  const Tensor& x_;
  const Tensor* weight_;
  TenonDType dtype_;
  int64_t slice_count_;
  Slices slices_;
  Nest nest_;
  std::shared_ptr<Queue> queue_;
};

Status Histogram(const Context& ctx, const Tensor& x, const Tensor* weight, int64_t bins,
                 Scalar min, Scalar max, bool density, int64_t batch_dims, Output* counts) {
  Steps steps(ctx, x, weight, batch_dims, x.dtype());
  TENON_SDK_RETURN_IF_ERROR(steps.Begin(NeedsOf(counts->dtype())));
  Binning binning{bins, {}};
  TENON_SDK_RETURN_IF_ERROR(steps.FindRules(min, max, &binning));
  return steps.Count(binning, density, *counts);
}
TENON_OPENCL_FOR_ANY_DTYPE(Histogram);

size_t HistogramScratch(const Context& /*ctx*/, const Tensor& x, const Tensor* /*weight*/,
                        int64_t /*bins*/, Scalar min, Scalar max, bool /*density*/,
                        int64_t batch_dims, Output* /*counts*/) {
  return AreEqual(min, max) ? ScratchFootprint(RangeBytes(x, batch_dims)) : 0;
}

Status Edges(const Context& ctx, const Tensor& x, int64_t bins, Scalar min, Scalar max,
             int64_t batch_dims, Output* edges) {
  Steps steps(ctx, x, nullptr, batch_dims, x.dtype());
  TENON_SDK_RETURN_IF_ERROR(steps.Begin(kDoubles));
  Binning binning{bins, {}};
  TENON_SDK_RETURN_IF_ERROR(steps.FindRules(min, max, &binning));
  return steps.WriteEdges(binning, *edges);
}
TENON_OPENCL_FOR_ANY_DTYPE(Edges);

size_t EdgesScratch(const Context& /*ctx*/, const Tensor& x, int64_t /*bins*/, Scalar min,
                    Scalar max, int64_t batch_dims, Output* /*edges*/) {
  return AreEqual(min, max) ? ScratchFootprint(RangeBytes(x, batch_dims)) : 0;
}

Status ByEdges(const Context& ctx, const Tensor& x, const Tensor& edges, const Tensor* weight,
               bool density, int64_t batch_dims, const TenonEdgeComparison& comparison,
               Output* counts) {
  Steps steps(ctx, x, weight, batch_dims, comparison.dtype);
  TENON_SDK_RETURN_IF_ERROR(steps.Begin(NeedsOf(edges.dtype()) | NeedsOf(counts->dtype())));
  Binning binning{edges.shape().back() - 1, ListedRules(x, batch_dims, edges), &edges};
  TENON_SDK_RETURN_IF_ERROR(steps.Upload(&binning));
  TENON_SDK_RETURN_IF_ERROR(steps.CheckEdges(binning));
  return steps.Count(binning, density, *counts);
}
TENON_OPENCL_FOR_ANY_DTYPE(ByEdges);

Status Bincount(const Context& ctx, const Tensor& x, const Tensor* weight, int64_t minlength,
                Output* counts) {
  Steps steps(ctx, x, weight, 0, x.dtype());
  TENON_SDK_RETURN_IF_ERROR(steps.Begin(0));
  std::vector<std::optional<Range>> ranges;
  TENON_SDK_RETURN_IF_ERROR(steps.FindRanges(&ranges));
  int64_t length = minlength;
  if (const std::optional<Range>& range = ranges[0]) {
    if (range->least.real < 0) {
      TENON_SDK_RETURN_IF_ERROR(steps.Report(kNegativeValue, range->least.integer, kMostBins));
    } else if (range->greatest.real >= kMostBins) {
      TENON_SDK_RETURN_IF_ERROR(steps.Report(kValueTooLarge, range->greatest.integer, kMostBins));
    }
    // Never empty, so that a copy to the host has something to read, and meets the error.
    const bool fits = range->least.real >= 0 && range->greatest.real < kMostBins;
    length = std::max(minlength, fits ? range->greatest.integer + 1 : 1);
  }
  TENON_SDK_RETURN_IF_ERROR(
      counts->Set(weight != nullptr ? TENON_FLOAT64 : TENON_INT64, std::array{length}));
  if (length == 0) return OkStatus();
  Binning binning{length, {}};
  TENON_SDK_RETURN_IF_ERROR(
      steps.FindRules(Scalar(ScalarOf(int64_t{0})), Scalar(ScalarOf(length)), &binning));
  return steps.Count(binning, /*density=*/false, *counts);
}
TENON_OPENCL_FOR_ANY_DTYPE(Bincount);

size_t BincountScratch(const Context& /*ctx*/, const Tensor& x, const Tensor* /*weight*/,
                       int64_t /*minlength*/, Output* /*counts*/) {
  return ScratchFootprint(RangeBytes(x, 0));
}

TENON_OPENCL_KERNEL(histogram, kHistogram, TENON_OPENCL_ALL_TYPES)
    .Revision(kRevision)
    .Scratch<HistogramScratch>();
TENON_OPENCL_KERNEL(histogram_edges, kEdges, TENON_OPENCL_ALL_TYPES)
    .Revision(kRevision)
    .Scratch<EdgesScratch>();
TENON_OPENCL_KERNEL(histogram_by_edges, kByEdges, TENON_OPENCL_ALL_TYPES).Revision(kRevision);
TENON_OPENCL_KERNEL(bincount, kBincount, bool, TENON_OPENCL_INTEGERS)
    .Revision(kRevision)
    .Scratch<BincountScratch>();

}  // namespace
}  // namespace tenon::opencl
