// What every kernel is launched with, and the little that threads do together.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "tenon/kernels/gpu/internal/data_error.h"
#include "tenon/kernels/gpu/internal/unroll.h"

extern __shared__ __align__(16) unsigned char tenon_shared_memory[];

namespace tenon::internal::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
inline constexpr int kBlockSize = 256;

// A kernel must ask before it takes more shared memory than this.
inline constexpr int kUsualSharedBytes = 48 << 10;

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

struct Grid {
  // Whole warps, with a thread for each item.
  static Grid Covering(int64_t items, int most_threads = kBlockSize) {
    const int64_t threads = std::min<int64_t>(most_threads, CeilDiv(items, kWarpSize) * kWarpSize);
    return {CeilDiv(items, threads), static_cast<int>(threads)};
  }

  int64_t blocks;
  int threads;
  size_t shared_bytes = 0;
};

template <typename Params>
cudaError_t Launch(void (*kernel)(Params), const Grid& grid, cudaStream_t stream,
                   const Params& params) {
  static_assert(sizeof(Params) <= 4096, "older drivers take no more");
  if (grid.blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(grid.blocks);
  config.blockDim.x = grid.threads;
  config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, params);
}

// The block's Grid::shared_bytes.
template <typename T>
__device__ __forceinline__ T* SharedMemory() {
  return reinterpret_cast<T*>(tenon_shared_memory);
}

__device__ __forceinline__ int64_t ThreadInGrid() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ void Record(const ErrorSink& sink, DataError::Kind kind,
                                       int64_t value = 0, int64_t limit = 0) {
  DataError& error = *sink.error;
  // The plain read spares the atomic where most of a tensor is bad.
  if (*static_cast<const volatile uint32_t*>(&error.kind) != DataError::kNone) return;
  if (atomicCAS(&error.kind, uint32_t{DataError::kNone}, uint32_t{kind}) != DataError::kNone)
    return;
  error.op = sink.op;
  error.value = value;
  error.limit = limit;
}

}  // namespace tenon::internal::gpu
