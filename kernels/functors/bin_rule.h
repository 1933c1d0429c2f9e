// Which bin a value falls in. Every backend counts by this one rule, on the host or on a device.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "tenon/core/host_device.h"
#include "tenon/core/scalar.h"

namespace tenon::internal {

// The distance from `magnitude`, as a T, to the next T above.
template <typename T>
TENON_HOST_DEVICE double Spacing(double magnitude) {
  using Limits = std::numeric_limits<T>;
  const T rounded = std::max(static_cast<T>(magnitude), Limits::min());
  return std::ldexp(double{Limits::epsilon()}, std::ilogb(rounded));
}

// Whether this thread flushes denormals, and they are not negligible beside a `distance` in T.
template <typename T>
TENON_HOST_DEVICE bool FlushingBlurs([[maybe_unused]] double distance) {
#ifdef __CUDA_ARCH__
  return false;
#else
  if (distance >= 0x1p32 * std::numeric_limits<T>::min()) return false;
  const volatile T least_normal = std::numeric_limits<T>::min();
  const volatile T denormal = least_normal / 2;
  return denormal == 0;
#endif
}

// Evenly spaced edges, worked out in float64 and, for narrow dtypes, rounded to float32.
class BinEdges {
 public:
  TENON_HOST_DEVICE BinEdges(int64_t bins, double min, double max, bool computes_in_float)
      : bins_(bins), min_(min), max_(max), scale_(std::isfinite(max - min) ? 1 : 2) {
    step_ = (max / scale_ - min / scale_) / static_cast<double>(bins);
    rounds_to_float_ = computes_in_float && std::isfinite(static_cast<float>(magnitude())) &&
                       step_ >= Spacing<float>(magnitude());
  }

  constexpr int64_t bins() const { return bins_; }
  constexpr double min() const { return min_; }
  constexpr double step() const { return step_; }
  TENON_HOST_DEVICE double magnitude() const { return std::max(std::abs(min_), std::abs(max_)); }
  constexpr bool rounds_to_float() const { return rounds_to_float_; }
  // Whether max - min overflows, so that step() is half a bin.
  constexpr bool is_halved() const { return scale_ != 1; }

  TENON_HOST_DEVICE double operator[](int64_t i) const {
    double edge = max_;
    if (i < bins_) {
      const double distance = static_cast<double>(i) * step_;
      edge = is_halved() ? 2 * (min_ / 2 + distance) : min_ + distance;
    }
    return rounds_to_float_ ? RoundToFloat(edge) : edge;
  }

  // bins() for a value that is not counted. Comparisons with the edges alone decide the result, so
  // it is in range in any floating-point mode.
  TENON_HOST_DEVICE int64_t BinOf(double x) const {
    const BinEdges& edge = *this;
    if (std::isnan(x) || x < edge[0] || x > edge[bins_]) return bins_;
    if (x == edge[bins_]) return bins_ - 1;
    const auto guess = Convert<int64_t>((x / scale_ - min_ / scale_) / step_);
    int64_t low = std::clamp<int64_t>(guess, 0, bins_ - 1);
    low = x < edge[low] ? low - 1 : low + int64_t{x >= edge[low + 1]};
    if (edge[low] <= x && x < edge[low + 1]) return low;
    // Rounding moved several edges past x. They may be equal; the last one not above x wins.
    low = 0;
    for (int64_t high = bins_; high - low > 1;) {
      const int64_t middle = (low + high) / 2;
      (edge[middle] <= x ? low : high) = middle;
    }
    return low;
  }

 private:
  int64_t bins_;
  double min_;
  double max_;
  double scale_;
  double step_;
  bool rounds_to_float_;
};

// The least and greatest finite values of some data.
struct DataRange {
  Scalar min;
  Scalar max;
};

class BinRule {
 public:
  enum class Kind : uint8_t {
    kEdges,     // Values are compared with edges().
    kWhole,     // Integers between whole bounds, binned exactly.
    kConstant,  // The data has one finite value at most, which goes in the middle bin.
  };

  // For min < max.
  BinRule(DType dtype, int64_t bins, const Scalar& min, const Scalar& max)
      : BinRule(dtype, bins, min.To<double>(), max.To<double>(), Kind::kEdges) {
    const std::optional<absl::int128> low = IsFloating(dtype) ? std::nullopt : min.Whole();
    const std::optional<absl::int128> high = low ? max.Whole() : std::nullopt;
    if (low && high && *low < *high) MakeWhole(static_cast<Wide>(*low), static_cast<Wide>(*high));
  }

  // For equal bounds, `bound`, on data that spans `range` or has no finite value.
  static BinRule Automatic(DType dtype, int64_t bins, const Scalar& bound,
                           const std::optional<DataRange>& range) {
    if (range && range->min != range->max) return {dtype, bins, range->min, range->max};
    return Around(dtype, bins, (range ? range->min : bound).To<double>());
  }

  // The same for device code, with the range in a type that holds it. Data with no finite value has
  // least > greatest.
  template <typename T>
  TENON_HOST_DEVICE static BinRule Spanning(DType dtype, int64_t bins, double bound, T least,
                                            T greatest) {
    const auto min = static_cast<double>(least);
    if (least >= greatest) return Around(dtype, bins, least == greatest ? min : bound);
    BinRule rule(dtype, bins, min, static_cast<double>(greatest), Kind::kEdges);
    if constexpr (std::is_integral_v<T>) rule.MakeWhole(least, greatest);
    return rule;
  }

  constexpr Kind kind() const { return kind_; }
  constexpr int64_t bins() const { return edges_.bins(); }
  constexpr const BinEdges& edges() const { return edges_; }
  constexpr absl::int128 whole_min() const { return whole_min_; }
  constexpr absl::int128 whole_span() const { return whole_span_; }

  // bins() for a value that is not counted.
  template <typename T>
  TENON_HOST_DEVICE int64_t BinOf(T x) const {
    if constexpr (std::is_integral_v<T>) {
      if (kind_ == Kind::kWhole) return WholeBinOf(Wide{x} - whole_min_);
    }
    const auto value = Convert<double>(x);
    if (kind_ == Kind::kConstant) return std::isfinite(value) ? bins() / 2 : bins();
    return edges_.BinOf(value);
  }

  // Edge `i` as histogram_edges gives it. Where values are not binned by comparing them with
  // edges(), rounding can leave one of those on the wrong side of a value; this one is moved back.
  TENON_HOST_DEVICE double ReportedEdge(int64_t i) const {
    const double edge = edges_[i];
    if (kind_ == Kind::kEdges) return edge;
    if (kind_ == Kind::kConstant) return i <= bins() / 2 ? std::min(edge, centre_) : edge;
    const Wide least_whole = whole_min_ + (i * whole_span_ + bins() - 1) / bins();
    const auto least = static_cast<double>(least_whole);
    // The true edge is at least 1 / bins, and so 2^-28, above the integer before.
    const double below = least - 1;
    const double just_above = below + std::max(0x1p-29, std::abs(below) * 0x1p-52);
    return std::min(std::max(edge, just_above), least);
  }

  // The share of `total` that `count` is, for each unit of the bin's width.
  TENON_HOST_DEVICE double Density(int64_t bin, double count, double total) const {
    if (kind_ == Kind::kEdges && edges_.is_halved()) {
      return count / total / 2 / (edges_[bin + 1] / 2 - edges_[bin] / 2);
    }
    if (kind_ == Kind::kEdges) return count / total / (edges_[bin + 1] - edges_[bin]);
    // Far from zero the float64 edges are too coarse to subtract.
    const double span = kind_ == Kind::kWhole ? static_cast<double>(whole_span_) : 2;
    return count / total / (span / static_cast<double>(bins()));
  }

 private:
  // Device code has this type's arithmetic, and not absl::int128's.
  using Wide = __int128_t;

  TENON_HOST_DEVICE BinRule(DType dtype, int64_t bins, double min, double max, Kind kind)
      : kind_(kind), edges_(bins, min, max, IsHalf(dtype) || dtype == DType::kFloat32) {}

  TENON_HOST_DEVICE static BinRule Around(DType dtype, int64_t bins, double centre) {
    BinRule rule(dtype, bins, centre - 1, centre + 1, Kind::kConstant);
    rule.centre_ = centre;
    return rule;
  }

  constexpr void MakeWhole(Wide min, Wide max) {
    kind_ = Kind::kWhole;
    whole_min_ = min;
    whole_span_ = max - min;
  }

  TENON_HOST_DEVICE int64_t WholeBinOf(Wide offset) const {
    if (offset < 0 || offset > whole_span_) return bins();
    const Wide bin = whole_span_ == bins() ? offset : offset * bins() / whole_span_;
    return std::min(static_cast<int64_t>(bin), bins() - 1);
  }

  Kind kind_;
  BinEdges edges_;
  double centre_ = 0;
  Wide whole_min_ = 0;
  Wide whole_span_ = 0;
};

struct HistogramRequest {
  int64_t bins;
  Scalar min;
  Scalar max;
};

// `find_range` is called only if the request leaves the range to the data.
template <typename FindRange>
BinRule RuleFor(DType dtype, const HistogramRequest& request, const FindRange& find_range) {
  if (request.min != request.max) return {dtype, request.bins, request.min, request.max};
  return BinRule::Automatic(dtype, request.bins, request.min, find_range());
}

}  // namespace tenon::internal
