// tenon's elementwise functions on Highway's full vectors, for a CPU kernel of your own:
//
//   #include <hwy/highway.h>
//   #include "tenon/kernels/cpu/vector_math-inl.h"
//   ...
//   hn::StoreU(tenon::math::HWY_NAMESPACE::Exp(hn::LoadU(d, x + i)), d, out + i);
//
// They give the bits of the ops, if compiled with -ffp-contract=off. Like Highway's own -inl.h
// headers, this one is included once for each target. Scalable vectors are not supported.
#if defined(TENON_KERNELS_CPU_VECTOR_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_VECTOR_MATH_INL_H_
#undef TENON_KERNELS_CPU_VECTOR_MATH_INL_H_
#else
#define TENON_KERNELS_CPU_VECTOR_MATH_INL_H_
#endif

#include <hwy/highway.h>

#include "tenon/elementwise/internal/function.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Formulas on vectors.
struct VectorDomain {
  template <typename T>
  using Raw = hn::Vec<hn::ScalableTag<T>>;
  template <size_t kBytes>
  using RawMask = hn::Mask<hn::ScalableTag<internal::formulas::SignedOfSize<kBytes>>>;

  // NOLINTBEGIN(bugprone-macro-parentheses): it starts a declaration.
#define TENON_INTERNAL_STEP \
  template <class V>        \
  static HWY_INLINE
  // NOLINTEND(bugprone-macro-parentheses)

  template <typename T>
  static HWY_INLINE Raw<T> Constant(T value) {
    return hn::Set(hn::ScalableTag<T>(), value);
  }
  template <typename To, class V>
  static HWY_INLINE Raw<To> BitCast(V x) {
    return hn::BitCast(hn::ScalableTag<To>(), x);
  }

  TENON_INTERNAL_STEP V Add(V x, V y) { return hn::Add(x, y); }
  TENON_INTERNAL_STEP V Subtract(V x, V y) { return hn::Sub(x, y); }
  TENON_INTERNAL_STEP V Sqrt(V x) { return hn::Sqrt(x); }
  TENON_INTERNAL_STEP V Fmod(V x, V y) { return EachLane<ScalarDomain::Fmod<hn::TFromV<V>>>(x, y); }

  TENON_INTERNAL_STEP V Multiply(V x, V y) {
    if constexpr (HWY_ARCH_X86 && sizeof(hn::TFromV<V>) == 1) {
      // x86 multiplies pairs of bytes. Highway would widen and narrow them, across lanes.
      const hn::ScalableTag<uint16_t> d;
      const auto a = hn::BitCast(d, x);
      const auto b = hn::BitCast(d, y);
      const auto low = hn::Set(d, 0xFF);
      const auto odd = hn::Mul(hn::ShiftRight<8>(a), hn::AndNot(low, b));
      return hn::BitCast(hn::DFromV<V>(), hn::OrAnd(odd, hn::Mul(a, b), low));
    } else {
      return hn::Mul(x, y);
    }
  }

  TENON_INTERNAL_STEP V Divide(V x, V y) {
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      return hn::Div(x, y);
    } else {
      return hn::IfThenZeroElse(hn::Eq(y, hn::Zero(hn::DFromV<V>())), Quotient(x, y));
    }
  }

  TENON_INTERNAL_STEP V Fma(V x, V y, V z) {
    if constexpr (HWY_NATIVE_FMA) {
      return hn::MulAdd(x, y, z);
    } else {
      return EachLane<ScalarDomain::Fma<hn::TFromV<V>>>(x, y, z);
    }
  }

  TENON_INTERNAL_STEP V Floor(V x) {
    // Without an instruction for it, Highway loses the sign of a zero.
    return HWY_NATIVE_FMA ? hn::Floor(x) : hn::CopySign(hn::Floor(x), x);
  }

  // Only x86's instructions treat NaN and zeros as these two must.
  TENON_INTERNAL_STEP V Larger(V x, V y) {
    return kHasPlainExtremes<V> ? hn::Max(x, y) : hn::IfThenElse(hn::Gt(x, y), x, y);
  }
  TENON_INTERNAL_STEP V Smaller(V x, V y) {
    return kHasPlainExtremes<V> ? hn::Min(x, y) : hn::IfThenElse(hn::Lt(x, y), x, y);
  }

  TENON_INTERNAL_STEP V And(V x, V y) { return hn::And(x, y); }
  TENON_INTERNAL_STEP V Or(V x, V y) { return hn::Or(x, y); }
  TENON_INTERNAL_STEP V Xor(V x, V y) { return hn::Xor(x, y); }
  TENON_INTERNAL_STEP V ShiftLeft(V x, V count) { return hn::Shl(x, count); }
  TENON_INTERNAL_STEP V ShiftRight(V x, V count) { return hn::Shr(x, count); }
  TENON_INTERNAL_STEP V ShiftLeftBy(V x, int count) { return hn::ShiftLeftSame(x, count); }
  TENON_INTERNAL_STEP V ShiftRightBy(V x, int count) { return hn::ShiftRightSame(x, count); }

  TENON_INTERNAL_STEP auto Equal(V x, V y) { return hn::RebindMask(MaskTag<V>(), hn::Eq(x, y)); }
  TENON_INTERNAL_STEP auto Less(V x, V y) { return hn::RebindMask(MaskTag<V>(), hn::Lt(x, y)); }
  TENON_INTERNAL_STEP auto LessEqual(V x, V y) {
    return hn::RebindMask(MaskTag<V>(), hn::Le(x, y));
  }
  TENON_INTERNAL_STEP V Select(hn::Mask<hn::RebindToSigned<hn::DFromV<V>>> condition, V x, V y) {
    return hn::IfThenElse(hn::RebindMask(hn::DFromV<V>(), condition), x, y);
  }

  // Here V is a mask.
  TENON_INTERNAL_STEP V Both(V a, V b) { return hn::And(a, b); }
  TENON_INTERNAL_STEP V Either(V a, V b) { return hn::Or(a, b); }
  TENON_INTERNAL_STEP V Differ(V a, V b) { return hn::Xor(a, b); }
  TENON_INTERNAL_STEP V Not(V a) { return hn::Not(a); }
  TENON_INTERNAL_STEP bool MayBeAny(V a) { return !hn::AllFalse(hn::DFromM<V>(), a); }

 private:
  template <class V>
  using MaskTag = hn::RebindToSigned<hn::DFromV<V>>;
  template <class V>
  static constexpr bool kHasPlainExtremes = HWY_ARCH_X86 || !hwy::IsFloat<hn::TFromV<V>>();

  template <auto kOnNumbers, class V, class... More>
  static HWY_NOINLINE V EachLane(V x, More... more) {
    using Lanes = std::array<hn::TFromV<V>, sizeof(V) / sizeof(hn::TFromV<V>)>;
    auto lanes = internal::BitCast<Lanes>(x);
    for (size_t i = 0; i < lanes.size(); ++i)
      lanes[i] = kOnNumbers(lanes[i], internal::BitCast<Lanes>(more)[i]...);
    return hn::LoadU(hn::DFromV<V>(), lanes.data());
  }

  // Adding this to a whole number below 2^51 leaves it, in two's complement, in the low bits.
  static constexpr double kWholeInLowBits = 0x1.8p52;

  static HWY_INLINE Raw<double> ShiftedQuotient(Raw<double> x, Raw<double> y) {
    return hn::Add(hn::Trunc(hn::Div(x, y)), Constant(kWholeInLowBits));
  }

  // No instruction divides integers, but a floating type with bits to spare does so exactly.
  template <size_t kBytes = 0, class V>
  static HWY_INLINE V Quotient(V x, V y) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const hn::ScalableTag<double> doubles;
    if constexpr (sizeof(T) < 4) {
      const hn::ScalableTag<hwy::SignedFromSize<2 * sizeof(T)>> wide;
      const auto even = Quotient<sizeof(T)>(hn::PromoteEvenTo(wide, x), hn::PromoteEvenTo(wide, y));
      const auto odd = Quotient<sizeof(T)>(hn::PromoteOddTo(wide, x), hn::PromoteOddTo(wide, y));
      return hn::OddEven(hn::BitCast(d, hn::ShiftLeft<8 * sizeof(T)>(odd)), hn::BitCast(d, even));
    } else if constexpr (kBytes != 0) {  // The lanes were widened from so many.
      const hn::ScalableTag<float> floats;
      return hn::ConvertInRangeTo(
          d,
          hn::Div(hn::ConvertTo(floats, x),
                  hn::ConvertTo(floats, hn::IfThenElse(hn::Eq(y, hn::Zero(d)), hn::Set(d, 1), y))));
    } else if constexpr (HWY_ARCH_X86 && std::is_same_v<T, int32_t>) {
      // x86 converts 2^31, the one quotient out of range, to the lowest int32, as wrapping does.
      const hn::Half<decltype(d)> half;
      const auto lower = hn::Div(hn::PromoteLowerTo(doubles, x), hn::PromoteLowerTo(doubles, y));
      const auto upper = hn::Div(hn::PromoteUpperTo(doubles, x), hn::PromoteUpperTo(doubles, y));
      return hn::Combine(d, hn::DemoteInRangeTo(half, upper), hn::DemoteInRangeTo(half, lower));
    } else if constexpr (sizeof(T) == 4) {
      const auto lower =
          ShiftedQuotient(hn::PromoteLowerTo(doubles, x), hn::PromoteLowerTo(doubles, y));
      const auto upper =
          ShiftedQuotient(hn::PromoteUpperTo(doubles, x), hn::PromoteUpperTo(doubles, y));
      return hn::ConcatEven(d, hn::BitCast(d, upper), hn::BitCast(d, lower));
    } else {
      const V lift = hn::Set(d, std::is_signed_v<T> ? T{1} << 49 : 0);
      const V high = hn::ShiftRight<50>(hn::Or(hn::Add(x, lift), hn::Add(y, lift)));
      if (!hn::AllTrue(d, hn::Eq(high, hn::Zero(d))))
        return EachLane<ScalarDomain::Divide<T>>(x, y);
      const auto shift = Constant(kWholeInLowBits);
      const V shift_bits = hn::BitCast(d, shift);
      const auto quotient =
          ShiftedQuotient(hn::Sub(hn::BitCast(doubles, hn::Add(x, shift_bits)), shift),
                          hn::Sub(hn::BitCast(doubles, hn::Add(y, shift_bits)), shift));
      return hn::Sub(hn::BitCast(d, quotient), shift_bits);
    }
  }
#undef TENON_INTERNAL_STEP
};

namespace formulas {
#define TENON_INTERNAL_FORMULA HWY_ATTR HWY_INLINE
// clang-format off
#include "tenon/elementwise/internal/formulas-inl.h"
#include "tenon/elementwise/internal/apply-inl.h"
// clang-format on
#undef TENON_INTERNAL_FORMULA
}  // namespace formulas

template <typename T>
using Vector = formulas::Value<T, VectorDomain>;

}  // namespace tenon::internal::HWY_NAMESPACE

namespace tenon::math::HWY_NAMESPACE {

// Those that give a bool give a mask of signed integers.
#define TENON_INTERNAL_X(Formula, name, arity, kinds)                                      \
  template <class V, std::same_as<V>... More>                                              \
    requires(1 + sizeof...(More) == (arity))                                               \
  HWY_INLINE auto Formula(V x, More... more) {                                             \
    using Value = internal::HWY_NAMESPACE::Vector<hwy::HWY_NAMESPACE::TFromV<V>>;          \
    return internal::HWY_NAMESPACE::formulas::Formula(Value(internal::FromRaw(), x),       \
                                                      Value(internal::FromRaw(), more)...) \
        .raw;                                                                              \
  }
TENON_INTERNAL_FUNCTIONS(TENON_INTERNAL_X)
#undef TENON_INTERNAL_X

}  // namespace tenon::math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
