// Shape inference for matmul, convolution and attention.
#pragma once

#include <optional>

#include "tenon/core/infer_context.h"
#include "tenon/infermeta/internal/window_axes.h"

namespace tenon::internal {

absl::Status InferMatmul(InferContext& ctx, const Operand& x, const Operand& y, TensorMeta* out);

// `request` lacks its kernel_size, which is the weight's.
absl::Status InferConvolution(InferContext& ctx, int spatial_rank, const TensorMeta& x,
                              const TensorMeta& weight, const TensorMeta* bias,
                              WindowRequest request, int64_t groups, PoolWindow* window,
                              TensorMeta* out);

template <int kRank>
absl::Status InferConv(InferContext& ctx, const TensorMeta& x, const TensorMeta& weight,
                       const TensorMeta* bias, IntSpan stride, IntSpan padding, IntSpan dilation,
                       std::string_view auto_pad, int64_t groups, PoolWindow* window,
                       TensorMeta* out) {
  const WindowRequest request{
      {}, stride, padding, dilation, /*ceil_mode=*/false, auto_pad, /*reads_padding=*/true};
  return InferConvolution(ctx, kRank, x, weight, bias, request, groups, window, out);
}

absl::Status InferAttention(InferContext& ctx, const TensorMeta& query, const TensorMeta& key,
                            const TensorMeta& value, const TensorMeta* mask, bool causal,
                            std::optional<double> scale, TensorMeta* out);

// What attention multiplies its scores by, for queries of `depth` elements.
double AttentionScale(std::optional<double> scale, int64_t depth);

}  // namespace tenon::internal
