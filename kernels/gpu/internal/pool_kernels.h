// The pooling kernels. All of a call's tensors are dense, in one layout.
#pragma once

#include <cuda_runtime_api.h>

#include "tenon/core/dtype.h"
#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/gpu/internal/data_error.h"

namespace tenon::internal::gpu {

// Either layout, as [outer, depth, height, width, inner].
struct PoolCall {
  int64_t outer() const { return channels_last ? window.batch : window.batch * window.channels; }
  int64_t inner() const { return channels_last ? window.channels : 1; }
  int64_t input_count() const { return window.batch * window.channels * window.input_plane(); }
  int64_t output_count() const { return window.batch * window.channels * window.output_plane(); }

  PoolWindow window;
  bool channels_last;
  DType dtype;
  int multiprocessors;
  cudaStream_t stream;
};

// Either output may be null.
cudaError_t LaunchMaxPool(const PoolCall& call, const void* x, void* values, int64_t* indices);

// A quicker way to the values alone, for the commonest windows.
bool SuitsSlidingMax(const PoolCall& call, const void* x, const void* values);
cudaError_t LaunchSlidingMax(const PoolCall& call, const void* x, void* values);

cudaError_t LaunchAveragePool(const PoolCall& call, const void* x, void* values);

cudaError_t LaunchAveragePoolBackward(const PoolCall& call, const void* grad, void* grad_x);

// How many indices a backward pass found inside their windows. The count is split over several
// cache lines, so that warps do not queue to add to it.
struct IndexTally {
  static constexpr int kParts = 32;

  struct Part {
    unsigned long long count;  // NOLINT(google-runtime-int): what atomicAdd takes.
    std::array<char, 120> padding;
  };

  std::array<Part, kParts> parts;
};

// What it takes to handle indices that a forward pass did not just make.
struct IndexChecks {
  IndexTally* tally = nullptr;
  ErrorSink outside_plane;
};

cudaError_t LaunchMaxPoolBackward(const PoolCall& call, const void* grad, const int64_t* indices,
                                  const IndexChecks& checks, void* grad_x);

}  // namespace tenon::internal::gpu
