// The transcendental formulas against the C library in a wider type. Each sweep prints its worst
// error.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <numbers>
#include <type_traits>
#include <vector>

#include "tenon/elementwise/internal/formulas.h"

namespace tenon::internal {
namespace {

template <typename T>
constexpr bool kIsSingle = std::is_same_v<T, float>;
template <typename T>
using Wide = std::conditional_t<kIsSingle<T>, double, long double>;  // NOLINT(google-runtime-float)
template <typename T>
using Limits = std::numeric_limits<T>;

#ifdef TENON_DENSE_SAMPLE
constexpr uint64_t kSingleSamples = 1 << 24;
#else
constexpr uint64_t kSingleSamples = 1 << 18;
#endif

// Of each kind of input. The reference for float64 is far slower.
template <typename T>
constexpr uint64_t kSamples = kIsSingle<T> ? kSingleSamples : kSingleSamples / 8;

// Two sequences of bits that fill a square evenly.
uint64_t FirstBits(uint64_t i) { return i * 0xC13FA9A902A6328F; }
uint64_t SecondBits(uint64_t i) { return i * 0x91E10DA5C79E7B1D; }

template <typename T>
T AnyValue(uint64_t bits) {
  if constexpr (kIsSingle<T>) {
    return std::bit_cast<T>(static_cast<uint32_t>(bits >> 32));
  } else {
    return std::bit_cast<T>(bits);
  }
}

// Of either sign, from 2^-6 to 2^10, where the functions bend, overflow and underflow.
template <typename T>
T ModerateValue(uint64_t bits) {
  const double significand = 1 + static_cast<double>(bits << 5) * 0x1p-64;
  const double magnitude = std::ldexp(significand, static_cast<int>(bits >> 60) - 6);
  return static_cast<T>((bits >> 59 & 1) == 0 ? magnitude : -magnitude);
}

template <typename T>
std::vector<T> SpecialValues() {
  std::vector<T> values;
  constexpr T kWhole = 1 / Limits<T>::epsilon();
  for (const T x : std::initializer_list<T>{0, Limits<T>::denorm_min(), Limits<T>::min(), 0.5, 1,
                                            1.5, 2, 3, kWhole / 2 + T{0.5}, kWhole + 1, 2 * kWhole,
                                            std::log(Limits<T>::max()), std::log(Limits<T>::min()),
                                            std::log(Limits<T>::denorm_min()), Limits<T>::max(),
                                            Limits<T>::infinity(), Limits<T>::quiet_NaN()}) {
    for (const T near : {x, std::nextafter(x, T{0}), std::nextafter(x, Limits<T>::infinity())}) {
      values.insert(values.end(), {near, -near});
    }
  }
  return values;
}

// The worst error of one function. A NaN must be one, and so must each sign, a zero's included.
template <typename T>
class WorstError {
 public:
  // An error within `allowance` is not counted.
  void Add(T x, T y, T got, Wide<T> want, Wide<T> allowance = 0) {
    const double error = Ulps(got, want, allowance);
    if (error <= ulps_) return;
    ulps_ = error;
    x_ = x;
    y_ = y;
  }

  void ExpectWithin(double bound, const char* name) const {
    std::printf("%-9s float%zu: %.3f ulp at %a, %a\n", name, 8 * sizeof(T), ulps_, x_, y_);
    EXPECT_LE(ulps_, bound) << name;
  }

 private:
  static double Ulps(T got, Wide<T> want, Wide<T> allowance) {
    constexpr double kWrong = Limits<double>::infinity();
    if (std::isnan(got) || std::isnan(want))
      return std::isnan(got) == std::isnan(want) ? 0 : kWrong;
    if (std::signbit(got) != std::signbit(want)) return kWrong;
    const auto rounded = static_cast<T>(want);
    if (std::isinf(got) || std::isinf(rounded) || want == 0) return got == rounded ? 0 : kWrong;
    const Wide<T> error = std::abs(got - want);
    if (error <= allowance) return 0;
    const int exponent = std::max(std::ilogb(want), Limits<T>::min_exponent - 1);
    return static_cast<double>(std::ldexp(error, Limits<T>::digits - 1 - exponent));
  }

  double ulps_ = 0;
  double x_ = 0;
  double y_ = 0;
};

template <typename T>
struct Unary {
  const char* name;
  Number<T> (*formula)(Number<T>);
  Wide<T> (*reference)(Wide<T>);
  double ulps = 2;
  double allowance_over_x = 0;
};

template <typename T>
void Sweep(const Unary<T>& function, const std::vector<T>& more = {}) {
  WorstError<T> worst;
  const auto check = [&](T x) {
    const Wide<T> allowance = function.allowance_over_x * std::abs(Wide<T>{x});
    worst.Add(x, 0, function.formula(x).raw, function.reference(x), allowance);
  };
  std::ranges::for_each(SpecialValues<T>(), check);
  std::ranges::for_each(more, check);
  for (uint64_t i = 0; i < kSamples<T>; ++i) {
    check(AnyValue<T>(FirstBits(i)));
    check(ModerateValue<T>(FirstBits(i)));
  }
  worst.ExpectWithin(function.ulps, function.name);
}

template <typename T>
struct Binary {
  const char* name;
  Number<T> (*formula)(Number<T>, Number<T>);
  Wide<T> (*reference)(Wide<T>, Wide<T>);
  // A hard second operand for x, from a number in [-1, 1].
  T (*partner)(T x, T fraction);
  double ulps = 2;
};

template <typename T>
void Sweep(const Binary<T>& function) {
  WorstError<T> worst;
  const auto check = [&](T x, T y) {
    // The C library tells a signalling NaN from a quiet one, and the formulas do not.
    const auto quiet = [](T value) { return std::isnan(value) ? Limits<T>::quiet_NaN() : value; };
    worst.Add(x, y, function.formula(x, y).raw, function.reference(quiet(x), quiet(y)));
  };
  const std::vector<T> specials = SpecialValues<T>();
  for (const T x : specials) {
    for (const T y : specials) check(x, y);
  }
  for (uint64_t i = 0; i < kSamples<T> / 2; ++i) {
    const T any = AnyValue<T>(FirstBits(i));
    const T moderate = ModerateValue<T>(FirstBits(i));
    const T fraction = static_cast<T>(static_cast<int64_t>(SecondBits(i))) * T{0x1p-63};
    check(any, AnyValue<T>(SecondBits(i)));
    check(any, function.partner(any, fraction));
    check(moderate, std::round(ModerateValue<T>(SecondBits(i))));
    check(moderate, function.partner(moderate, fraction));
  }
  worst.ExpectWithin(function.ulps, function.name);
}

template <typename T>
class Accuracy : public testing::Test {};
using FloatingTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Accuracy, FloatingTypes);

TYPED_TEST(Accuracy, OfExponentialsAndLogarithms) {
  using T = TypeParam;
  Sweep<T>({"exp", formulas::Exp, [](Wide<T> x) { return std::exp(x); }});
  Sweep<T>({"expm1", formulas::Expm1, [](Wide<T> x) { return std::expm1(x); }});
  Sweep<T>({"log", formulas::Log, [](Wide<T> x) { return std::log(x); }});
  Sweep<T>({"log1p", formulas::Log1p, [](Wide<T> x) { return std::log1p(x); }});
  Sweep<T>({"tanh", formulas::Tanh, [](Wide<T> x) { return std::tanh(x); }});
}

TYPED_TEST(Accuracy, OfSineAndCosine) {
  using T = TypeParam;
  // Reduction cancels most near multiples of pi/2. The first is the type's nearest to any.
  std::vector<T> angles = {
      static_cast<T>(kIsSingle<T> ? 16367173 * 0x1p72 : 6381956970095103 * 0x1p797)};
  for (uint64_t i = 0; i < kSamples<T> / 8; ++i) {
    const uint64_t turns = FirstBits(i) >> (32 + i % 24);
    angles.push_back(static_cast<T>(turns * std::numbers::pi_v<Wide<T>> / 2));
  }
  Sweep<T>({"sin", formulas::Sin, [](Wide<T> x) { return std::sin(x); }}, angles);
  Sweep<T>({"cos", formulas::Cos, [](Wide<T> x) { return std::cos(x); }}, angles);
}

template <typename W>
W TrueSigmoid(W x) {
  return 1 / (1 + std::exp(-x));
}

// x times a share of it, which falls faster than x does.
template <typename W>
W Gated(W x, W share) {
  return share == 0 ? W{-0.0} : x * share;
}

TYPED_TEST(Accuracy, OfActivations) {
  using T = TypeParam;
  using W = Wide<T>;
  constexpr double kAllowance = kIsSingle<T> ? 1e-7 : 1e-15;
  const auto gelu = [](W x) { return Gated(x, std::erfc(-x / std::numbers::sqrt2_v<W>) / 2); };
  const auto gelu_tanh = [](W x) {
    const W u = std::sqrt(2 / std::numbers::pi_v<W>) * (x + x * x * x * 44715 / 1000000);
    return Gated(x, TrueSigmoid(2 * u));
  };
  Sweep<T>({"erf", formulas::Erf, [](W x) { return std::erf(x); }});
  Sweep<T>({"sigmoid", formulas::Sigmoid, TrueSigmoid, 4});
  Sweep<T>({"silu", formulas::Silu, [](W x) { return Gated(x, TrueSigmoid(x)); }, 4});
  Sweep<T>({"gelu", formulas::Gelu, gelu, 4, kAllowance});
  Sweep<T>({"gelu_tanh", formulas::GeluTanh, gelu_tanh, 4, kAllowance});
}

// The allowance alone would let the tail be noise.
TYPED_TEST(Accuracy, GelusDecaySteadily) {
  using T = TypeParam;
  for (const auto gelu : {formulas::Gelu<Number<T>>, formulas::GeluTanh<Number<T>>}) {
    for (int i = 64; i < 64 * 40; ++i) {
      ASSERT_LE(gelu(i / -64.0).raw, gelu((i + 1) / -64.0).raw) << i;
    }
    EXPECT_EQ(gelu(-40).raw, 0);
  }
}

TYPED_TEST(Accuracy, OfPowersAndAngles) {
  using T = TypeParam;
  using W = Wide<T>;
  const auto comparable = [](T x, T fraction) { return 2 * fraction * x; };
  // The power is then anywhere from underflow to overflow.
  const auto exponent = [](T x, T fraction) {
    return fraction * (Limits<T>::max_exponent + Limits<T>::digits) / std::log2(std::abs(x));
  };
  Sweep<T>({"rsqrt", formulas::Rsqrt, [](W x) { return 1 / std::sqrt(x); }});
  Sweep<T>({"hypot", formulas::Hypot, [](W x, W y) { return std::hypot(x, y); }, comparable});
  Sweep<T>({"atan2", formulas::Atan2, [](W x, W y) { return std::atan2(x, y); }, comparable});
  Sweep<T>({"pow", formulas::Pow, [](W x, W y) { return std::pow(x, y); }, exponent, 1});
  Sweep<T>({"cube", formulas::Cube, [](W x) { return x * x * x; }, 1});
}

TYPED_TEST(Accuracy, RepresentablePowersAreExact) {
  using T = TypeParam;
  const auto pow = formulas::Pow<Number<T>>;
  for (int base = 2; base < 4096; ++base) {
    const T square = static_cast<T>(base * base);
    ASSERT_EQ(pow(square, 0.5).raw, base);
    int n = 0;
    for (T power = 1; std::abs(power) < 2 / Limits<T>::epsilon(); ++n) {
      ASSERT_EQ(pow(-base, n).raw, power) << base << " " << n;
      power *= -base;
    }
  }
  for (int n = Limits<T>::min_exponent - Limits<T>::digits; n < Limits<T>::max_exponent; ++n) {
    const T power = std::ldexp(T{1}, n);
    ASSERT_EQ(pow(2, n).raw, power);
    if (n % 2 == 0) {
      ASSERT_EQ(formulas::Rsqrt<Number<T>>(power).raw, std::ldexp(T{1}, -n / 2));
    }
    ASSERT_EQ(formulas::Hypot<Number<T>>(3 * power, 4 * power).raw, 5 * power);
  }
  for (uint64_t i = 0; i < kSamples<T>; ++i) {
    const T x = AnyValue<T>(FirstBits(i));
    if (std::isnan(x)) continue;
    ASSERT_EQ(pow(x, 1).raw, x);
  }
}

TYPED_TEST(Accuracy, ExpOfNonPositiveHasTheBitsOfExp) {
  using T = TypeParam;
  using V = Number<T>;
  std::vector<T> values = SpecialValues<T>();
  for (uint64_t i = 0; i < kSamples<T>; ++i)
    values.insert(values.end(), {AnyValue<T>(FirstBits(i)), ModerateValue<T>(SecondBits(i))});
  for (const T value : values) {
    const T x = -std::abs(value);
    const T power = formulas::ExpOfNonPositive<V>(x).raw;
    ASSERT_TRUE(std::isnan(x) ? std::isnan(power) : power == formulas::Exp<V>(x).raw) << x;
  }
}

TYPED_TEST(Accuracy, ValuesThatCPrescribesAreExact) {
  using T = TypeParam;
  using V = Number<T>;
  constexpr T kInfinite = Limits<T>::infinity();
  EXPECT_EQ(formulas::Exp<V>(0).raw, 1);
  EXPECT_EQ(formulas::Cos<V>(0).raw, 1);
  EXPECT_EQ(formulas::Expm1<V>(-kInfinite).raw, -1);
  EXPECT_EQ(formulas::Tanh<V>(kInfinite).raw, 1);
  EXPECT_EQ(formulas::Erf<V>(kInfinite).raw, 1);
  EXPECT_EQ(formulas::Sigmoid<V>(0).raw, 0.5);
  EXPECT_EQ(formulas::Sigmoid<V>(kInfinite).raw, 1);
  EXPECT_EQ(formulas::Pow<V>(Limits<T>::signaling_NaN(), 0).raw, 1);
  EXPECT_EQ(formulas::Pow<V>(1, Limits<T>::signaling_NaN()).raw, 1);
  EXPECT_EQ(formulas::Pow<V>(-1, kInfinite).raw, 1);
  const std::vector<T> sides = {-kInfinite, -1, -0.0, 0, 1, kInfinite};
  for (const T x : sides) {
    for (const T y : sides)
      EXPECT_EQ(formulas::Atan2<V>(x, y).raw, std::atan2(x, y)) << x << " " << y;
  }
}

template <typename T>
class IntegerPow : public testing::Test {};
using IntegerTypes =
    testing::Types<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>;
TYPED_TEST_SUITE(IntegerPow, IntegerTypes);

TYPED_TEST(IntegerPow, IsRepeatedMultiplicationThatWraps) {
  using T = TypeParam;
  for (int base = -130; base <= 130; ++base) {
    uint64_t power = 1;
    for (int n = 0; n <= 127; ++n) {
      ASSERT_EQ(formulas::Pow<Number<T>>(base, n).raw, static_cast<T>(power)) << base << " " << n;
      power *= base;
    }
  }
}

TYPED_TEST(IntegerPow, ReadsEveryBitOfTheExponent) {
  using T = TypeParam;
  const auto pow = formulas::Pow<Number<T>>;
  for (int bit = 3; bit < Limits<T>::digits; ++bit) {
    const auto exponent = static_cast<T>(uint64_t{1} << bit);
    EXPECT_EQ(pow(0, exponent).raw, 0);
    const uint64_t root = pow(3, exponent / 2).raw;
    EXPECT_EQ(pow(3, exponent).raw, static_cast<T>(root * root));
  }
}

TEST(SignedPow, NegativeExponentGivesZeroUnlessTheBaseIsAUnit) {
  const auto pow = formulas::Pow<Number<int32_t>>;
  for (const int32_t n : {-1, -2, -3, Limits<int32_t>::min()}) {
    EXPECT_EQ(pow(1, n).raw, 1);
    EXPECT_EQ(pow(-1, n).raw, n % 2 == 0 ? 1 : -1);
    for (const int32_t base : {0, 2, -2, Limits<int32_t>::min()}) EXPECT_EQ(pow(base, n).raw, 0);
  }
}

}  // namespace
}  // namespace tenon::internal
