// One row times a matrix, which is read once and so not packed. Included once for each target.
#if defined(TENON_KERNELS_CPU_ONE_ROW_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_ONE_ROW_INL_H_
#undef TENON_KERNELS_CPU_ONE_ROW_INL_H_
#else
#define TENON_KERNELS_CPU_ONE_ROW_INL_H_
#endif

#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"
#include "tenon/kernels/cpu/vector_math-inl.h"
#include "tenon/kernels/functors/summation.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

// Adds kTerms more terms to each column's chain.
template <int kTerms, typename C>
HWY_INLINE void ExtendChains(const C* x, const C* y, int64_t row_step, int64_t columns, C* chain) {
  const hn::ScalableTag<C> d;
  constexpr int64_t kLanes = kComputeLanes<C>;
  std::array<hn::Vec<decltype(d)>, kTerms> factors;
#pragma GCC unroll 8
  for (int k = 0; k < kTerms; ++k) factors[k] = hn::Set(d, x[k]);
  int64_t c = 0;
  for (; c + kLanes <= columns; c += kLanes) {
    auto sum = hn::LoadU(d, chain + c);
#pragma GCC unroll 8
    for (int k = 0; k < kTerms; ++k) {
      sum = VectorDomain::Fma(factors[k], hn::LoadU(d, y + k * row_step + c), sum);
    }
    hn::StoreU(sum, d, chain + c);
  }
  for (; c < columns; ++c) {
    for (int k = 0; k < kTerms; ++k) chain[c] = std::fma(x[k], y[k * row_step + c], chain[c]);
  }
}

template <typename C>
void RowTimesRows(const C* x, int64_t depth, const C* y, int64_t row_step, int64_t columns,
                  C* chain, C* out) {
  constexpr int kTerms = 8;
  for (int64_t first = 0; first < depth; first += kProductBlock) {
    C* sums = first == 0 ? out : chain;
    std::fill_n(sums, columns, 0);
    const int64_t end = std::min(depth, first + kProductBlock);
    int64_t k = first;
    for (; k + kTerms <= end; k += kTerms) {
      ExtendChains<kTerms>(x + k, y + k * row_step, row_step, columns, sums);
    }
    for (; k < end; ++k) ExtendChains<1>(x + k, y + k * row_step, row_step, columns, sums);
    if (first == 0) continue;
    const C one = 1;
    ExtendChains<1>(&one, chain, 0, columns, out);
  }
}

// More columns than this, 4 KB apart, would not fit the ways of the first-level cache.
using ColumnTag = hn::CappedTag<float, 8>;

// Four floats from every fourth column, one column to each 16 bytes of the vector.
template <class D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* y, int64_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, y);
  } else {
    const hn::Half<D> half;
    constexpr int64_t kUpper = hn::MaxLanes(D()) / 2;
    return hn::Combine(d, LoadQuads(half, y + kUpper * step, step), LoadQuads(half, y, step));
  }
}

// Adds four terms to the chains of a vector's worth of dense columns, by transposing them.
template <class V>
HWY_INLINE V ExtendByFour(const float* x, const float* y, int64_t step, V chain) {
  const hn::DFromV<V> d;
  const hn::Repartition<double, decltype(d)> pairs;
  const V a = LoadQuads(d, y, step);
  const V b = LoadQuads(d, y + step, step);
  const V c = LoadQuads(d, y + 2 * step, step);
  const V e = LoadQuads(d, y + 3 * step, step);
  const auto ab01 = hn::BitCast(pairs, hn::InterleaveLower(d, a, b));
  const auto ab23 = hn::BitCast(pairs, hn::InterleaveUpper(d, a, b));
  const auto ce01 = hn::BitCast(pairs, hn::InterleaveLower(d, c, e));
  const auto ce23 = hn::BitCast(pairs, hn::InterleaveUpper(d, c, e));
  const std::array terms{
      hn::InterleaveLower(pairs, ab01, ce01), hn::InterleaveUpper(pairs, ab01, ce01),
      hn::InterleaveLower(pairs, ab23, ce23), hn::InterleaveUpper(pairs, ab23, ce23)};
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k)
    chain = VectorDomain::Fma(hn::Set(d, x[k]), hn::BitCast(d, terms[k]), chain);
  return chain;
}

// One block's chains for two vectors of columns, which go together as a chain's steps must wait for
// each other. One keeps a cache line ahead, since columns that lie 4 KB apart would evict each
// other.
HWY_INLINE void ChainsOfBlock(const float* x, int64_t first, int64_t end, const float* y,
                              int64_t step, float* sums) {
  const ColumnTag d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  constexpr int64_t kLine = kLineBytes / sizeof(float);
  std::array chains{hn::Zero(d), hn::Zero(d)};
  const auto extend = [&](int v, int64_t at) HWY_ATTR {
    chains[v] = ExtendByFour(x + at, y + v * kLanes * step + at, step, chains[v]);
  };
  int64_t k = first + (end - first) / kLine * kLine;
  for (int i = 0; i < kLine && k > first; i += 4) extend(0, first + i);
  for (int64_t at = first; at + kLine < k; at += 4) {
    // The next columns are fetched one after another, as they lie.
    const float* ahead = y + 2 * kLanes * (step + at);
#pragma GCC unroll 8
    for (int i = 0; i < 8 * kLanes; i += kLine) __builtin_prefetch(ahead + i, 0, 2);
    extend(0, at + kLine);
    extend(1, at);
  }
  for (int i = 0; i < kLine && k > first; i += 4) extend(1, k - kLine + i);
  hn::StoreU(chains[0], d, sums);
  hn::StoreU(chains[1], d, sums + kLanes);
  for (; k < end; ++k) {
    for (int64_t c = 0; c < 2 * kLanes; ++c) sums[c] = std::fma(x[k], y[c * step + k], sums[c]);
  }
}

inline void RowTimesColumns(const float* x, int64_t depth, const float* y, int64_t step,
                            int64_t columns, float* out) {
  const ColumnTag d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  for (int64_t next = 0; next < columns; next += 2 * kLanes) {
    const int64_t column = std::min(next, columns - 2 * kLanes);
    for (int64_t first = 0; first < depth; first += kProductBlock) {
      std::array<float, 2 * kLanes> sums;
      ChainsOfBlock(x, first, std::min(depth, first + kProductBlock), y + column * step, step,
                    sums.data());
      for (int64_t c = 0; c < 2 * kLanes; c += kLanes) {
        const auto sum = hn::LoadU(d, sums.data() + c);
        hn::StoreU(first == 0 ? sum : hn::Add(hn::LoadU(d, out + column + c), sum), d,
                   out + column + c);
      }
    }
  }
}

}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
