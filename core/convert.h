// The one rule for converting a value between element types.
#pragma once

#include <limits>
#include <type_traits>

#include "tenon/core/dtype.h"

namespace tenon {
namespace internal {

// Folds the bits that a double would round away into the one above them, so that a later rounding
// to fewer bits is the only one.
template <typename T>
constexpr T KeepStickyBit(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr T kLost = 0x7FF;
    const T high = value >> 53;
    const bool is_exact = high == 0 || high == static_cast<T>(-1) || (value & kLost) == 0;
    return is_exact ? value : (value & ~kLost) | (kLost + 1);
  } else {
    return value;
  }
}

}  // namespace internal

// Floats round to nearest and integers wrap. A float becomes an integer by truncating and
// saturating, and NaN gives 0.
template <typename To, typename From>
constexpr To Convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (IsHalf(kDTypeOf<From>)) {
    return Convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (IsHalf(kDTypeOf<To>)) {
    constexpr bool kExactInFloat = sizeof(From) <= 2 || std::is_same_v<From, float>;
    using Wide = std::conditional_t<kExactInFloat, float, double>;
    return To(static_cast<Wide>(internal::KeepStickyBit(value)));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (__builtin_isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tenon
