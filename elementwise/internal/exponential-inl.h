// Exponentials, logarithms and the hyperbolic tangent.

// NOLINTBEGIN(modernize-use-std-numbers): these are rounded to the lane's type, or fitted.

// Each is a constant rounded to V, and what that left.
template <typename V>
inline constexpr double kLn2 = kIsFloat32<V> ? 0.6931472F : 0.6931471805599453;
template <typename V>
inline constexpr double kLn2Low = kIsFloat32<V> ? -1.9046542e-09F : 2.3190468138462996e-17;
template <typename V>
inline constexpr double kLog2E = kIsFloat32<V> ? 1.442695F : 1.4426950408889634;
template <typename V>
inline constexpr double kLog2ELow = kIsFloat32<V> ? 1.925963e-08F : 2.0355273740931033e-17;

// 2^r on [-1/2, 1/2], for least error in ulps. In float32 it leaves Exp at 1.996 ulp, so a change
// here or in ExpInParts needs a check of every input.
template <typename V>
TENON_INTERNAL_FORMULA V Exp2NearZero(V r) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(r, 1, 0.6931468F, 0.24022236F, 0.055509F, 0.00967179F, 0.0013222725F);
  } else {
    return Polynomial(r, 1, 0.6931471805599454, 0.2402265069591011, 0.05550410866481586,
                      0.009618129107602017, 0.0013333558147525296, 0.0001540353044783183,
                      1.5252732918224951e-05, 1.3215439565320008e-06, 1.0178399643258672e-07,
                      7.0731002189039345e-09, 4.408760512784538e-10);
  }
}

// (e^r - 1 - r) / r^2 on [-ln(2)/2, ln(2)/2], for least relative error in e^r - 1.
template <typename V>
TENON_INTERNAL_FORMULA V ExpTail(V r) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.00836626F, 0.0013870668F);
  } else {
    return Polynomial(r, 0.5000000000000006, 0.16666666666666646, 0.04166666666657611,
                      0.008333333333361831, 0.001388888893145847, 0.0001984126976696841,
                      2.4801505519340752e-05, 2.7557372098549416e-06, 2.762592657407106e-07,
                      2.506329669709814e-08);
  }
}

// (log(1 + f) - f) / f^2 on [-1/4, 1/2], for least error relative to min(|log(1 + f)|, 1/4).
template <typename V>
TENON_INTERNAL_FORMULA V LogTail(V f) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(f, -0.5000007F, 0.333335F, -0.24992618F, 0.1997865F, -0.16841024F, 0.1498231F,
                      -0.11937527F, 0.05258379F);
  } else {
    return Polynomial(
        f, -0.5000000000000009, 0.33333333333338766, -0.24999999999952455, 0.19999999998209542,
        -0.16666666671425667, 0.14285714489370718, -0.12500000024567717, 0.11111100230961278,
        -0.09999978402478095, 0.09091199499997926, -0.08334405108014825, 0.07689020306191614,
        -0.07120734641622795, 0.06660474416489356, -0.06438043210054224, 0.06310233985451917,
        -0.05417511921930188, 0.031996141575194495, -0.008998506277223223);
  }
}

// NOLINTEND(modernize-use-std-numbers)

// significand * 2^exponent, where `scale` is that power unless the exponent is extreme.
template <typename V>
struct Exponential {
  V significand;
  V exponent;
  V scale;
};

// e^x, in parts. `scale` is 2^kOffset times too large.
template <int kOffset = 0, typename V>
TENON_INTERNAL_FORMULA Exponential<V> ExpInParts(V x) {
  const V biased = Fma(x, kLog2E<V>, kExponentRounder<V> + kOffset);
  const V n = biased - (kExponentRounder<V> + kOffset);
  const V r = Fma(x, kLog2ELow<V>, Fma(x, kLog2E<V>, Minus(n)));
  return {Exp2NearZero(r), n, PowerOfTwo(biased)};
}

// 2^(x * y + kOffset), in parts. The product is not rounded.
template <int kOffset = 0, typename V>
TENON_INTERNAL_FORMULA Exponential<V> Exp2InParts(V x, V y) {
  const V biased = Fma(x, y, kExponentRounder<V> + kOffset);
  const V n = biased - (kExponentRounder<V> + kOffset);
  return {Exp2NearZero(Fma(x, y, Minus(n))), biased - kExponentRounder<V>, PowerOfTwo(biased)};
}

template <typename V>
TENON_INTERNAL_FORMULA V Combine(Exponential<V> parts) {
  const V product = parts.significand * parts.scale;
  const auto is_extreme = IsExtremeExponent(parts.exponent);
  if (!MayBeAny(is_extreme)) return product;
  return Where(is_extreme, TimesPowerOfTwo(parts.significand, parts.exponent), product);
}

template <typename V>
TENON_INTERNAL_FORMULA V Exp(V x) {
  return Combine(ExpInParts(x));
}

// The bits of Exp with no branch, for a device on which denormals cost nothing.
template <typename V>
TENON_INTERNAL_FORMULA V ExpOfNonPositive(V x) {
  Exponential<V> parts = ExpInParts<64>(Larger(kIsFloat32<V> ? -104 : -746, x));
  return parts.significand * parts.scale * 0x1p-64;
}

// (e^x - 1) * 2^kExponent, where e^x * 2^kExponent is normal. Without kExtendsLn2 it is two steps
// shorter, and its error grows with |x|.
template <int kExponent, bool kExtendsLn2, typename V>
TENON_INTERNAL_FORMULA V ScaledExpm1(V x) {
  static_assert(kExponent == 0 || kExponent == -1);
  constexpr double kOne = kExponent == 0 ? 1 : 0.5;
  const V biased = Fma(x, kLog2E<V>, kExponentRounder<V> + kExponent);
  const V n = biased - (kExponentRounder<V> + kExponent);
  const V scale = PowerOfTwo(biased);
  const V r = Fma(n, -kLn2<V>, x);  // Exact.
  if constexpr (kExtendsLn2) {
    const V low = n * -kLn2Low<V>;
    const V sum = r + low;
    return Fma(scale, Fma(sum * sum, ExpTail(sum), low), Fma(scale, r, scale - kOne));
  } else {
    return Fma(scale, Fma(r * r, ExpTail(r), r), scale - kOne);
  }
}

template <typename V>
TENON_INTERNAL_FORMULA V Expm1(V x) {
  // The half stays finite a little past where the result overflows.
  const V half = ScaledExpm1<-1, true>(Smaller(kIsFloat32<V> ? 89 : 710, Larger(-40, x)));
  return Where(Abs(x) < 0x1p-60, x, half + half);
}

template <typename V>
TENON_INTERNAL_FORMULA V Tanh(V x) {
  const V magnitude = Abs(x);
  const V h =
      ScaledExpm1<-1, !kIsFloat32<V>>(Smaller(kIsFloat32<V> ? 19 : 40, magnitude + magnitude));
  const V ratio = h / (h + 1);
  // h - h * ratio is the same number, and for a small h it damps the roundings of the ratio.
  return TimesSignOf(Where(h < 0.5, Fma(Minus(h), ratio, h), ratio), x);
}

template <typename V>
struct Factored {
  V significand;
  V exponent;
};

// A positive normal x as significand * 2^exponent, with the significand in [least, 2 * least).
// `least` is between 1/2 and 1.
template <typename V>
TENON_INTERNAL_FORMULA Factored<V> Factor(V x, V least) {
  using T = V::Lane;
  const auto moved = UnsignedBits(x) + (UnsignedBits(V(1)) - UnsignedBits(least));
  const auto fraction = moved & ((uint64_t{1} << kFractionBits<V>)-1);
  const V biased = BitCast<T>((moved >> kFractionBits<V>) | UnsignedBits(V(kRounder<V>)));
  return {BitCast<T>(fraction + UnsignedBits(least)), biased - kExponentRounder<V>};
}

// The same for any x. Zero, infinity, a negative x and NaN have their logarithm as the exponent.
template <typename V>
TENON_INTERNAL_FORMULA Factored<V> FactorAny(V x, V least) {
  if (!MayBeAny(IsNotPositiveNormal(x))) return Factor(x, least);
  const auto is_denormal = x < kSmallestNormal<V>;
  Factored<V> parts = Factor(Where(is_denormal, x * 0x1p60, x), least);
  const V exponent = Where(is_denormal, parts.exponent - 60, parts.exponent);
  const V special = Where(x == 0, -kInfinity<V>, Where(x < 0, kNaN<V>, x));
  return {parts.significand, Where(x > 0 && x < kInfinity<V>, exponent, special)};
}

// log((1 + f) * 2^exponent), for f in [-1/4, 1/2].
template <typename V>
TENON_INTERNAL_FORMULA V LogOfParts(V f, V exponent) {
  return Fma(exponent, kLn2<V>, Fma(f * f, LogTail(f), f));
}

template <typename V>
TENON_INTERNAL_FORMULA V Log(V x) {
  Factored<V> parts = FactorAny(x, V(0.75));
  return LogOfParts(parts.significand - 1, parts.exponent);
}

template <typename V>
TENON_INTERNAL_FORMULA V Log1p(V x) {
  Factored<V> parts = FactorAny(x + 1, V(0.75));
  // The sum was rounded, so f is taken from x itself wherever the 1 matters.
  const V scale = PowerOfTwo(kExponentRounder<V> - parts.exponent);
  const V f = Where(Abs(parts.exponent) < 64, Fma(x, scale, scale - 1), parts.significand - 1);
  return Copysign(LogOfParts(f, parts.exponent), x);
}

#define TENON_INTERNAL_EXPONENTIAL_FUNCTIONS(X) \
  X(Exp, "exp", 1, kFloats | kCostly)           \
  X(Expm1, "expm1", 1, kFloats | kCostly)       \
  X(Log, "log", 1, kFloats | kCostly)           \
  X(Log1p, "log1p", 1, kFloats | kCostly)       \
  X(Tanh, "tanh", 1, kFloats | kCostly)
