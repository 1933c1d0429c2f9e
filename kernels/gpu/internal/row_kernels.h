// The kernels that work along axes.
#pragma once

#include <cuda_runtime_api.h>

#include "tenon/kernels/functors/reduction.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/kernels/gpu/internal/walk.h"

namespace tenon::internal::gpu {

struct RowCall {
  RowWalk walk;
  const void* x;
  DType x_dtype;
  void* out;
  DType out_dtype;
};

// Reduces each chunk of each row, and divides. Chunk c's result is c elements past its row's place.
cudaError_t LaunchReduceChunks(const RowCall& call, Reducer reducer, double divisor,
                               cudaStream_t stream);

cudaError_t LaunchCumsum(const RowCall& call, cudaStream_t stream);

cudaError_t LaunchSoftmax(const RowCall& call, bool takes_log, cudaStream_t stream);

struct NormRecipe {
  bool centers;
  double epsilon;
  Walk weight;  // Over one row. Its first element is null where there is none.
  Walk bias;
};

cudaError_t LaunchNorm(const RowCall& call, const NormRecipe& recipe, cudaStream_t stream);

}  // namespace tenon::internal::gpu
