// What a reduction keeps of a row's elements.
#pragma once

#include <cmath>
#include <limits>

#include "tenon/core/dtype.h"
#include "tenon/core/host_device.h"

namespace tenon::internal {

enum class Reducer : uint8_t { kSum, kMax, kMin };

// What sums and products of T are kept in. Integers wrap, so one unsigned type serves them all.
template <typename T>
using SumType = std::conditional_t<IsFloating(kDTypeOf<T>), ComputeType<T>, uint64_t>;

// What any T is compared in.
template <typename T>
using WideType = std::conditional_t<IsFloating(kDTypeOf<T>) || std::is_same_v<T, uint64_t>,
                                    ComputeType<T>, int64_t>;

// As `maximum` and `minimum`: NaN wins, and -0 is below +0.
template <typename C>
TENON_HOST_DEVICE inline C Extreme(Reducer reducer, C a, C b) {
  const bool is_max = reducer == Reducer::kMax;
  if constexpr (std::is_floating_point_v<C>) {
    if (a != a) return a;  // NOLINT(misc-redundant-expression): the NaN test.
    if (a == b) return std::signbit(a) == is_max ? b : a;
  }
  const bool keeps_a = is_max ? a > b : a < b;
  return keeps_a ? a : b;
}

// What no element loses to.
template <typename C>
constexpr C IdentityOf(Reducer reducer) {
  using Limits = std::numeric_limits<C>;
  if (reducer == Reducer::kSum) return 0;
  if constexpr (Limits::has_infinity) {
    return reducer == Reducer::kMax ? -Limits::infinity() : Limits::infinity();
  } else {
    return reducer == Reducer::kMax ? Limits::lowest() : Limits::max();
  }
}

}  // namespace tenon::internal
