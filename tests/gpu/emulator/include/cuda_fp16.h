// CUDA's float16 conversions. As on a GPU, every NaN comes out as the positive one.
#pragma once

#include <cstdint>

#include "tenon/core/half.h"

struct __half {
  uint16_t bits;
};

inline __half __ushort_as_half(uint16_t bits) { return {bits}; }
inline uint16_t __half_as_ushort(__half value) { return value.bits; }

[[gnu::noinline]] inline float __half2float(__half value) {
  const float wide = std::bit_cast<tenon::Float16>(value);
  return wide == wide ? wide : std::bit_cast<float>(0x7FFFFFFF);
}

[[gnu::noinline]] inline __half __float2half_rn(float value) {
  return value == value ? std::bit_cast<__half>(tenon::Float16(value)) : __half{0x7FFF};
}
