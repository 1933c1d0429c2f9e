// Up to 16 bytes of any dtype, in registers. A thread issues all its loads into these before it
// looks at any, so that they are in flight together even where the dtype is a run-time value.
#pragma once

#include <cuda_runtime.h>

#include <array>

#include "tenon/kernels/gpu/internal/convert.cuh"
#include "tenon/kernels/gpu/internal/unroll.h"

namespace tenon::internal::gpu {

inline constexpr int kVectorBytes = 16;

// The same address in global memory, kept in registers. Otherwise the compiler works it out afresh
// at every use, at six times the cost.
template <typename T>
__device__ __forceinline__ T* Pinned(T* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

struct Words {
  // `bytes` is a power of two, and the address is aligned to it.
  __device__ __forceinline__ static Words Load(const void* from, int bytes) {
    Words words;
    if (bytes == 16) {
      const uint4 all = *static_cast<const uint4*>(from);
      words = {{all.x, all.y, all.z, all.w}};
    } else if (bytes == 8) {
      const uint2 both = *static_cast<const uint2*>(from);
      words = {{both.x, both.y}};
    } else if (bytes == 4) {
      words.word[0] = *static_cast<const uint32_t*>(from);
    } else if (bytes == 2) {
      words.word[0] = *static_cast<const uint16_t*>(from);
    } else {
      words.word[0] = *static_cast<const uint8_t*>(from);
    }
    return words;
  }

  __device__ __forceinline__ void Store(void* to, int bytes) const {
    if (bytes == 16) {
      *static_cast<uint4*>(to) = {word[0], word[1], word[2], word[3]};
    } else if (bytes == 8) {
      *static_cast<uint2*>(to) = {word[0], word[1]};
    } else if (bytes == 4) {
      *static_cast<uint32_t*>(to) = word[0];
    } else if (bytes == 2) {
      *static_cast<uint16_t*>(to) = static_cast<uint16_t>(word[0]);
    } else {
      *static_cast<uint8_t*>(to) = static_cast<uint8_t>(word[0]);
    }
  }

  // `i` must be a constant once loops are unrolled.
  template <typename T>
  __device__ __forceinline__ T Get(int i) const {
    constexpr int kSize = sizeof(T);
    if constexpr (kSize == 8) {
      return std::bit_cast<T>(word[2 * i] | (uint64_t{word[2 * i + 1]} << 32));
    } else {
      const auto bits = static_cast<BitsOf<T>>(word[i * kSize / 4] >> (i * kSize % 4 * 8));
      if constexpr (std::is_same_v<T, bool>) {
        return bits != 0;
      } else {
        return std::bit_cast<T>(bits);
      }
    }
  }

  // The element's bytes must be zero so far.
  template <typename T>
  __device__ __forceinline__ void Set(int i, T value) {
    constexpr int kSize = sizeof(T);
    const auto bits = std::bit_cast<BitsOf<T>>(value);
    word[i * kSize / 4] |= static_cast<uint32_t>(bits) << (i * kSize % 4 * 8);
    if constexpr (kSize == 8) word[2 * i + 1] = static_cast<uint32_t>(bits >> 32);
  }

  template <typename T, bool kKeepsSigns, typename C, int kCount>
  __device__ __forceinline__ void GetAll(C (&values)[kCount]) const {
    TENON_GPU_UNROLLED
    for (int i = 0; i < kCount; ++i) {
      values[i] = kKeepsSigns ? ConvertKeepingSign<C>(Get<T>(i)) : ConvertValue<C>(Get<T>(i));
    }
  }

  template <typename T, bool kKeepsSigns, typename C, int kCount>
  __device__ __forceinline__ static Words Of(const C (&values)[kCount]) {
    Words words;
    TENON_GPU_UNROLLED
    for (int i = 0; i < kCount; ++i) {
      words.Set(i, kKeepsSigns ? ConvertKeepingSign<T>(values[i]) : ConvertValue<T>(values[i]));
    }
    return words;
  }

  // Moves everything up by an element of `size` bytes, and puts `element` first.
  __device__ __forceinline__ void PushFront(const Words& element, int size) {
    if (size == 8) {
      *this = {{element.word[0], element.word[1], word[0], word[1]}};
      return;
    }
    TENON_GPU_UNROLLED
    for (int i = 3; i > 0; --i) word[i] = __funnelshift_lc(word[i - 1], word[i], 8 * size);
    word[0] = __funnelshift_lc(0, word[0], 8 * size) | element.word[0];
  }

  __device__ __forceinline__ void PopFront(int size) {
    if (size == 8) {
      *this = {{word[2], word[3]}};
      return;
    }
    TENON_GPU_UNROLLED
    for (int i = 0; i < 3; ++i) word[i] = __funnelshift_rc(word[i], word[i + 1], 8 * size);
    word[3] = __funnelshift_rc(word[3], 0, 8 * size);
  }

  uint32_t word[4] = {};
};

// Moves each item down one place. A rolled loop that takes item 0 and then calls this keeps the
// array in registers, where indexing it would not.
template <typename T, int kCount>
__device__ __forceinline__ void Advance(T (&items)[kCount]) {
  TENON_GPU_UNROLLED
  for (int i = 1; i < kCount; ++i) items[i - 1] = items[i];
}

// Whether an operand of type T is ever computed on as a C. Leaving out the rest keeps code small.
template <typename C, typename T>
inline constexpr bool kPromotes =
    std::is_integral_v<C> ? std::is_integral_v<T> && sizeof(T) <= sizeof(C)
                          : std::is_integral_v<T> || sizeof(T) <= sizeof(C);

// Converts the first kCount elements, which are of `dtype`.
template <typename C, int kCount>
__device__ __forceinline__ void Unpack(const Words& words, DType dtype, C (&values)[kCount]) {
  VisitDType(dtype, [&]<typename T>() {
    if constexpr (kPromotes<C, T> && kCount * sizeof(T) <= kVectorBytes)
      words.GetAll<T, /*kKeepsSigns=*/true>(values);
  });
}

}  // namespace tenon::internal::gpu
