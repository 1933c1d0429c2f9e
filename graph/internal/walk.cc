#include "tenon/graph/internal/walk.h"

#include <numeric>

#include "tenon/core/internal/stride_order.h"

namespace tenon::internal {

Walk::Walk(const Tensor& operand, const Tensor& out) {
  Dims order(out.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int64_t dim) { return std::pair(std::abs(out.strides()[dim]), -dim); });
  for (const int64_t dim : order) {
    const Axis axis{out.shape()[dim], BroadcastStride(operand, out.rank(), dim)};
    if (axis.size == 1) continue;
    if (!axes_.empty() && axis.stride == axes_.back().size * axes_.back().stride) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(axis);
    }
  }
}

std::optional<int64_t> Walk::even_step() const {
  if (axes_.size() > 1) return std::nullopt;
  return axes_.empty() ? 0 : axes_[0].stride;
}

std::optional<MatrixSteps> Walk::AsMatrix(int64_t columns) const {
  if (const std::optional<int64_t> step = even_step())
    return MatrixSteps{*step * columns, columns == 1 ? 0 : *step};
  if (axes_.size() == 2 && axes_[0].size == columns)
    return MatrixSteps{axes_[1].stride, axes_[0].stride};
  return std::nullopt;
}

bool Walk::AddCuts(Dims& cuts) const {
  int64_t count = 1;
  for (const Axis& axis : axes_) {
    count *= axis.size;
    const auto* place = std::ranges::lower_bound(cuts, count);
    if (place != cuts.end() && *place == count) continue;
    if ((place != cuts.end() && *place % count != 0) ||
        (place != cuts.begin() && count % place[-1] != 0))
      return false;
    cuts.insert(place, count);
  }
  return cuts.size() <= kMaxRank;
}

absl::StatusOr<Tensor> Walk::Lay(const Tensor& operand, IntSpan cuts) const {
  Dims shape;
  Dims strides;
  const Axis* axis = axes_.begin();
  int64_t start = 1;  // The count of elements at which `axis` takes its first step.
  int64_t done = 1;
  for (const int64_t cut : cuts) {
    if (done == start * axis->size) start *= axis++->size;
    shape.insert(shape.begin(), axis->stride == 0 ? 1 : cut / done);
    strides.insert(strides.begin(), axis->stride * (done / start));
    done = cut;
  }
  return operand.View(shape, strides);
}

}  // namespace tenon::internal
