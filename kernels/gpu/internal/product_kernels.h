#pragma once

#include <cuda_runtime_api.h>

#include "tenon/core/dtype.h"
#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::internal::gpu {

struct MatmulCall {
  MatmulWalk walk;
  const void* x;
  const void* y;
  void* out;
};

cudaError_t LaunchMatmul(const MatmulCall& call, DType dtype, cudaStream_t stream);

// A convolution is a product for each image and group. In `product`, y's rows are one tap's
// channels, and x's columns likewise.
struct ConvCall {
  MatmulCall product;
  std::array<WindowAxis, 3> axes;
  std::array<int64_t, 3> x_strides;
  std::array<int64_t, 3> weight_strides;
  int64_t channels;  // Of one group.
  int64_t groups;
  const void* bias;
  int64_t bias_stride;
};

cudaError_t LaunchConv(const ConvCall& call, DType dtype, cudaStream_t stream);

}  // namespace tenon::internal::gpu
