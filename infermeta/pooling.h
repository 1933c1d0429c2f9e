// Infermeta of the pooling ops.
#pragma once

#include "tenon/core/infer_context.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon {
namespace internal {

// How the auto_pad attribute spells each AutoPad.
inline constexpr std::array<std::string_view, 4> kAutoPadNames{"explicit", "valid", "same_upper",
                                                               "same_lower"};

struct WindowRequest {
  IntSpan kernel_size;
  IntSpan stride;
  IntSpan padding;
  IntSpan dilation;
  bool ceil_mode;
  std::string_view auto_pad;
};

absl::Status InferMaxPool(InferContext& ctx, int spatial_rank, const TensorMeta& x,
                          const WindowRequest& request, PoolWindow* window, TensorMeta* values);

}  // namespace internal

template <int kSpatialRank>
absl::Status InferMaxPool(InferContext& ctx, const TensorMeta& x, IntSpan kernel_size,
                          IntSpan stride, IntSpan padding, IntSpan dilation, bool ceil_mode,
                          std::string_view auto_pad, PoolWindow* window, TensorMeta* values) {
  return internal::InferMaxPool(ctx, kSpatialRank, x,
                                {kernel_size, stride, padding, dilation, ceil_mode, auto_pad},
                                window, values);
}

}  // namespace tenon
