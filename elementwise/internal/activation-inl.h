// The error function, and the smooth activations of neural networks.

// log(erfc(-m)) / m - 1 on [-4, 0], or [-6, 0] in float64, for least relative error in erf.
template <typename V>
TENON_INTERNAL_FORMULA V LogErfcTail(V m) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(m, 0.12837917F, -0.63661957F, 0.102776304F, 0.019147823F, -0.00016950433F,
                      -0.0016756766F, -0.0006373635F, -0.000118861346F, -9.387964e-06F);
  } else {
    return Polynomial(m, 0.1283791670955126, -0.6366197723675765, 0.10277260330225776,
                      0.019128447017367507, -0.00020919452467413574, -0.0016962049500559198,
                      -0.0005901174936416638, -2.5846704489098723e-05, 6.45845986306097e-05,
                      2.9928033836501288e-05, 3.754336789446506e-06, -2.3707589074261045e-06,
                      -1.2469081267995054e-06, 8.676164971378423e-08, 4.2955198299479564e-07,
                      3.054445298188821e-07, 1.4000751474946156e-07, 4.821180499125534e-08,
                      1.3033751323648954e-08, 2.7945816350690373e-09, 4.719180574404085e-10,
                      6.15055646543334e-11, 5.969040800809728e-12, 4.0581322405374664e-13,
                      1.7226493101001222e-14, 3.43209723104979e-16);
  }
}

// erf(|x|) is -expm1(log(erfc(|x|))), which is accurate at both ends, so one polynomial serves.
template <typename V>
TENON_INTERNAL_FORMULA V Erf(V x) {
  const V m = Larger(kIsFloat32<V> ? -4 : -6, NegativeAbs(x));
  return Copysign(ScaledExpm1<0, !kIsFloat32<V>>(Fma(m, LogErfcTail(m), m)), x);
}

// x / (1 + power).
template <typename V>
TENON_INTERNAL_FORMULA V OverOnePlus(V x, Exponential<V> power) {
  const V quotient = x / Fma(power.significand, power.scale, 1);
  const auto is_extreme = IsExtremeExponent(power.exponent);
  if (!MayBeAny(is_extreme)) return quotient;
  // A huge power may overflow where the quotient is still above zero.
  const V tiny = Copysign(TimesPowerOfTwo(x / power.significand, -power.exponent), x);
  return Where(is_extreme, Where(power.exponent < 0, x, tiny), quotient);
}

template <typename V>
TENON_INTERNAL_FORMULA V Sigmoid(V x) {
  return OverOnePlus(V(1), ExpInParts(Minus(x)));
}
template <typename V>
TENON_INTERNAL_FORMULA V Silu(V x) {
  return OverOnePlus(x, ExpInParts(Minus(x)));
}

// (log2(Phi(m)) + 1) / m on [-6, 0], or [-8.5, 0] in float64, for least absolute error in Phi, the
// normal distribution function. Below that, the Phi that it gives goes on falling.
template <typename V>
TENON_INTERNAL_FORMULA V LogPhiSlope(V m) {
  if constexpr (kIsFloat32<V>) {
    return Polynomial(m, 1.1511052F, -0.45920852F, 0.05249524F, 0.007062094F, 0.00013592759F,
                      -0.00018659985F, -3.9467206e-05F, -2.8425495e-06F);
  } else {
    return Polynomial(m, 1.1511040990723038, -0.4592240942568604, 0.05242119342991597,
                      0.006899129703963611, -5.334827067280913e-05, -0.00030587775755923585,
                      -7.523002487635537e-05, -2.305205433956624e-06, 4.135947157069659e-06,
                      1.3496196605694428e-06, 1.030866775483161e-07, -7.657312437965455e-08,
                      -3.927901479602311e-08, -1.0778680531251981e-08, -2.038386877939372e-09,
                      -2.7845711352369613e-10, -2.7230508969925925e-11, -1.8166693511379756e-12,
                      -7.421096828148161e-14, -1.4010546613036748e-15);
  }
}

// x Phi(x) is max(x, 0) + m Phi(m), where m is -|x|.
template <typename V>
TENON_INTERNAL_FORMULA V Gelu(V x) {
  // At this limit the fitted Phi has the exponent for which its scale is 0.
  const V m = Larger(kIsFloat32<V> ? -9.95375 : -10.673879, NegativeAbs(x));
  Exponential<V> phi = Exp2InParts<-1>(m, LogPhiSlope(m));
  return Fma(m, phi.significand * phi.scale, Larger(-0.0, x));
}

// x (1 + tanh(u)) / 2 is x / (1 + e^(-2u)), where u = sqrt(2/pi) (x + 0.044715 x^3).
template <typename V>
TENON_INTERNAL_FORMULA V GeluTanh(V x) {
  // NOLINTNEXTLINE(modernize-use-std-numbers): it is near ln(10) by chance.
  constexpr double kLinear = -2.3022081981443248;  // -2 sqrt(2/pi) log2(e)
  return OverOnePlus(x, Exp2InParts(x, Fma(x * x, kLinear * 0.044715, kLinear)));
}

#define TENON_INTERNAL_ACTIVATION_FUNCTIONS(X) \
  X(Erf, "erf", 1, kFloats | kCostly)          \
  X(Sigmoid, "sigmoid", 1, kFloats | kCostly)  \
  X(Silu, "silu", 1, kFloats | kCostly)        \
  X(Gelu, "gelu", 1, kFloats | kCostly)        \
  X(GeluTanh, "gelu_tanh", 1, kFloats | kCostly)
