// New outputs whose dims lie in memory as the inputs' do: see CallOptions::keep_stride_order.
#pragma once

#include "tenon/core/internal/selection.h"

namespace tenon::internal {

inline bool IsStrided(const Operand& input) {
  return input.tensor() != nullptr && input.tensor()->layout() == Layout::kStrided;
}

// The stride of `tensor` along dim `dim` of a shape of `rank` dims that it is broadcast to.
inline int64_t BroadcastStride(const Tensor& tensor, int rank, int64_t dim) {
  const int64_t own = dim - (rank - tensor.rank());
  return own < 0 || tensor.shape()[own] == 1 ? 0 : tensor.strides()[own];
}

// The dims of the call's new output, outermost first. Unset where its inferred layout stands.
std::optional<Dims> KeptStrideOrder(const BoundCall& call, absl::Span<Tensor* const> outputs,
                                    const CallOptions& options);

absl::StatusOr<Tensor> EmptyInOrder(const TensorMeta& meta, IntSpan order,
                                    const CallOptions& options);

}  // namespace tenon::internal
