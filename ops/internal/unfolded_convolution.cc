#include "tenon/ops/internal/unfolded_convolution.h"

#include "tenon/core/internal/shapes.h"
#include "tenon/core/views.h"
#include "tenon/ops/elementwise.h"
#include "tenon/ops/movement.h"
#include "tenon/ops/padding.h"
#include "tenon/ops/products.h"

namespace tenon::internal {
namespace {

absl::StatusOr<Tensor> InComputeType(const Tensor& x, const CallOptions& options) {
  return IsHalf(x.dtype()) ? Cast(x, DType::kFloat32, options) : x;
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
  const auto axes = absl::MakeConstSpan(window.axes).last(window.spatial_rank);
  const int64_t groups = weight.shape()[1] == 0 ? 1 : window.channels / weight.shape()[1];
  TENON_ASSIGN_OR_RETURN(const Tensor filters, FiltersOf(weight, groups, options));
  Dims padding(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    std::tie(padding[i], padding[axes.size() + i]) = std::pair(axes[i].pad_begin, axes[i].pad_end);
  }
  for (int64_t index = 0; index < window.batch; ++index) {
    TENON_ASSIGN_OR_RETURN(Tensor image, ImageOf(x, window, index));
    TENON_ASSIGN_OR_RETURN(image, InComputeType(image, options));
    if (std::ranges::max(padding) > 0) {
      TENON_ASSIGN_OR_RETURN(image, Pad(image, {.padding = padding}, options));
    }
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
