#include "tenon/kernels/onednn/internal/binary_plan.h"

#include <numeric>

namespace tenon::internal::onednn {
namespace {

bool Commutes(BinaryAlgorithm algorithm) {
  using enum BinaryAlgorithm;
  return algorithm != kSubtract && algorithm != kDivide && algorithm != kLess &&
         algorithm != kLessEqual;
}

// Nothing unless the dims that `second` does not broadcast lie together in `full`'s memory.
std::optional<BinaryProblem> Collapse(BinaryAlgorithm algorithm, const TensorMeta& full,
                                      IntSpan second) {
  Dims outermost_first(full.rank());
  std::iota(outermost_first.begin(), outermost_first.end(), 0);
  if (full.layout == kChannelsLast) {
    std::rotate(outermost_first.begin() + 1, outermost_first.begin() + 2, outermost_first.end());
  }
  BinaryProblem problem{algorithm};
  for (const int64_t dim : outermost_first) {
    if (second[dim] == 1) {
      (problem.middle == 1 ? problem.outer : problem.inner) *= full.shape[dim];
    } else if (problem.inner == 1) {
      problem.middle *= full.shape[dim];
    } else {
      return std::nullopt;
    }
  }
  return problem;
}

}  // namespace

absl::StatusOr<BinaryPlan> BinaryPlan::For(BinaryAlgorithm algorithm, const Tensor& x,
                                           const Tensor& y, const Tensor& out) {
  if (out.numel() > kMaxElements) return DeclineAsTooLarge();
  const bool swaps = Commutes(algorithm) && x.numel() < y.numel();
  const Tensor& first = swaps ? y : x;
  const Tensor& second = swaps ? x : y;

  const Layout layout = out.layout() == kChannelsLast ? kChannelsLast : kContiguous;
  const TensorMeta full{out.meta().shape, DType::kFloat32, layout};
  TensorMeta compact{Dims(out.rank() - second.rank(), 1), DType::kFloat32, layout};
  compact.shape.insert(compact.shape.end(), second.shape().begin(), second.shape().end());
  const std::optional<BinaryProblem> collapsed = Collapse(algorithm, full, compact.shape);

  const DType result = IsComparison(algorithm) ? DType::kBool : DType::kFloat32;
  BinaryPlan plan{collapsed.value_or(BinaryProblem{.algorithm = algorithm, .middle = out.numel()}),
                  Staged::Broadcast(first, full),
                  Staged::Broadcast(second, collapsed ? compact : full),
                  Staged::Broadcast(out, {full.shape, result, layout})};
  // oneDNN promises to work in place on its first operand only.
  if (out.data() != nullptr && second.data() == out.data()) plan.second.KeepApart();
  return plan;
}

}  // namespace tenon::internal::onednn
