#include "tenon/kernels/cpu/internal/pooling/variants.h"

#include <atomic>

#include "absl/strings/str_join.h"
#include "tenon/core/internal/autotune.h"
#include "tenon/kernels/cpu/internal/pooling/cost.h"
#include "tenon/kernels/cpu/internal/pooling/unrolled_simd.h"

namespace tenon::internal {
namespace {

using Across = SeparablePlan::Across;
using Method = WindowPlan::Method;

// Whether channels-last windows that may overlap are still best read whole.
bool SuitsUnrolledLoop(const PoolWindow& window, DType dtype) {
  const auto& [depth, height, width] = window.axes;
  const bool fills_vectors = window.channels % 16 == 0 || window.channels >= 64;
  const bool is_small = depth.kernel == 1 && height.kernel <= 3 && width.kernel <= 3;
  if (SizeOf(dtype) < 4 || !is_small) return false;
  const int64_t pixel = window.channels * SizeOf(dtype);
  const int64_t bytes = window.batch * window.input_plane() * pixel;
  // Either way can write a large output past the cache, but this one only for long rows of 3x3.
  const bool streams = height.kernel == 3 && width.kernel == 3 && width.stride == 1 &&
                       window.channels >= 8 && width.output * pixel >= 2 * kStreamedRunBytes &&
                       bytes + window.batch * window.output_plane() * pixel > kStreamingBytes;
  const bool shrinks = window.output_plane() <= window.input_plane() / 3;
  return streams || (fills_vectors && (shrinks || bytes <= kCachedBytes));
}

// Whether one axis at a time is the quicker way. It mostly is where windows overlap.
bool SuitsSeparable(const PoolJob& job) {
  const PoolWindow& window = job.window;
  if (!job.only_reduces() || std::ranges::any_of(window.axes, &WindowAxis::uneven)) return false;
  const auto overlaps = [](const WindowAxis& axis) {
    return axis.output > 1 && axis.extent() > axis.stride;
  };
  const WindowAxis& width = window.axes[2];
  if (job.channels_last) {
    if (SuitsUnrolledLoop(window, job.dtype)) return false;
    // Whole rows fill its vectors, where a long window of few channels is one chain of steps.
    if (window.channels <= 16 && !FitsUnrolledLoop(window)) return true;
    // It also compares narrow dtypes without widening them.
    return std::ranges::any_of(window.axes, overlaps) || window.channels < 8 ||
           (!job.averages() && SizeOf(job.dtype) < 4);
  }
  // Its vectors run along the width, where they can skip every other window at most. The other way
  // needs several planes to fill its vectors, unless the windows are wide.
  if (width.output < 4) return !job.averages() && width.kernel < 64 && window.output_plane() == 1;
  const bool few_planes = job.planes() < 4 && width.kernel < 16;
  return width.stride <= 2 || SeparablePlan::Halvings(width) != 0 || few_planes ||
         (width.kernel > 4 * width.stride && !job.averages());
}

bool Always(const PoolJob& /*job*/) { return true; }
bool Never(const PoolJob& /*job*/) { return false; }
bool IsChannelsLast(const PoolJob& job) { return job.channels_last; }

template <typename Plan, auto... kHow>
std::optional<PoolPlan::Tiles> PlanWith(const PoolJob& job) {
  return Plan::For(job, kHow...);
}

struct Variant {
  std::string_view name;
  // Whether the job is of a class that the variant was tuned for.
  bool (*suits)(const PoolJob& job);
  // Nothing, if it cannot do the job.
  std::optional<PoolPlan::Tiles> (*plan)(const PoolJob& job);
};

// A job goes to the first of these that suits it and can do it, unless it is long and another is
// estimated to be clearly quicker. The last can do any job.
constexpr auto kVariants = std::to_array<Variant>({
    {"small_window", Always, PlanWith<SmallWindowPlan>},
    {"whole_plane", Always, PlanWith<WholePlanePlan>},
    {"gathered", Always, PlanWith<GatherPlan>},
    {"box_3x3", SuitsSeparable, PlanWith<SeparablePlan, Across::kBox>},
    {"separable_masked", SuitsSeparable, PlanWith<SeparablePlan, Across::kMasked>},
    {"separable_padded", SuitsSeparable, PlanWith<SeparablePlan, Across::kPadded>},
    {"separable_clipped", SuitsSeparable, PlanWith<SeparablePlan, Across::kClipped>},
    {"across_channels_unrolled", IsChannelsLast, PlanWith<WindowPlan, Method::kUnrolled>},
    {"across_channels", IsChannelsLast, PlanWith<WindowPlan, Method::kChannels>},
    {"across_packed_channels", WindowPlan::HasShortRows, PlanWith<WindowPlan, Method::kPacked>},
    {"across_windows", Never, PlanWith<WindowPlan, Method::kWindows>},
    {"along_rows", Always, PlanWith<WindowPlan, Method::kRows>},
});

// Comparing the variants takes about a microsecond, which a shorter job would notice.
constexpr double kLongJobNanoseconds = 100'000;
// Estimates are rough, and what `suits` says was measured.
constexpr double kClearlyQuicker = 1.5;

std::atomic<const Variant*> forced_variant = nullptr;

double CostOf(const PoolPlan::Tiles& tiles) {
  return std::visit([](const auto& plan) { return EstimatedNanoseconds(plan); }, tiles);
}

}  // namespace

PoolPlan PoolPlan::For(const PoolJob& job) {
  const auto chosen = static_cast<size_t>(ScopedVariantChoice::Chosen());
  if (const Variant* forced = chosen < kVariants.size()
                                  ? &kVariants[chosen]
                                  : forced_variant.load(std::memory_order_relaxed)) {
    if (const auto tiles = forced->plan(job)) return {forced->name, *tiles};
  }
  for (const Variant& variant : kVariants) {
    if (!variant.suits(job)) continue;
    if (const auto tiles = variant.plan(job)) return PoolPlan(variant.name, *tiles).OrQuicker(job);
  }
  __builtin_unreachable();
}

PoolPlan PoolPlan::OrQuicker(const PoolJob& job) const {
  const double own = CostOf(tiles_);
  if (own < kLongJobNanoseconds) return *this;
  std::optional<PoolPlan> quickest;
  double least = own / kClearlyQuicker;
  for (const Variant& variant : kVariants) {
    const auto tiles = variant.plan(job);
    if (!tiles.has_value()) continue;
    const double cost = CostOf(*tiles);
    if (cost >= least) continue;
    least = cost;
    quickest.emplace(PoolPlan(variant.name, *tiles));
  }
  return quickest.value_or(*this);
}

int64_t PoolPlan::tile_count() const {
  return std::visit([](const auto& plan) { return plan.tile_count(); }, tiles_);
}

int64_t PoolPlan::worker_bytes() const {
  return std::visit([](const auto& plan) { return plan.worker_bytes(); }, tiles_);
}

void PoolPlan::RunTiles(PoolData data, std::byte* scratch, int64_t begin, int64_t end) const {
  std::visit([&](const auto& plan) { PoolTiles(plan, data, scratch, begin, end); }, tiles_);
}

std::vector<std::string_view> PoolVariants() {
  std::vector<std::string_view> names(kVariants.size());
  std::ranges::transform(kVariants, names.begin(), &Variant::name);
  return names;
}

absl::Status ForcePoolVariant(std::string_view name) {
  const auto* found = std::ranges::find(kVariants, name, &Variant::name);
  if (found == kVariants.end() && !name.empty()) {
    return InvalidArgument("there is no pooling variant '", name, "', only ",
                           absl::StrJoin(PoolVariants(), ", "));
  }
  forced_variant = name.empty() ? nullptr : found;
  return absl::OkStatus();
}

}  // namespace tenon::internal
