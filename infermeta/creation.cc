#include "tenon/infermeta/creation.h"

#include <cmath>

#include "tenon/infermeta/internal/checks.h"

namespace tenon::internal {
namespace {

constexpr int64_t kLongestMade = int64_t{1} << 60;

DType DefaultDType(const Scalar& value) {
  if (value.is_bool()) return DType::kBool;
  return value.is_floating() ? DType::kFloat32 : DType::kInt64;
}

// A fraction is truncated, as by `cast`, but a whole number must not wrap.
absl::Status CheckStorable(std::string_view name, const Scalar& value, DType dtype) {
  if (!IsInteger(dtype)) return absl::OkStatus();
  const Scalar whole = value.is_floating() ? Scalar(std::trunc(value.To<double>())) : value;
  if (whole.IsExactIn(dtype)) return absl::OkStatus();
  return InvalidArgument(name, " is ", value, ", which does not fit ", dtype);
}

absl::Status CheckBorder(const TensorMeta& x, int dim, Border border, IntSpan padding,
                         std::string_view mode) {
  const auto is_vast = [](int64_t size) { return size > kLongestMade || size < -kLongestMade; };
  if (is_vast(border.before) || is_vast(border.after)) {
    return InvalidArgument("padding is ", ToString(padding), ", but none may pass 2^60");
  }
  if (x.shape[dim] == kUnknownDim) return absl::OkStatus();
  const int64_t kept =
      x.shape[dim] + std::min<int64_t>(border.before, 0) + std::min<int64_t>(border.after, 0);
  if (kept < 0) {
    return InvalidArgument("padding is ", ToString(padding), ", which cuts more from dim ", dim,
                           " than x, of shape ", ToString(x.shape), ", has");
  }
  if (kept > 0 || mode == "constant" || std::max(border.before, border.after) <= 0) {
    return absl::OkStatus();
  }
  return InvalidArgument("mode is '", mode, "', but dim ", dim, " of x has no element to repeat");
}

}  // namespace

absl::Status InferFull(InferContext& ctx, IntSpan shape, Scalar value, std::optional<DType> dtype,
                       TensorMeta* out) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    return InvalidArgument("shape is ", ToString(shape), ", but no size may be negative");
  }
  *out = {ToDims(shape), dtype.value_or(DefaultDType(value))};
  ctx.set_key_dtype(out->dtype);
  return CheckStorable("value", value, out->dtype);
}

absl::Status InferArange(InferContext& ctx, Scalar start, Scalar stop, Scalar step,
                         std::optional<DType> dtype, TensorMeta* out) {
  double count = std::ceil((stop.To<double>() - start.To<double>()) / step.To<double>());
  if (step != 0 && CountsExactly(start, stop, step)) {
    const absl::int128 by = step.Whole().value_or(1);
    const absl::int128 span = stop.Whole().value_or(0) - start.Whole().value_or(0);
    count = static_cast<double>((span + by - (by > 0 ? 1 : -1)) / by);
  }
  if (!std::isfinite(count) || !std::isfinite(step.To<double>()) || count > kLongestMade) {
    return InvalidArgument(
        "start, stop and step are ", start, ", ", stop, " and ", step,
        ", but must be finite, with a step other than 0 and at most 2^60 values");
  }
  const bool is_floating = start.is_floating() || stop.is_floating() || step.is_floating();
  *out = {{static_cast<int64_t>(std::max(count, 0.0))},
          dtype.value_or(is_floating ? DType::kFloat32 : DType::kInt64)};
  if (out->dtype == DType::kBool) return InvalidArgument("dtype is bool, but must be numeric");
  ctx.set_key_dtype(out->dtype);
  return absl::OkStatus();
}

Border BorderOf(IntSpan padding, int dim, int rank) {
  const int64_t padded = std::ssize(padding) / 2;
  const int64_t place = dim - (rank - padded);
  return place < 0 ? Border() : Border{padding[place], padding[padded + place]};
}

absl::Status InferPad(InferContext& /*ctx*/, const TensorMeta& x, IntSpan padding,
                      std::string_view mode, Scalar value, TensorMeta* out) {
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") {
    return InvalidArgument("mode is '", mode,
                           "', but must be 'constant', 'reflect', 'edge' or 'wrap'");
  }
  if (padding.size() % 2 != 0 || padding.size() > 2 * x.shape.size()) {
    return InvalidArgument("padding is ", ToString(padding),
                           ", but must list the beginnings and then the ends of at most x's ",
                           x.rank(), " dims");
  }
  *out = x;
  for (int dim = 0; dim < x.rank(); ++dim) {
    const Border border = BorderOf(padding, dim, x.rank());
    TENON_RETURN_IF_ERROR(CheckBorder(x, dim, border, padding, mode));
    if (x.shape[dim] != kUnknownDim) out->shape[dim] += border.before + border.after;
  }
  return CheckStorable("value", value, x.dtype);
}

absl::Status InferTriangle(InferContext& /*ctx*/, const TensorMeta& x, int64_t /*diagonal*/,
                           TensorMeta* out) {
  *out = x;
  if (x.rank() >= 2) return absl::OkStatus();
  return InvalidArgument("x has shape ", ToString(x.shape), ", but must have rank 2 or more");
}

}  // namespace tenon::internal
