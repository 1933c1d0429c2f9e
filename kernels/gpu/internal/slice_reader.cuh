// How the blocks of a histogram kernel share out the slices, and read their parts.
#pragma once

#include "tenon/kernels/gpu/internal/histogram_kernels.h"
#include "tenon/kernels/gpu/internal/launch.cuh"
#include "tenon/kernels/gpu/internal/words.cuh"

namespace tenon::internal::gpu {

// Few, large blocks: each one pays for clearing and flushing its counters.
inline constexpr int kSliceBlockSize = 512;
inline constexpr int kSliceBlocksPerMultiprocessor = 2;

// What each thread has in flight.
inline constexpr int kLoadsAtOnce = 4;

// Sets `slices.parts` so that all blocks are resident at once, and do equal shares.
inline Grid ShareOut(Slices& slices, const DeviceLimits& limits) {
  constexpr int64_t kLeastPerThread = 16;
  constexpr int64_t kMostPerBlock = int64_t{1} << 30;  // Far from filling a 32-bit counter.
  const int64_t resident = int64_t{kSliceBlocksPerMultiprocessor} * limits.multiprocessors;
  const Grid one = Grid::Covering(CeilDiv(slices.size, kLeastPerThread), kSliceBlockSize);
  const int64_t blocks = resident * (kSliceBlockSize / std::max(one.threads, 64));
  slices.parts =
      std::max(std::min(one.blocks, blocks / slices.count), CeilDiv(slices.size, kMostPerBlock));
  return {std::min(slices.count * slices.parts, 8 * blocks), one.threads};
}

// A thread's share of a slice: items `first`, `first + step`, and so on.
struct Share {
  int64_t slice;
  int64_t first;
  int64_t step;
};

template <typename Work>
__device__ __forceinline__ void ForEachShare(const Slices& slices, const Work& work) {
  TENON_GPU_ROLLED
  for (int64_t task = blockIdx.x; task < slices.count * slices.parts; task += gridDim.x) {
    const int64_t slice = task / slices.parts;
    const int64_t part = task - slice * slices.parts;
    work(Share{slice, part * blockDim.x + threadIdx.x, slices.parts * blockDim.x});
  }
}

// Calls `visit(T)` on a share of dense slices, 16 bytes a load.
template <typename T, typename Visit>
__device__ __forceinline__ void ReadDense(const Slices& slices, const Share& share,
                                          const Visit& visit) {
  constexpr int kLength = kVectorBytes / sizeof(T);
  const T* x = reinterpret_cast<const T*>(slices.x.first()) + share.slice * slices.size;
  const int64_t head = std::min<int64_t>(
      (0 - reinterpret_cast<uintptr_t>(x)) % kVectorBytes / sizeof(T), slices.size);
  const int64_t vectors = (slices.size - head) / kLength;
  TENON_GPU_ROLLED
  for (int64_t next = share.first; next < vectors;) {
    Words loaded[kLoadsAtOnce];
    TENON_GPU_UNROLLED
    for (int i = 0; i < kLoadsAtOnce; ++i) {
      const int64_t vector = next + i * share.step;
      if (vector < vectors) loaded[i] = Words::Load(x + head + vector * kLength, kVectorBytes);
    }
    TENON_GPU_ROLLED
    for (int i = 0; i < kLoadsAtOnce && next < vectors; ++i, next += share.step) {
      TENON_GPU_UNROLLED
      for (int k = 0; k < kLength; ++k) visit(loaded[0].Get<T>(k));
      Advance(loaded);
    }
  }
  // Fewer than a warp's worth lie before and after the vectors.
  if (const int64_t at = share.first + (share.first < head ? 0 : vectors * kLength);
      at < slices.size) {
    visit(x[at]);
  }
}

// Calls `visit(C, double weight)` on a share of any slices, an element a load.
template <typename C, typename Visit>
__device__ __forceinline__ void ReadAny(const Slices& slices, const Walk* weight,
                                        const Share& share, const Visit& visit) {
  const int64_t end = (share.slice + 1) * slices.size;
  TENON_GPU_ROLLED
  for (int64_t next = end - slices.size + share.first; next < end;) {
    Words values[kLoadsAtOnce];
    Words weights[kLoadsAtOnce];
    const auto load = [](const Walk& walk, int64_t index) {
      // Saying so leaves half of the registers, and the widest load, unused.
      const int size = walk.element_size();
      if (size > 8) __builtin_unreachable();
      return Words::Load(walk.AddressOf(index, size), size);
    };
    TENON_GPU_UNROLLED
    for (int i = 0; i < kLoadsAtOnce; ++i) {
      const int64_t index = next + i * share.step;
      if (index < end) values[i] = load(slices.x, index);
      if (index < end && weight != nullptr) weights[i] = load(*weight, index);
    }
    TENON_GPU_ROLLED
    for (int i = 0; i < kLoadsAtOnce && next < end; ++i, next += share.step) {
      C value[1] = {};
      double amount[1] = {1};
      Unpack(values[0], slices.x.dtype(), value);
      if (weight != nullptr) Unpack(weights[0], weight->dtype(), amount);
      visit(value[0], amount[0]);
      Advance(values);
      Advance(weights);
    }
  }
}

template <typename T>
using Binned = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, uint64_t>, int64_t,
                                  ComputeType<T>>;

// The dtypes that get kernels of their own for dense input. The others are rare.
template <typename T>
inline constexpr bool kHasDenseKernel =
    !std::is_same_v<T, bool> && !std::is_same_v<T, uint32_t> && !std::is_same_v<T, uint64_t>;

}  // namespace tenon::internal::gpu
