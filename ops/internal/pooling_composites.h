// Pooling as reductions of strided views, so that a device needs no pooling kernel.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/core/tensor.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon::internal {

// A box of windows that have the same taps and divisor, and lie evenly apart.
class WindowBox {
 public:
  // The boxes together hold each window once.
  static absl::Status ForEach(const PoolWindow& window,
                              absl::FunctionRef<absl::Status(const WindowBox&)> visit);

  // A view of x, or of one plane, in which the windows' taps are further dims: tap_axes().
  absl::StatusOr<Tensor> TapsIn(const Tensor& x) const;
  Dims tap_axes() const;

  absl::StatusOr<Tensor> ResultsIn(const Tensor& pooled) const;

  double divisor() const { return window_.Divisor(runs_[0].first, runs_[1].first, runs_[2].first); }

 private:
  struct Run {
    int64_t first = 0;
    int64_t count = 0;
    int64_t step = 1;  // From one window's first tap to the next's.
  };

  explicit WindowBox(const PoolWindow& window) : window_(window) {}

  Run RunFrom(int axis, int64_t first) const;
  absl::Status Visit(int axis, absl::FunctionRef<absl::Status(const WindowBox&)> visit);

  const PoolWindow& window_;
  std::array<Run, 3> runs_;
};

absl::Status AverageBySums(const CallOptions& options, const Tensor& x, const PoolWindow& window,
                           Tensor* values);
absl::Status MaxByReductions(const CallOptions& options, const Tensor& x, const PoolWindow& window,
                             Tensor* values);
absl::Status MaxAndIndicesByReductions(const CallOptions& options, const Tensor& x,
                                       const PoolWindow& window, Tensor* values, Tensor* indices);

}  // namespace tenon::internal
