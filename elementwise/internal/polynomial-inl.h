// What the transcendental formulas share: polynomials, exact sums and products, and powers of two.
//
// Every polynomial in those formulas is a weighted minimax fit. Its comment gives the function, the
// interval and the error that was minimised. Coefficients were rounded from the lowest up, and the
// rest fitted again after each.

template <typename V>
inline constexpr int kFractionBits = kIsFloat32<V> ? 23 : 52;
template <typename V>
inline constexpr int kExponentBias = kIsFloat32<V> ? 127 : 1023;
template <typename V>
inline constexpr auto kSmallestNormal = std::numeric_limits<typename V::Lane>::min();

// Adding this rounds a number to a whole one, which is then in the sum's low bits.
template <typename V>
inline constexpr double kRounder = kIsFloat32<V> ? 0x1.8p23 : 0x1.8p52;
// The same, and the low bits are an exponent field.
template <typename V>
inline constexpr double kExponentRounder = kRounder<V> + kExponentBias<V>;

// -x, in the form that compilers fold into a fused multiply-add.
template <typename V>
TENON_INTERNAL_FORMULA V Minus(V x) {
  return x * -1;
}

template <typename V>
TENON_INTERNAL_FORMULA V NegativeAbs(V x) {
  return BitCast<typename V::Lane>(Bits(x) | kSignBit<V>);
}

template <typename V>
TENON_INTERNAL_FORMULA V TimesSignOf(V x, V sign) {
  return BitCast<typename V::Lane>(Bits(x) ^ (Bits(sign) & kSignBit<V>));
}

template <typename V>
TENON_INTERNAL_FORMULA auto UnsignedBits(V x) {
  return BitCast<std::make_unsigned_t<SignedOfSize<sizeof(typename V::Lane)>>>(x);
}

// Whether x is anything but positive, finite and normal.
template <typename V>
TENON_INTERNAL_FORMULA auto IsNotPositiveNormal(V x) {
  return !(x >= kSmallestNormal<V> && x < kInfinity<V>);
}

// Horner's rule in x^2 on pairs of terms, which halves the chain of dependent steps.
template <typename V, typename... Higher>
TENON_INTERNAL_FORMULA V PolynomialByPairs(V x, V square, double c0, double c1, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Fma(x, c1, c0);
  } else if constexpr (sizeof...(higher) == 1) {
    return Fma(square, higher..., Fma(x, c1, c0));
  } else {
    return Fma(square, PolynomialByPairs(x, square, higher...), Fma(x, c1, c0));
  }
}

// c0 + c1 x + c2 x^2 + ... The low terms decide the rounding error, so they go by Horner's rule.
template <int kDegree = 0, typename V, typename... Higher>
TENON_INTERNAL_FORMULA V Polynomial(V x, double c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return c0;
  } else if constexpr (kDegree == (kIsFloat32<V> ? 2 : 3) && sizeof...(higher) >= 5) {
    return PolynomialByPairs(x, x * x, c0, higher...);
  } else {
    return Fma(x, Polynomial<kDegree + 1>(x, higher...), c0);
  }
}

// The unevaluated sum of a number and a far smaller one. Variables of such structs are not declared
// const, which would make GCC keep them in memory.
template <typename V>
struct DoubleWord {
  V high;
  V low;
};

// Exact if `large` is a multiple of the last place of `small`, as any larger number is.
template <typename V>
TENON_INTERNAL_FORMULA DoubleWord<V> FastTwoSum(V large, V small) {
  const V sum = large + small;
  return {sum, small - (sum - large)};
}

template <typename V>
TENON_INTERNAL_FORMULA DoubleWord<V> TwoProduct(V x, V y) {
  const V product = x * y;
  return {product, Fma(x, y, Minus(product))};
}

// 2^n, from n + kExponentRounder. It is 0 for the n just below the normal exponents.
template <typename V>
TENON_INTERNAL_FORMULA V PowerOfTwo(V biased) {
  return BitCast<typename V::Lane>(Bits(biased) << kFractionBits<V>);
}

// Whether 2^n, or its product with a number near 1, may not be normal.
template <typename V>
TENON_INTERNAL_FORMULA auto IsExtremeExponent(V n) {
  return Abs(n) > kExponentBias<V> - 2;
}

// x * 2^n for any whole or infinite n, rounded once, where x is of moderate size. An n far out of
// range gives +0 or +infinity whatever x is.
template <typename V>
TENON_INTERNAL_FORMULA V TimesPowerOfTwo(V x, V n) {
  const auto saturates = Abs(n) > kExponentBias<V> + kFractionBits<V> + 12;
  const V factor = Where(saturates, Where(n > 0, V(kInfinity<V>), 0), x);
  const V exponent = Where(saturates, 0, n);
  const V half = Fma(exponent, 0.5, kExponentRounder<V>);
  const V other_half = exponent - (half - kExponentRounder<V>)+kExponentRounder<V>;
  return factor * PowerOfTwo(half) * PowerOfTwo(other_half);
}
