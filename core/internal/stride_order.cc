#include "tenon/core/internal/stride_order.h"

#include <numeric>

#include "tenon/core/views.h"

namespace tenon::internal {
namespace {

// The first input that moves along both dims decides. Unset if none does.
std::optional<bool> LiesOutside(absl::Span<const Operand> inputs, int rank, int64_t dim,
                                int64_t other) {
  for (const Operand& input : inputs) {
    if (input.tensor() == nullptr) continue;
    const int64_t stride = std::abs(BroadcastStride(*input.tensor(), rank, dim));
    const int64_t others = std::abs(BroadcastStride(*input.tensor(), rank, other));
    if (stride != 0 && others != 0 && stride != others) return stride > others;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Dims> KeptStrideOrder(const BoundCall& call, absl::Span<Tensor* const> outputs,
                                    const CallOptions& options) {
  const Inference& inference = call.inference;
  if (!options.keep_stride_order || !call.op.is_elementwise() || outputs.size() != 1 ||
      inference.outputs.size() != 1 || outputs[0] == nullptr || outputs[0]->defined() ||
      std::ranges::none_of(inference.inputs, IsStrided)) {
    return std::nullopt;
  }
  const int rank = inference.outputs[0].rank();
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  // An insertion sort, as some pairs of dims have no order.
  for (int i = 1; i < rank; ++i) {
    int place = i;
    for (int j = i - 1; j >= 0; --j) {
      const std::optional<bool> is_outside =
          LiesOutside(inference.inputs, rank, order[i], order[j]);
      if (is_outside == false) break;
      if (is_outside) place = j;
    }
    std::rotate(order.begin() + place, order.begin() + i, order.begin() + i + 1);
  }
  return order;
}

absl::StatusOr<Tensor> EmptyInOrder(const TensorMeta& meta, IntSpan order,
                                    const CallOptions& options) {
  TensorMeta permuted{{}, meta.dtype, kContiguous, meta.device};
  Dims back(order.size());
  for (const int64_t dim : order) {
    back[dim] = permuted.rank();
    permuted.shape.push_back(meta.shape[dim]);
  }
  TENON_ASSIGN_OR_RETURN(const Tensor dense, Tensor::Empty(permuted, options));
  return Permute(dense, back);
}

}  // namespace tenon::internal
