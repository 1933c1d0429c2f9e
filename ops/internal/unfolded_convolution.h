#pragma once

#include "tenon/core/tensor.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon::internal {

// Convolution's composite: each image is padded and unfolded, and multiplied by the weights. A
// window's terms go tap by tap in row-major order, with the channels innermost.
absl::Status ConvolveUnfolded(const CallOptions& options, const Tensor& x, const Tensor& weight,
                              const Tensor* bias, const PoolWindow& window, Tensor* out);

}  // namespace tenon::internal
