// Division by a number that is known before the launch: a multiplication and a shift, where a GPU
// would run a subroutine.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace tenon::internal::gpu {

// Index is int32_t or int64_t. The divisor is positive, and dividends are not negative.
template <typename Index>
class Divider {
 public:
  constexpr Divider() = default;

  constexpr explicit Divider(int64_t divisor)
      : divisor_(static_cast<Index>(divisor)),
        shift_(std::bit_width(static_cast<Unsigned>(divisor - 1))) {
    // The multiplier is 2^(kBits + shift) / divisor, rounded up. Its top bit, 2^kBits, is implied.
    const Double excess = (Double{1} << shift_) - divisor;
    if (excess != 0) multiplier_ += static_cast<Unsigned>((excess << kBits) / divisor);
  }

  // The same division in a type that may be narrower, and that must hold the divisor.
  template <typename Other>
  constexpr Divider<Other> As() const {
    Divider<Other> other;
    other.divisor_ = static_cast<Other>(divisor_);
    other.multiplier_ += (multiplier_ - 1) >> (kBits - Divider<Other>::kBits);
    other.shift_ = shift_;
    return other;
  }

  constexpr Index divisor() const { return divisor_; }

  constexpr Index Divide(Index dividend) const {
    const auto bits = static_cast<Unsigned>(dividend);
    const auto high = static_cast<Unsigned>((Double{bits} * multiplier_) >> kBits);
    return static_cast<Index>((high + bits) >> shift_);
  }

  // Divides `index` in place, and returns the remainder.
  constexpr Index Peel(Index& index) const {
    const Index whole = index;
    index = Divide(whole);
    return whole - index * divisor_;
  }

 private:
  template <typename>
  friend class Divider;

  static constexpr int kBits = 8 * sizeof(Index);
  using Unsigned = std::make_unsigned_t<Index>;
  using Double = std::conditional_t<kBits == 32, uint64_t, __uint128_t>;

  Index divisor_ = 1;
  Unsigned multiplier_ = 1;
  int shift_ = 0;
};

}  // namespace tenon::internal::gpu
