// The sine, the cosine and the angle of a point.

// pi/2 rounded to V, what that left, and what that left.
template <typename V>
inline constexpr double kHalfPi = kIsFloat32<V> ? 1.5707964F : 1.5707963267948966;
template <typename V>
inline constexpr double kHalfPiLow = kIsFloat32<V> ? -4.371139e-08F : 6.123233995736766e-17;
template <typename V>
inline constexpr double kHalfPiLowest = kIsFloat32<V> ? -1.7151245e-15F : -1.4973849048591698e-33;

// n * pi/2 + rest, where |rest| is at most about pi/4. The low two bits of `rounded` are n's.
template <typename V>
struct QuarterTurns {
  V rounded;
  V rest;
};

// 2^-p, where p is V's precision. 2/pi is cut into digits of p bits, each scaled to be below 1.
template <typename V>
inline constexpr double kDigitWeight = kIsFloat32<V> ? 0x1p-24 : 0x1p-53;

// An angle, and the five digits of 2/pi that decide its quarter turns modulo 4.
template <typename V>
struct DigitWindow {
  V angle;
  V first, second, third, fourth, fifth;
};

// Drops the first digit where its product with the angle is a multiple of 4. Returns false once no
// lane slides.
template <typename V>
TENON_INTERNAL_FORMULA bool Slide(DigitWindow<V>& window, double next) {
  const auto slides = window.angle >= 2 / (kDigitWeight<V> * kDigitWeight<V>);
  window = {Where(slides, window.angle * kDigitWeight<V>, window.angle),
            Where(slides, window.second, window.first),
            Where(slides, window.third, window.second),
            Where(slides, window.fourth, window.third),
            Where(slides, window.fifth, window.fourth),
            Where(slides, next, window.fifth)};
  return MayBeAny(slides);
}

template <typename V, typename... Digits>
TENON_INTERNAL_FORMULA DigitWindow<V> SlideAlong(DigitWindow<V> window, Digits... digits) {
  static_cast<void>((Slide(window, digits) && ...));
  return window;
}

template <typename V>
TENON_INTERNAL_FORMULA DigitWindow<V> WindowFor(V angle) {
  if constexpr (kIsFloat32<V>) {
    return SlideAlong<V>(
        {angle, 0xa2f983p-24, 0x6e4e44p-24, 0x1529fcp-24, 0x2757d1p-24, 0xf534ddp-24}, 0xc0db62p-24,
        0x95993cp-24, 0x439041p-24, 0xfe5163p-24);
  } else {
    return SlideAlong<V>({angle, 0x145f306dc9c882p-53, 0x14a7f09d5f47d4p-53, 0x1a6ee06db14accp-53,
                          0x13c439041fe516p-53, 0x0757bd778ac36ep-53},
                         0x091b8e909374b8p-53, 0x00324977504e8cp-53, 0x121cfe1deb1cb1p-53,
                         0x0534e7dd1046bep-53, 0x14baed1213a671p-53, 0x18135a2fbf209cp-53,
                         0x191d639835339fp-53, 0x093908bf177bf2p-53, 0x0a0ec7fe25fff7p-53,
                         0x102cc07f79788cp-53, 0x0b5a0a6d1f6d36p-53, 0x0fd9e4f96136e9p-53,
                         0x1d18fd9a797fa8p-53, 0x16ba93dd63f5f2p-53, 0x1f17b3d0739f78p-53,
                         0x14a525d4d7f6bfp-53, 0x0c47e357421580p-53, 0x198237e3db5d5fp-53);
  }
}

// A sum below 32. The first two bins hold multiples of a fixed unit each, so they add exactly.
template <typename V>
struct Bins {
  V coarse, middle, fine;
};

template <typename V>
TENON_INTERNAL_FORMULA void Deposit(Bins<V>& bins, V term) {
  constexpr double kCoarseRounder = 48;
  constexpr double kMiddleRounder = 384 * kDigitWeight<V>;
  const V coarse = term + kCoarseRounder - kCoarseRounder;
  const V rest = term - coarse;
  const V middle = rest + kMiddleRounder - kMiddleRounder;
  bins = {bins.coarse + coarse, bins.middle + middle, bins.fine + (rest - middle)};
}

// x less a multiple of 4, exactly, and at most 4 in size.
template <typename V>
TENON_INTERNAL_FORMULA V WithoutWholeTurns(V x) {
  return Fma(Floor(Fma(x, 0.25, 0.5)), -4, x);
}

// Payne and Hanek's reduction, for a positive angle of any size.
template <typename V>
TENON_INTERNAL_FORMULA QuarterTurns<V> ReduceLargeAngle(V angle) {
  constexpr double kWeight = kDigitWeight<V>;
  const DigitWindow<V> window = WindowFor(angle);
  const V x = window.angle;
  DoubleWord<V> first = TwoProduct(x, window.first);
  DoubleWord<V> second = TwoProduct(x * kWeight, window.second);
  DoubleWord<V> third = TwoProduct(x * (kWeight * kWeight), window.third);
  const V least = x * (kWeight * kWeight * kWeight);
  DoubleWord<V> fourth = TwoProduct(least, window.fourth);
  Bins<V> bins = {0, 0, Fma(least, window.fifth * kWeight, fourth.low)};
  Deposit(bins, WithoutWholeTurns(first.high));
  Deposit(bins, WithoutWholeTurns(first.low));
  Deposit(bins, WithoutWholeTurns(second.high));
  Deposit(bins, second.low);
  Deposit(bins, third.high);
  Deposit(bins, third.low);
  Deposit(bins, fourth.high);
  const V rounded = bins.coarse + kRounder<V>;
  DoubleWord<V> turns = FastTwoSum(bins.coarse - (rounded - kRounder<V>), bins.middle);
  const V low = Fma(turns.high, kHalfPiLow<V>, (turns.low + bins.fine) * kHalfPi<V>);
  return {rounded, Fma(turns.high, kHalfPi<V>, low)};
}

// For an angle that is not negative.
template <typename V>
TENON_INTERNAL_FORMULA QuarterTurns<V> ReduceAngle(V angle) {
  const V rounded = Fma(angle, 1 / kHalfPi<V>, kRounder<V>);
  const V n = rounded - kRounder<V>;
  const V rest = Fma(n, -kHalfPiLowest<V>, Fma(n, -kHalfPiLow<V>, Fma(n, -kHalfPi<V>, angle)));
  const auto is_large = angle > (kIsFloat32<V> ? 0x1p17 : 0x1p27);
  if (!MayBeAny(is_large)) return {rounded, rest};
  const QuarterTurns<V> large = ReduceLargeAngle(angle);
  return {Where(is_large, large.rounded, rounded), Where(is_large, large.rest, rest)};
}

// (sin(r) - r) / r^3 in z = r^2 on [0, 0.63], for least relative error in the sine.
template <typename V>
TENON_INTERNAL_FORMULA V SinTail(V z) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(z, -0.16666654F, 0.008332107F, -0.00019508041F);
  } else {
    return Polynomial(z, -0.16666666666666627, 0.008333333333321044, -0.00019841269828667997,
                      2.755731328568399e-06, -2.5050693188901528e-08, 1.589296912706144e-10);
  }
}

// cos(r) in z = r^2 on [0, 0.63], for least absolute error.
template <typename V>
TENON_INTERNAL_FORMULA V CosNearZero(V z) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(z, 1, -0.5F, 0.041666646F, -0.0013887301F, 2.4430665e-05F);
  } else {
    return Polynomial(z, 1, -0.5, 0.04166666666666659, -0.0013888888888872058,
                      2.4801587288147525e-05, -2.755731395550526e-07, 2.0875667986848563e-09,
                      -1.1356723642223669e-11);
  }
}

// sin(angle + kShift * pi/2), for an angle that is not negative.
template <int kShift, typename V>
TENON_INTERNAL_FORMULA V ShiftedSin(V angle) {
  const QuarterTurns<V> turns = ReduceAngle(angle);
  const auto n = Bits(turns.rounded) + kShift;
  const V r = turns.rest;
  const V z = r * r;
  const V value = Where((n & 1) == 0, Fma(r * z, SinTail(z), r), CosNearZero(z));
  return TimesSignOf(value, BitCast<typename V::Lane>(n << (kIsFloat32<V> ? 30 : 62)));
}

template <typename V>
TENON_INTERNAL_FORMULA V Sin(V x) {
  return TimesSignOf(ShiftedSin<0>(Abs(x)), x);
}
template <typename V>
TENON_INTERNAL_FORMULA V Cos(V x) {
  return ShiftedSin<1>(Abs(x));
}

// (atan(q) - q) / q^3 in z = q^2 on [0, 1], for least relative error in the arc tangent. In
// float32 the last coefficient is then raised until atan(1) rounds correctly.
template <typename V>
TENON_INTERNAL_FORMULA V AtanTail(V z) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(z, -0.333333F, 0.19998531F, -0.14264052F, 0.10951175F, -0.08400474F,
                      0.057906475F, -0.031126877F, 0.010887264F, -0.0017875144F);
  } else {
    return Polynomial(z, -0.3333333333333307, 0.19999999999951748, -0.14285714282587797,
                      0.11111111007327266, -0.09090907007440412, 0.07692279883759742,
                      -0.06666404374551596, 0.058805294846868264, -0.05253525218621053,
                      0.047223427101902804, -0.042192280035213664, 0.03664282964018205,
                      -0.02990520581103564, 0.021986392650249133, -0.013901914638691533,
                      0.007197402891863108, -0.0028853544820995045, 0.0008314672720339957,
                      -0.00015219069505013606, 1.3227911391152659e-05);
  }
}

// The angle of the point (y, x), as C's atan2(x, y).
template <typename V>
TENON_INTERNAL_FORMULA V Atan2(V x, V y) {
  const V rise = Abs(x);
  const V run = Abs(y);
  V ratio = Smaller(run, rise) / Larger(rise, run);
  if (MayBeAny(IsNan(ratio))) {  // Two zeros, or two infinities.
    ratio = Where(rise == run, Where(rise == 0, 0, V(1)), ratio);
  }
  // The angle is turns * pi/2 + atan(q).
  const auto is_steep = rise > run;
  const auto is_leftward = Bits(y) < 0;
  const V turns = Where(is_steep, 1, Where(is_leftward, V(2), 0));
  const V q = Where(is_steep != is_leftward, -ratio, ratio);
  const V z = q * q;
  const V low = Fma(q * z, AtanTail(z), turns * kHalfPiLow<V>);
  return TimesSignOf(Fma(turns, kHalfPi<V>, q) + low, x);
}

#define TENON_INTERNAL_TRIGONOMETRIC_FUNCTIONS(X) \
  X(Sin, "sin", 1, kFloats | kCostly)             \
  X(Cos, "cos", 1, kFloats | kCostly)             \
  X(Atan2, "atan2", 2, kFloats | kCostly)
