// Convert's rule, with the GPU's instructions for the half types.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <bit>

#include "tenon/core/convert.h"

namespace tenon::internal::gpu {

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <typename T>
inline constexpr bool kIsFloating = kIsHalf<T> || std::is_floating_point_v<T>;

// The unsigned integer of T's size.
template <typename T>
using BitsOf =
    std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>,
                       std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

// As Convert, but a NaN may lose its sign.
template <typename To, typename From>
__device__ __forceinline__ To ConvertValue(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Float16>) {
    return ConvertValue<To>(__half2float(__ushort_as_half(std::bit_cast<uint16_t>(value))));
  } else if constexpr (!kIsHalf<To>) {
    return Convert<To>(value);
  } else if constexpr (sizeof(From) > 2 && !std::is_same_v<From, float>) {
    return ConvertValue<To>(RoundToOdd(static_cast<double>(KeepStickyBit(value))));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return std::bit_cast<To>(__half_as_ushort(__float2half_rn(static_cast<float>(value))));
  } else {
    return std::bit_cast<To>(__bfloat16_as_ushort(__float2bfloat16_rn(static_cast<float>(value))));
  }
}

// The instructions turn any NaN into a positive one, and copysign would show it.
template <typename To, typename From>
__device__ __forceinline__ To ConvertKeepingSign(From value) {
  const To result = ConvertValue<To>(value);
  constexpr bool kIsShift = std::is_same_v<From, BFloat16> && std::is_same_v<To, float>;
  if constexpr (kIsFloating<To> && kIsFloating<From> && !std::is_same_v<To, From> && !kIsShift) {
    using Bits = BitsOf<To>;
    constexpr int kTop = 8 * sizeof(To) - 1;
    const auto sign =
        static_cast<Bits>(std::bit_cast<BitsOf<From>>(value) >> (8 * sizeof(From) - 1));
    const Bits magnitude = std::bit_cast<Bits>(result) & ((Bits{1} << kTop) - 1);
    return std::bit_cast<To>(static_cast<Bits>(magnitude | (sign << kTop)));
  } else {
    return result;
  }
}

}  // namespace tenon::internal::gpu
