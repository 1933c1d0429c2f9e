// The elementwise ops on one pair of values of the compute type.
#pragma once

#include <cmath>
#include <type_traits>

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

// NaN propagates, and -0 is below +0.
template <bool kLarger>
struct Extreme {
  template <typename T>
  static constexpr T Apply(T x, T y) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isunordered(x, y)) return x + y;
      if (x == y) return std::signbit(x) == kLarger ? y : x;
    }
    return (x < y) == kLarger ? y : x;
  }
};
using Maximum = Extreme<true>;
using Minimum = Extreme<false>;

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
