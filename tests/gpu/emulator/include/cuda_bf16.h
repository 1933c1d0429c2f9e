// The same as cuda_fp16.h, for bfloat16.
#pragma once

#include <cstdint>

#include "tenon/core/half.h"

struct __nv_bfloat16 {
  uint16_t bits;
};

inline uint16_t __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }

[[gnu::noinline]] inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  return value == value ? std::bit_cast<__nv_bfloat16>(tenon::BFloat16(value))
                        : __nv_bfloat16{0x7FFF};
}
