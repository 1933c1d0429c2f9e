// The elementwise ops on single values of the compute type.
#pragma once

#include <cmath>
#include <type_traits>

#include "tenon/core/host_device.h"

namespace tenon::internal::functors {

// Integers are added and multiplied unsigned, and at least as wide as int, so that they wrap.
template <typename T>
constexpr auto Wrapping(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  }
}

struct Add {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) + Wrapping(y));
  }
};

struct Subtract {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) - Wrapping(y));
  }
};

struct Multiply {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) * Wrapping(y));
  }
};

// x + alpha * y, with the product rounded first.
struct AddScaled {
  template <typename T>
  static constexpr T Apply(T x, T y, T alpha) {
    return Add::Apply(x, Multiply::Apply(alpha, y));
  }
};

struct Divide {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return x / y;
  }
};

// The four divisions give 0 for a zero integer divisor, which their kernels report as an error.
struct TruncDivide {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::trunc(x / y);
    } else {
      // The lowest value over -1 would trap.
      if (std::is_signed_v<T> && y == static_cast<T>(-1)) return Subtract::Apply(T{0}, x);
      return y == 0 ? T{0} : static_cast<T>(x / y);
    }
  }
};

struct Fmod {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::fmod(x, y);
    } else {
      if (y == 0 || (std::is_signed_v<T> && y == static_cast<T>(-1))) return 0;
      return static_cast<T>(x % y);
    }
  }
};

// Whether a quotient that was rounded towards zero, leaving `rest`, was rounded up.
template <typename T>
constexpr bool WasRoundedUp(T rest, T divisor) {
  if constexpr (std::is_signed_v<T>) {
    return rest != 0 && (rest < 0) != (divisor < 0);
  } else {
    return false;
  }
}

struct FloorDivide {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    const T rest = Fmod::Apply(x, y);
    if constexpr (std::is_floating_point_v<T>) {
      if (y == 0) return x / y;
      // floor(x / y) is one too many where the division rounds up to a whole number: 1 // 0.1 is 9.
      const T nearly_whole = (x - rest) / y - T(WasRoundedUp(rest, y));
      if (nearly_whole == 0) return std::copysign(T{0}, x / y);
      const T below = std::floor(nearly_whole);
      return nearly_whole - below > T{0.5} ? below + 1 : below;
    } else {
      return Subtract::Apply(TruncDivide::Apply(x, y), T(WasRoundedUp(rest, y)));
    }
  }
};

struct Remainder {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    const T rest = Fmod::Apply(x, y);
    if constexpr (std::is_floating_point_v<T>) {
      if (rest == 0) return std::copysign(T{0}, y);
    }
    return WasRoundedUp(rest, y) ? Add::Apply(rest, y) : rest;
  }
};

struct Pow {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::pow(x, y);
    } else {
      if constexpr (std::is_signed_v<T>) {
        if (y < 0 && x != 1 && x != -1) return 0;
        if (y < 0) return (y & 1) != 0 ? x : T{1};
      }
      T power = 1;
      for (; y != 0; y = static_cast<T>(y >> 1), x = Multiply::Apply(x, x)) {
        if ((y & 1) != 0) power = Multiply::Apply(power, x);
      }
      return power;
    }
  }
};

struct Atan2 {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    return std::atan2(x, y);
  }
};

struct Hypot {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    // Libraries differ on a signalling NaN beside an infinity.
    return std::isinf(x) || std::isinf(y) ? T{INFINITY} : std::hypot(x, y);
  }
};

struct Copysign {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    return std::copysign(x, y);
  }
};

// NaN propagates, and -0 is below +0.
template <bool kLarger>
struct Extreme {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(x) || std::isnan(y)) return x + y;
      if (x == y) return std::signbit(x) == kLarger ? y : x;
    }
    return (x < y) == kLarger ? y : x;
  }
};
using Maximum = Extreme<true>;
using Minimum = Extreme<false>;

// NaN is skipped.
template <bool kLarger>
struct ExtremeNumber {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(x)) return y;
      if (std::isnan(y)) return x;
    }
    return Extreme<kLarger>::Apply(x, y);
  }
};
using Fmax = ExtremeNumber<true>;
using Fmin = ExtremeNumber<false>;

struct Clamp {
  template <typename T>
  TENON_HOST_DEVICE static T Apply(T x, T min, T max) {
    return Minimum::Apply(Maximum::Apply(x, min), max);
  }
};

struct Where {
  template <typename T>
  static constexpr T Apply(bool condition, T x, T y) {
    return condition ? x : y;
  }
};

// On bools these three are the logical ops.
struct BitwiseAnd {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) & Wrapping(y));
  }
};

struct BitwiseOr {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) | Wrapping(y));
  }
};

struct BitwiseXor {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(Wrapping(x) ^ Wrapping(y));
  }
};

// A negative count wraps to a large one.
template <typename T>
constexpr bool ShiftsAllOut(T count) {
  return Wrapping(count) >= 8 * sizeof(T);
}

struct LeftShift {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return ShiftsAllOut(y) ? T{0} : static_cast<T>(Wrapping(x) << y);
  }
};

struct RightShift {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    return static_cast<T>(ShiftsAllOut(y) ? x >> (8 * sizeof(T) - 1) >> 1 : x >> y);
  }
};

struct Equal {
  template <typename T>
  static constexpr bool Apply(T x, T y) {
    return x == y;
  }
};

struct NotEqual {
  template <typename T>
  static constexpr bool Apply(T x, T y) {
    return x != y;
  }
};

struct Less {
  template <typename T>
  static constexpr bool Apply(T x, T y) {
    return x < y;
  }
};

struct LessEqual {
  template <typename T>
  static constexpr bool Apply(T x, T y) {
    return x <= y;
  }
};

}  // namespace tenon::internal::functors
