#include "tenon/core/internal/overlap.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::internal {
namespace {

// Looks for index differences, not all zero, whose offsets cancel.
class CollisionSearch {
 public:
  explicit CollisionSearch(const Tensor& tensor) {
    for (int dim = 0; dim < tensor.rank(); ++dim) {
      const int64_t size = tensor.shape()[dim];
      if (size > 1) axes_.push_back({std::abs(tensor.strides()[dim]), size - 1, 0});
    }
    std::ranges::sort(axes_, {}, &Axis::stride);
    int64_t reach = 0;
    for (Axis& axis : axes_) {
      axis.inner_reach = reach;
      reach += axis.stride * axis.most_steps;
    }
  }

  bool Found() {
    if (!axes_.empty() && axes_[0].stride == 0) return true;
    return Cancels(static_cast<int>(axes_.size()) - 1, 0, false);
  }

 private:
  struct Axis {
    int64_t stride;
    int64_t most_steps;
    int64_t inner_reach;  // The largest offset that the axes of smaller stride add up to.
  };

  // Whether the axes up to `index` can bring `offset` back to zero.
  bool Cancels(int index, int64_t offset, bool moved) {
    if (index < 0) return moved && offset == 0;
    const Axis& axis = axes_[index];
    // Negating a solution gives a solution, so the first move may as well be forwards.
    const int64_t first =
        moved ? std::max(-axis.most_steps, (-axis.inner_reach - offset) / axis.stride) : 0;
    const int64_t last = std::min(axis.most_steps, (axis.inner_reach - offset) / axis.stride);
    for (int64_t steps = first; steps <= last; ++steps) {
      if (--budget_ < 0) return true;
      if (Cancels(index - 1, offset + steps * axis.stride, moved || steps != 0)) return true;
    }
    return false;
  }

  absl::InlinedVector<Axis, kMaxRank> axes_;
  int64_t budget_ = 1 << 20;
};

}  // namespace

bool OverlapsItself(const Tensor& tensor) {
  return tensor.layout() == Layout::kStrided && CollisionSearch(tensor).Found();
}

}  // namespace tenon::internal
