// The one rule for converting a value between element types.
#pragma once

#include <limits>
#include <type_traits>

#include "tenon/core/dtype.h"

namespace tenon {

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
    return To(static_cast<std::conditional_t<kExactInFloat, float, double>>(value));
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
