// Infermeta of the pooling ops.
#pragma once

#include <variant>

#include "tenon/core/infer_context.h"
#include "tenon/infermeta/internal/window_axes.h"

namespace tenon::internal {

// What any pooling op's attributes ask for.
struct PoolRequest {
  std::variant<WindowRequest, AdaptiveRequest> windows;
  bool averages = false;
  bool count_include_pad = true;
  std::optional<int64_t> divisor_override = std::nullopt;
};

absl::Status InferPool(InferContext& ctx, int spatial_rank, const TensorMeta& x,
                       const PoolRequest& request, PoolWindow* window, TensorMeta* values);

absl::Status InferPoolBackward(InferContext& ctx, int spatial_rank, const TensorMeta& grad,
                               const TensorMeta& x, const TensorMeta* indices,
                               const PoolRequest& request, PoolWindow* window, TensorMeta* grad_x);

// Each of these takes an op's attributes, in order.
inline PoolRequest MaxRequest(IntSpan kernel_size, IntSpan stride, IntSpan padding,
                              IntSpan dilation, bool ceil_mode, std::string_view auto_pad) {
  return {WindowRequest{kernel_size, stride, padding, dilation, ceil_mode, auto_pad}};
}

inline PoolRequest AverageRequest(IntSpan kernel_size, IntSpan stride, IntSpan padding,
                                  IntSpan dilation, bool ceil_mode, std::string_view auto_pad,
                                  bool count_include_pad, std::optional<int64_t> divisor_override) {
  return {WindowRequest{kernel_size, stride, padding, dilation, ceil_mode, auto_pad},
          /*averages=*/true, count_include_pad, divisor_override};
}

template <bool kAverages>
PoolRequest AdaptivePoolRequest(IntSpan output_size) {
  return {AdaptiveRequest{output_size}, kAverages};
}

// The infermeta functions of the ops whose attributes kRequest takes.
template <int kSpatialRank, auto kRequest>
struct PoolInference;

template <int kSpatialRank, typename... Attrs, PoolRequest (*kRequest)(Attrs...)>
struct PoolInference<kSpatialRank, kRequest> {
  static absl::Status Forward(InferContext& ctx, const TensorMeta& x, Attrs... attrs,
                              PoolWindow* window, TensorMeta* values) {
    return InferPool(ctx, kSpatialRank, x, kRequest(attrs...), window, values);
  }

  static absl::Status WithIndices(InferContext& ctx, const TensorMeta& x, Attrs... attrs,
                                  PoolWindow* window, TensorMeta* values, TensorMeta* indices) {
    TENON_RETURN_IF_ERROR(Forward(ctx, x, attrs..., window, values));
    *indices = {values->shape, DType::kInt64, values->layout};
    return absl::OkStatus();
  }

  static absl::Status MaxBackward(InferContext& ctx, const TensorMeta& grad, const TensorMeta& x,
                                  const TensorMeta* indices, Attrs... attrs, PoolWindow* window,
                                  TensorMeta* grad_x) {
    return InferPoolBackward(ctx, kSpatialRank, grad, x, indices, kRequest(attrs...), window,
                             grad_x);
  }

  static absl::Status AverageBackward(InferContext& ctx, const TensorMeta& grad,
                                      const TensorMeta& x, Attrs... attrs, PoolWindow* window,
                                      TensorMeta* grad_x) {
    return MaxBackward(ctx, grad, x, nullptr, attrs..., window, grad_x);
  }
};

// An adaptive backward has no attributes: the gradient's shape gives the output size.
absl::Status InferAdaptiveBackward(InferContext& ctx, int spatial_rank, const TensorMeta& grad,
                                   const TensorMeta& x, const TensorMeta* indices,
                                   PoolWindow* window, TensorMeta* grad_x);

template <int kSpatialRank>
absl::Status InferAdaptiveMaxBackward(InferContext& ctx, const TensorMeta& grad,
                                      const TensorMeta& x, const TensorMeta* indices,
                                      PoolWindow* window, TensorMeta* grad_x) {
  return InferAdaptiveBackward(ctx, kSpatialRank, grad, x, indices, window, grad_x);
}

template <int kSpatialRank>
absl::Status InferAdaptiveAverageBackward(InferContext& ctx, const TensorMeta& grad,
                                          const TensorMeta& x, PoolWindow* window,
                                          TensorMeta* grad_x) {
  return InferAdaptiveBackward(ctx, kSpatialRank, grad, x, nullptr, window, grad_x);
}

}  // namespace tenon::internal
