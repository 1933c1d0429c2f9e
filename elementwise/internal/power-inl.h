// Powers and roots.

// From y, which is (1 - residual)^(1/2) of a reciprocal root, one with three times the right bits.
template <typename V>
TENON_INTERNAL_FORMULA V RefineRsqrt(V y, V residual) {
  return Fma(y * residual, Fma(residual, 0.375, 0.5), y);
}

// On vectors these steps take less time than a root and a division.
template <typename V>
TENON_INTERNAL_FORMULA V Rsqrt(V x) {
  // Bits are nearly a logarithm, so halving and negating them is right to 3.5%.
  constexpr auto kGuess =
      static_cast<uint64_t>(1.5 * (kExponentBias<V> - 0.045) * (uint64_t{1} << kFractionBits<V>));
  V y = BitCast<typename V::Lane>(kGuess - (UnsignedBits(x) >> 1));
  y = RefineRsqrt(y, Fma(x * y, Minus(y), 1));
  if constexpr (!kIsFloat32<V>) y = RefineRsqrt(y, Fma(x * y, Minus(y), 1));
  DoubleWord<V> root = TwoProduct(x, y);
  y = RefineRsqrt(y, Fma(root.low, Minus(y), Fma(root.high, Minus(y), 1)));
  const auto is_special = IsNotPositiveNormal(x);
  return MayBeAny(is_special) ? Where(is_special, 1 / Sqrt(x), y) : y;
}

template <typename V>
TENON_INTERNAL_FORMULA V Hypot(V x, V y) {
  // In these orders a NaN in either operand reaches the sum.
  const V large = Larger(Abs(x), Abs(y));
  const V small = Smaller(Abs(y), Abs(x));
  const V sum = Fma(large, large, small * small);
  const auto is_tiny = sum < (kIsFloat32<V> ? 0x1p-100 : 0x1p-960);
  const auto is_huge = !(sum < kInfinity<V>);
  if (!MayBeAny(is_tiny || is_huge)) return Sqrt(sum);
  constexpr double kScale = kIsFloat32<V> ? 0x1p90 : 0x1p600;
  const V scale = Where(is_tiny, kScale, Where(is_huge, 1 / kScale, V(1)));
  const V unscale = Where(is_tiny, 1 / kScale, Where(is_huge, kScale, V(1)));
  const V a = large * scale;
  const V b = small * scale;
  return Where(IsInf(x) || IsInf(y), kInfinity<V>, Sqrt(Fma(a, a, b * b)) * unscale);
}

// (2 atanh(s/2) - s - s^3/12) / s^5 in z = s^2 on [0, 0.118], for least relative error in the
// whole.
template <typename V>
TENON_INTERNAL_FORMULA V AtanhTail(V z) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(z, 0.012500048F, 0.0022302403F, 0.0004574269F);
  } else {
    return Polynomial(z, 0.012500000000000715, 0.0022321428570377167, 0.0004340277836535926,
                      8.877824258236344e-05, 1.8782679446063218e-05, 4.045559371268626e-06,
                      1.0070397000093765e-06);
  }
}

// The logarithm to about ten more bits than V has, for a significand within a factor sqrt(2) of 1.
template <typename V>
TENON_INTERNAL_FORMULA DoubleWord<V> ExtendedLog(Factored<V> x) {
  // log(1 + f) = 2 atanh(s/2) = s + s^3 (1/12 + ...), where s = f / (1 + f/2).
  const V f = x.significand - 1;
  const V inverse = 1 / Fma(f, 0.5, 1);
  const V s = f * inverse;
  const V s_low = Fma(f * -0.5, s, f - s) * inverse;
  DoubleWord<V> square = TwoProduct(s, s);
  DoubleWord<V> cube = TwoProduct(s, square.high);
  constexpr double kTwelfthLow = kIsFloat32<V> ? -2.483527e-09 : 4.625929269271485e-18;
  DoubleWord<V> series =
      FastTwoSum(V(1.0 / 12), Fma(square.high, AtanhTail(square.high), kTwelfthLow));
  DoubleWord<V> tail = TwoProduct(cube.high, series.high);
  const V tail_low =
      Fma(Fma(s, square.low, cube.low), series.high, Fma(cube.high, series.low, tail.low));
  DoubleWord<V> near_one = FastTwoSum(s, tail.high);
  // s_low counts by the slope, 1 / (1 - s^2/4).
  const V slope = Polynomial(square.high, 1, 0.25, 0.0625);
  const V near_one_low = Fma(s_low, slope, tail_low) + near_one.low;

  DoubleWord<V> whole = TwoProduct(x.exponent, V(kLn2<V>));
  DoubleWord<V> sum = FastTwoSum(whole.high, near_one.high);
  return {sum.high, sum.low + (Fma(x.exponent, kLn2Low<V>, whole.low) + near_one_low)};
}

// e^x in parts, with an error well under half an ulp before the significand's last rounding.
template <typename V>
TENON_INTERNAL_FORMULA Exponential<V> ExtendedExp(DoubleWord<V> x) {
  const V biased = Fma(x.high, kLog2E<V>, kExponentRounder<V>);
  const V n = biased - kExponentRounder<V>;
  const V r = Fma(n, -kLn2<V>, x.high);  // Exact.
  const V low = Fma(n, -kLn2Low<V>, x.low);
  const V sum = r + low;
  DoubleWord<V> head = FastTwoSum(V(1), r);
  return {head.high + Fma(sum * sum, ExpTail(sum), head.low + low), n, PowerOfTwo(biased)};
}

// |x|^y, from the parts of |x|.
template <bool kIsFinite, typename V>
TENON_INTERNAL_FORMULA Exponential<V> PowInParts(Factored<V> x, V y) {
  DoubleWord<V> log = ExtendedLog(x);
  // The logarithm of zero or infinity does not survive the double-word steps.
  if constexpr (!kIsFinite) log.high = Where(IsInf(x.exponent), x.exponent, log.high);
  DoubleWord<V> product = TwoProduct(y, log.high);
  return ExtendedExp<V>({product.high, Fma(y, log.low, product.low)});
}

template <typename V>
TENON_INTERNAL_FORMULA V GeneralPow(V x, V y) {
  const V least = 0.70710678;
  // A check of the operands is settled long before one of the result would be.
  Factored<V> parts = Factor(x, least);
  const auto stays_normal = Abs(y) * (Abs(parts.exponent) + 0.5) < kExponentBias<V> - 3;
  if (!MayBeAny(IsNotPositiveNormal(x) || !stays_normal)) {
    Exponential<V> power = PowInParts</*kIsFinite=*/true>(parts, y);
    return power.significand * power.scale;
  }

  const V base = Abs(x);
  const V magnitude = Combine(PowInParts</*kIsFinite=*/false>(FactorAny(base, least), y));
  if (!MayBeAny(!(x > 0) || IsNan(magnitude))) return magnitude;

  const auto is_whole = Floor(y) == y;
  const V half = y * 0.5;
  const V power = Where(is_whole && Floor(half) != half, TimesSignOf(magnitude, x), magnitude);
  const auto is_complex = !is_whole && x < 0 && base < kInfinity<V>;
  const auto is_one = y == 0 || x == 1 || (base == 1 && IsInf(y));
  return Where(is_one, 1, Where(is_complex, kNaN<V>, power));
}

// Within an ulp: the square's rounding error is carried along.
template <typename V>
TENON_INTERNAL_FORMULA V Cube(V x) {
  DoubleWord<V> square = TwoProduct(x, x);
  // Past this the cube overflows, and its correction might too, with the other sign.
  constexpr double kHugeSquare = kIsFloat32<V> ? 0x1p90 : 0x1p690;
  return Fma(square.high, x, Where(square.high < kHugeSquare, square.low * x, 0));
}

// As C has it, -0 gives +0 and -infinity gives +infinity.
template <typename V>
TENON_INTERNAL_FORMULA V HalfPower(V x) {
  return Sqrt(Where(x == -kInfinity<V>, kInfinity<V>, x + 0));
}

// The exponents that models use have formulas of their own, however the exponent is given.
template <typename V>
TENON_INTERNAL_FORMULA V FloatingPow(V x, V y) {
  constexpr int kAllButOneFractionBit = kIsFloat32<V> ? 10 : 13;
  const bool may_be_common = MayBeAny((Bits(y) << kAllButOneFractionBit) == 0);
  if (may_be_common && !MayBeAny(y != 3)) return Cube(x);
  if (may_be_common && !MayBeAny(y != 2)) return x * x;
  if (may_be_common && !MayBeAny(y != 0.5)) return HalfPower(x);
  const V power = GeneralPow(x, y);
  if (!may_be_common) return power;
  return Where(y == 3, Cube(x), Where(y == 2, x * x, Where(y == 0.5, HalfPower(x), power)));
}

// Wraps. The exponent is not negative.
template <typename V>
TENON_INTERNAL_FORMULA V PowBySquaring(V base, V exponent) {
  V power = Where((exponent & 1) == 0, 1, base);
  for (int bit = 1; bit < std::numeric_limits<typename V::Lane>::digits; ++bit) {
    exponent = exponent >> 1;
    if (!MayBeAny(exponent != 0)) break;
    base = base * base;
    power = Where((exponent & 1) == 0, power, power * base);
  }
  return power;
}

// An integer's negative power is rounded towards zero, and is 0 for a zero base.
template <typename V>
TENON_INTERNAL_FORMULA V Pow(V x, V y) {
  if constexpr (V::kIsFloating) {
    return FloatingPow(x, y);
  } else if constexpr (std::is_signed_v<typename V::Lane>) {
    const auto is_reciprocal = y < 0;
    const V power = PowBySquaring(x, Where(is_reciprocal, y & 1, y));
    return Where(is_reciprocal && Abs(x) != 1, 0, power);
  } else {
    return PowBySquaring(x, y);
  }
}

#define TENON_INTERNAL_POWER_FUNCTIONS(X) \
  X(Rsqrt, "rsqrt", 1, kFloats | kCostly) \
  X(Hypot, "hypot", 2, kFloats | kCostly) \
  X(Pow, "pow", 2, kNumbers | kCostly)
