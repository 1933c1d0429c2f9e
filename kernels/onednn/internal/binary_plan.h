// How an elementwise call is put to oneDNN, from its metadata alone.
#pragma once

#include "tenon/kernels/onednn/internal/problem.h"
#include "tenon/kernels/onednn/internal/staging.h"

namespace tenon::internal::onednn {

// oneDNN is fast where the first operand is dense and of full size, and the second is dense along
// one run of dims. Any other operand is broadcast into scratch.
struct BinaryPlan {
  static absl::StatusOr<BinaryPlan> For(BinaryAlgorithm algorithm, const Tensor& x, const Tensor& y,
                                        const Tensor& out);

  size_t scratch_bytes() const {
    return first.scratch_bytes() + second.scratch_bytes() + result.scratch_bytes();
  }

  BinaryProblem problem;
  Staged first;
  Staged second;
  Staged result;
};

}  // namespace tenon::internal::onednn
