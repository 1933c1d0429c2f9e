// How an elementwise call moves through an operand while it writes its output in memory order.
// Calls of different shapes can then be compared, and joined.
#pragma once

#include <optional>

#include "tenon/core/tensor.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::internal {

class Walk {
 public:
  // `operand` broadcasts to `out`.
  Walk(const Tensor& operand, const Tensor& out);

  // Whether it visits neighbouring elements, one after another.
  bool is_in_order() const { return axes_.empty() || (axes_.size() == 1 && axes_[0].stride == 1); }
  // The step from each element to the next, if there is only one.
  std::optional<int64_t> even_step() const;

  // Its steps over a matrix with rows of `columns` elements, if it moves evenly along both axes.
  std::optional<MatrixSteps> AsMatrix(int64_t columns) const;

  // `cuts` are the counts of elements, in ascending order, after which some walk changes its step.
  // Adds this walk's. False if no shape has them all.
  bool AddCuts(Dims& cuts) const;

  // `operand` as a tensor that broadcasts to the shape that `cuts` stand for.
  absl::StatusOr<Tensor> Lay(const Tensor& operand, IntSpan cuts) const;

  friend bool operator==(const Walk&, const Walk&) = default;

 private:
  struct Axis {
    int64_t size;
    int64_t stride;

    friend bool operator==(const Axis&, const Axis&) = default;
  };

  absl::InlinedVector<Axis, 4> axes_;  // The innermost first.
};

}  // namespace tenon::internal
