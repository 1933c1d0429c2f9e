// ONNX's ops that change an image's resolution.
#include <cmath>

#include "tenon/infermeta/reduction.h"
#include "tenon/ops/dialects/internal/layers.h"

namespace tenon::internal {
namespace {

// One axis of a Resize: each result is a weighted sum of a few neighbours.
class Resampler {
 public:
  static absl::StatusOr<Resampler> For(const HostCall& call) {
    Resampler made(call);
    TENON_ASSIGN_OR_RETURN(const size_t mode, Choice(call, "mode", {"nearest", "linear", "cubic"}));
    made.taps_ = 1 << mode;
    TENON_ASSIGN_OR_RETURN(
        made.rounding_,
        Choice(call, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    TENON_ASSIGN_OR_RETURN(
        made.transform_, Choice(call, "coordinate_transformation_mode",
                                {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric",
                                 "half_pixel_symmetric"}));
    return made;
  }

  Computed Along(const Computed& x, int axis, int64_t count, double scale) const {
    const int64_t length = x.size(axis);
    if (count == length && scale == 1) return x;
    const auto listed = [&](DType dtype, const auto& value) {
      return Computed(
          *call_,
          Tabulate(*call_, {{count}, dtype, kContiguous, call_->tensor(0).device()},
                   [&](int64_t i) -> Scalar { return value(Source(i, length, count, scale)); }));
    };
    const auto taken = [&](const auto& index) {
      return x.Along("take", axis, {listed(DType::kInt64, [&](double at) {
                       return std::clamp(index(at), 0.0, static_cast<double>(length - 1));
                     })});
    };
    if (taps_ == 1) {
      return taken([&](double at) {
        return std::array{std::ceil(at - 0.5), std::floor(at + 0.5), std::floor(at),
                          std::ceil(at)}[rounding_];
      });
    }
    const auto term = [&](int tap) {
      const Computed weights =
          listed(x.dtype(), [&](double at) { return Weight(at, tap, length); });
      return taken([&](double at) { return std::floor(at) + tap; }) *
             PerChannel(weights, x.rank() - axis + 1);
    };
    Computed sum = term(1 - taps_ / 2);
    for (int tap = 2 - taps_ / 2; tap <= taps_ / 2; ++tap) sum = sum + term(tap);
    return sum;
  }

  bool interpolates() const { return taps_ > 1; }

 private:
  explicit Resampler(const HostCall& call) : call_(&call) {}

  // Where in the input the result's element `index` lies.
  double Source(int64_t index, int64_t length, int64_t count, double scale) const {
    const auto at = static_cast<double>(index);
    const auto size = static_cast<double>(length);
    const double resized = size * scale;
    const double centred = (at + 0.5) / scale - 0.5;
    return std::array{centred, count > 1 ? centred : 0,
                      count == 1 ? 0 : at * (size - 1) / static_cast<double>(count - 1), at / scale,
                      centred + size / 2 * (1 - static_cast<double>(count) / resized)}[transform_];
  }

  double Weight(double at, int tap, int64_t length) const {
    const auto own = [&](int each) {
      const double place = std::floor(at) + each;
      const double distance = std::abs(place - at);
      const auto a = call_->Attr<double>("cubic_coeff_a");
      if (call_->Attr<bool>("exclude_outside") &&
          (place < 0 || place >= static_cast<double>(length)))
        return 0.0;
      if (taps_ == 2) return 1 - distance;
      return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                           : (((distance - 5) * distance + 8) * distance - 4) * a;
    };
    double total = 0;
    for (int each = 1 - taps_ / 2; each <= taps_ / 2; ++each) total += own(each);
    return own(tap) / total;
  }

  const HostCall* call_;
  int taps_ = 1;
  size_t rounding_ = 0;
  size_t transform_ = 0;
};

// `scales` and the input after it, which holds sizes, may each be absent or empty.
absl::StatusOr<Tensor> Resized(const HostCall& call, size_t scales) {
  constexpr double kMostResized = 1 << 30;
  const Tensor& x = call.tensor(0);
  const bool has_scales = call.tensor(scales).numel() > 0;
  const Tensor& given = call.tensor(has_scales ? scales : scales + 1);
  const Dims axes = call.Has("axes") ? ToDims(call.Attr<IntSpan>("axes")) : AxesFrom(0, x.rank());
  if (!given.defined() || given.numel() != std::ssize(axes))
    return InvalidArgument("scales or sizes must have ", axes.size(), " values");
  TENON_ASSIGN_OR_RETURN(const std::vector<Scalar> numbers, NumbersIn(given, call.options()));
  TENON_ASSIGN_OR_RETURN(const Resampler resampler, Resampler::For(call));
  Computed result = resampler.interpolates() && x.dtype() != DType::kFloat64
                        ? In(call).As(DType::kFloat32)
                        : In(call);
  for (size_t i = axes.size(); i-- > 0;) {
    TENON_ASSIGN_OR_RETURN(const int axis, ResolveAxis("X", x.meta(), axes[i]));
    const auto length = static_cast<double>(x.shape()[axis]);
    const auto number = numbers[i].To<double>();
    const double count = has_scales ? std::floor(static_cast<float>(length * number)) : number;
    if (std::isnan(count) || count < 0 || count > kMostResized || (length == 0 && count != 0)) {
      return InvalidArgument("dim ", axis, " of ", x.meta(), " cannot be resized to ", count);
    }
    if (length == 0) continue;
    result = resampler.Along(result, axis, static_cast<int64_t>(count),
                             has_scales ? number : count / length);
  }
  return (resampler.interpolates() && !IsFloating(x.dtype()) ? result.Call("round") : result)
      .As(x.dtype());
}

void Resampling(MappingDeclaration& op, const char* transform, const char* rounding) {
  op.Attr<std::string>("mode", "nearest")
      .Attr<std::string>("coordinate_transformation_mode", transform);
  op.Attr<std::string>("nearest_mode", rounding)
      .Attr<double>("cubic_coeff_a", -0.75)
      .Attr<bool>("exclude_outside", false);
  op.OptionalAttr<IntList>("axes")
      .FixedAttr("antialias", false)
      .FixedAttr("keep_aspect_ratio_policy", "stretch");
  op.IgnoredAttrs({"extrapolation_value"}).Output("Y");
}

absl::StatusOr<Tensor> Rearranged(const HostCall& call, bool to_space) {
  const auto block = call.Attr<int64_t>("blocksize");
  TENON_ASSIGN_OR_RETURN(const size_t mode, Choice(call, "mode", {"DCR", "CRD"}));
  const Computed x = In(call).Requiring(call.tensor(0).rank() == 4 && block > 0,
                                        "input must have rank 4, and blocksize must be positive");
  if (to_space) {
    const Computed split = mode == 0 ? x.Unflattened(1, {block, block, -1}).Moved(3, 1)
                                     : x.Unflattened(1, {-1, block, block});
    return split.Permute({0, 1, 4, 2, 5, 3}).Flattened(4, 5).Flattened(2, 3);
  }
  const Computed split =
      x.Unflattened(3, {-1, block}).Unflattened(2, {-1, block}).Permute({0, 1, 3, 5, 2, 4});
  return (mode == 0 ? split.Moved(1, 3) : split).Flattened(1, 3);
}

void InBlocks(MappingDeclaration& op, bool to_space) {
  op.Input("input").Attr<int64_t>("blocksize").Attr<std::string>("mode", "DCR").Output("output");
  op.Map([=](const HostCall& call) { return Rearranged(call, to_space); });
}

TENON_REGISTER_MAPPING("onnx", "Resize")
    .Input("X")
    .Input("roi")
    .Optional()
    .Input("scales")
    .Optional()
    .Input("sizes")
    .Optional()
    .With(Resampling, "half_pixel", "round_prefer_floor")
    .Map([](const HostCall& call) { return Resized(call, 2); });
TENON_REGISTER_MAPPING("onnx", "Resize.10")
    .Input("X")
    .Input("scales")
    .With(Resampling, "asymmetric", "floor")
    .Map([](const HostCall& call) { return Resized(call, 1); });
TENON_REGISTER_MAPPING("onnx", "DepthToSpace").With(InBlocks, /*to_space=*/true);
TENON_REGISTER_MAPPING("onnx", "SpaceToDepth").With(InBlocks, /*to_space=*/false);

}  // namespace
}  // namespace tenon::internal
