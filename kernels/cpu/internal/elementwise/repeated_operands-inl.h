// Cheaper ways to a function's bits where its later operands are the same for a whole row. Included
// once for each target.
#if defined(TENON_KERNELS_CPU_REPEATED_OPERANDS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_REPEATED_OPERANDS_INL_H_
#undef TENON_KERNELS_CPU_REPEATED_OPERANDS_INL_H_
#else
#define TENON_KERNELS_CPU_REPEATED_OPERANDS_INL_H_
#endif

#include <bit>

#include "absl/numeric/int128.h"
#include "tenon/kernels/cpu/vector_math-inl.h"

#define TENON_INTERNAL_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

// Division by a positive integer as a multiplication, after Granlund and Montgomery.
template <typename T>
class IntegerReciprocal {
 public:
  HWY_INLINE explicit IntegerReciprocal(T divisor) {
    using Wide = std::conditional_t<sizeof(T) == 8, absl::uint128, uint64_t>;
    const auto by = static_cast<U>(divisor);
    const int log = static_cast<int>(std::bit_width(static_cast<U>(by - 1)));
    multiplier_ =
        hn::Set(Unsigned(), static_cast<U>((((Wide{1} << log) - by) << (8 * sizeof(T))) / by + 1));
    first_shift_ = std::min(log, 1);
    last_shift_ = log - first_shift_;
  }

  template <bool kFloors>
  HWY_INLINE Vector<T> Quotient(Vector<T> x) const {
    if constexpr (std::is_unsigned_v<T>) {
      return OfMagnitude(x);
    } else {
      const Vector<T> sign(FromRaw(), hn::BroadcastSignBit(x.raw));
      if constexpr (kFloors) return OfMagnitude(x ^ sign) ^ sign;
      return (OfMagnitude((x ^ sign) - sign) ^ sign) - sign;
    }
  }

 private:
  using U = std::make_unsigned_t<T>;
  using Unsigned = hn::ScalableTag<U>;

  HWY_INLINE Vector<T> OfMagnitude(Vector<T> x) const {
    const auto n = hn::BitCast(Unsigned(), x.raw);
    const auto high = hn::MulHigh(n, multiplier_);
    const auto sum = hn::Add(high, hn::ShiftRightSame(hn::Sub(n, high), first_shift_));
    return {FromRaw(), hn::BitCast(hn::ScalableTag<T>(), hn::ShiftRightSame(sum, last_shift_))};
  }

  hn::Vec<Unsigned> multiplier_;
  int first_shift_;
  int last_shift_;
};

template <typename Lane>
constexpr bool GainsFromRepeats(Function function) {
  if (std::is_floating_point_v<Lane>)
    return function == Function::kPow || function == Function::kClamp;
  return function == Function::kFloorDivide || function == Function::kRemainder ||
         function == Function::kTruncDivide || function == Function::kFmod;
}

// Calls `run(function of the first operand)`, or returns false if y and z allow nothing cheaper.
template <Function kFunction, typename T>
HWY_INLINE bool RunWithRepeats(Vector<T> y, Vector<T> z, const auto& run) {
  using V = Vector<T>;
  const T second = hn::GetLane(y.raw);
  if constexpr (kFunction == Function::kPow) {
    if (second == 2) run([](V x) TENON_INTERNAL_INLINE_LAMBDA { return x * x; });
    if (second == 3) run([](V x) TENON_INTERNAL_INLINE_LAMBDA { return formulas::Cube(x); });
    if (second == 0.5) run([](V x) TENON_INTERNAL_INLINE_LAMBDA { return formulas::HalfPower(x); });
    return second == 2 || second == 3 || second == 0.5;
  } else if constexpr (kFunction == Function::kClamp) {
    // The order of the two zeros matters only where one is a bound.
    const T third = hn::GetLane(z.raw);
    if (!(second < third) || third == 0 || (second == 0 && std::signbit(second))) return false;
    const auto dropped_sign = hn::Set(hn::ScalableTag<T>(), second == 0 ? T{-0.0} : T{0});
    run([&](V x) TENON_INTERNAL_INLINE_LAMBDA {
      return V(FromRaw(),
               hn::AndNot(dropped_sign, formulas::Smaller(z, formulas::Larger(y, x)).raw));
    });
    return true;
  } else {
    if (second <= 0) return false;
    constexpr bool kFloors =
        kFunction == Function::kFloorDivide || kFunction == Function::kRemainder;
    constexpr bool kGivesRest = kFunction == Function::kRemainder || kFunction == Function::kFmod;
    const IntegerReciprocal<T> reciprocal(second);
    run([&](V x) TENON_INTERNAL_INLINE_LAMBDA {
      const V quotient = reciprocal.template Quotient<kFloors>(x);
      return kGivesRest ? x - quotient * y : quotient;
    });
    return true;
  }
}

}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
