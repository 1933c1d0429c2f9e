#include "tenon/ops/internal/unfolded_convolution.h"

#include "tenon/core/internal/shapes.h"
#include "tenon/core/views.h"
#include "tenon/ops/creation.h"
#include "tenon/ops/elementwise.h"
#include "tenon/ops/movement.h"
#include "tenon/ops/padding.h"
#include "tenon/ops/products.h"

namespace tenon::internal {
namespace {

absl::StatusOr<Tensor> InComputeType(const Tensor& x, const CallOptions& options) {
  return IsHalf(x.dtype()) ? Cast(x, DType::kFloat32, options) : x;
}

// Each window's taps along `dim`, one window after another, with zeros for those in the padding.
absl::StatusOr<Tensor> Unfolded(const Tensor& x, int dim, const WindowAxis& axis,
                                const CallOptions& options) {
  Dims shape = x.meta().shape;
  shape[dim] = axis.output * axis.kernel;
  TENON_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Empty({shape, x.dtype(), kContiguous, x.device()}, options));
  TENON_RETURN_IF_ERROR(FullInto(&result, {result.shape(), 0, x.dtype()}, options));
  for (int64_t window = 0; window < axis.output; ++window) {
    const auto [first, count] = axis.TapsOf(window);
    if (count <= 0) continue;
    const int64_t place = window * axis.kernel + (first - axis.Start(window)) / axis.dilation;
    const int64_t last = first + (count - 1) * axis.dilation;
    TENON_ASSIGN_OR_RETURN(const Tensor taps, Slice(x, dim, first, last + 1, axis.dilation));
    TENON_ASSIGN_OR_RETURN(Tensor places, Slice(result, dim, place, place + count));
    TENON_RETURN_IF_ERROR(CopyInto(taps, &places, options));
  }
  return result;
}

// An image on which the windows of `axes` need no padding. An axis whose padding would be longer
// than all its windows' taps is unfolded instead, and `axes` then says so.
absl::StatusOr<Tensor> Padded(Tensor image, absl::Span<WindowAxis> axes,
                              const CallOptions& options) {
  Dims padding(2 * axes.size());
  for (int i = 0; i < std::ssize(axes); ++i) {
    WindowAxis& axis = axes[i];
    if ((axis.pad_begin + axis.pad_end) / axis.output > axis.kernel) {
      TENON_ASSIGN_OR_RETURN(image, Unfolded(image, 1 + i, axis, options));
      axis = {image.shape()[1 + i], axis.output, axis.kernel, /*stride=*/axis.kernel};
    }
    std::tie(padding[i], padding[axes.size() + i]) = std::pair(axis.pad_begin, axis.pad_end);
  }
  return std::ranges::max(padding) > 0 ? Pad(image, {.padding = padding}, options) : image;
}

// Channel c of each of the `groups` is channel group * (C / groups) + c. `x` has no batch dim.
// The view is (groups, windows..., taps..., C / groups).
absl::StatusOr<Tensor> WindowsOf(const Tensor& x, absl::Span<const WindowAxis> axes,
                                 int64_t groups) {
  const int64_t channels = x.shape()[0] / groups;
  Dims shape{groups};
  Dims strides{channels * x.strides()[0]};
  for (const bool of_taps : {false, true}) {
    for (size_t i = 0; i < axes.size(); ++i) {
      shape.push_back(of_taps ? axes[i].kernel : axes[i].output);
      strides.push_back((of_taps ? axes[i].dilation : axes[i].stride) * x.strides()[1 + i]);
    }
  }
  shape.push_back(channels);
  strides.push_back(x.strides()[0]);
  return x.View(shape, strides);
}

// (groups, taps and channels, out channels / groups).
absl::StatusOr<Tensor> FiltersOf(const Tensor& weight, int64_t groups, const CallOptions& options) {
  const int64_t filters = weight.shape()[0] / groups;
  Dims shape = weight.meta().shape;
  shape[0] = filters;
  shape.insert(shape.begin(), groups);
  Dims order{0};
  for (int dim = 3; dim <= weight.rank(); ++dim) order.push_back(dim);
  order.insert(order.end(), {2, 1});
  TENON_ASSIGN_OR_RETURN(Tensor result, InComputeType(weight, options));
  TENON_ASSIGN_OR_RETURN(result, Reshape(result, shape, options));
  TENON_ASSIGN_OR_RETURN(result, Permute(result, order));
  return Reshape(result, {groups, CountOf(weight.shape().subspan(1)), filters}, options);
}

absl::StatusOr<Tensor> ImageOf(const Tensor& images, const PoolWindow& window, int64_t index) {
  if (images.rank() == window.spatial_rank + 1) return images;
  return images.View(images.shape().subspan(1), images.strides().subspan(1),
                     images.numel() == 0 ? 0 : index * images.strides()[0]);
}

}  // namespace

absl::Status ConvolveUnfolded(const CallOptions& options, const Tensor& x, const Tensor& weight,
                              const Tensor* bias, const PoolWindow& window, Tensor* out) {
  const int64_t groups = weight.shape()[1] == 0 ? 1 : window.channels / weight.shape()[1];
  TENON_ASSIGN_OR_RETURN(const Tensor filters, FiltersOf(weight, groups, options));
  for (int64_t index = 0; index < window.batch; ++index) {
    TENON_ASSIGN_OR_RETURN(Tensor image, ImageOf(x, window, index));
    TENON_ASSIGN_OR_RETURN(image, InComputeType(image, options));
    auto all_axes = window.axes;
    const auto axes = absl::MakeSpan(all_axes).last(window.spatial_rank);
    TENON_ASSIGN_OR_RETURN(image, Padded(image, axes, options));
    TENON_ASSIGN_OR_RETURN(Tensor rows, WindowsOf(image, axes, groups));
    TENON_ASSIGN_OR_RETURN(
        rows, Reshape(rows, {groups, window.output_plane(), filters.shape()[1]}, options));
    TENON_ASSIGN_OR_RETURN(Tensor sums, Matmul(rows, filters, options));
    if (bias != nullptr) {
      TENON_ASSIGN_OR_RETURN(const Tensor offsets, Reshape(*bias, {groups, 1, -1}, options));
      TENON_ASSIGN_OR_RETURN(sums, Add(sums, offsets, {}, options));
    }
    TENON_ASSIGN_OR_RETURN(Tensor result, ImageOf(*out, window, index));
    Dims shape = result.meta().shape;
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
    TENON_ASSIGN_OR_RETURN(result, Reshape(result, shape));  // Splitting a dim never copies.
    TENON_ASSIGN_OR_RETURN(sums, Permute(sums, {0, 2, 1}));
    TENON_ASSIGN_OR_RETURN(sums, Reshape(sums, shape));
    TENON_RETURN_IF_ERROR(CastInto(sums, &result, out->dtype(), options));
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
