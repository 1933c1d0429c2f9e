// One dense row reduced to a number, in vectors. Included once for each target.
#if defined(TENON_KERNELS_CPU_FOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_FOLD_INL_H_
#undef TENON_KERNELS_CPU_FOLD_INL_H_
#else
#define TENON_KERNELS_CPU_FOLD_INL_H_
#endif

#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"
#include "tenon/kernels/functors/reduction.h"
#include "tenon/kernels/functors/summation.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

// The first `count` elements, and zeros.
template <typename T>
HWY_INLINE hn::Vec<ComputeTag<T>> LoadFirst(const T* from, int64_t count) {
  if constexpr (IsHalf(kDTypeOf<T>)) {
    return WidenHalves<T>(hn::LoadN(HalfBits(), reinterpret_cast<const uint16_t*>(from), count));
  } else {
    return hn::LoadN(ComputeTag<T>(), from, count);
  }
}

// Integers too. hn::Ne is false for NaN.
template <class V>
HWY_INLINE auto IsNaNLane(V v) {
  return hn::Not(hn::Eq(v, v));
}

// Joins the upper half of the lanes to the lower until one is left.
template <class D, class Join>
HWY_INLINE hn::TFromD<D> FoldHalves(D d, hn::Vec<D> lanes, Join join) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::GetLane(lanes);
  } else {
    const hn::Half<decltype(d)> half;
    return FoldHalves(half, join(hn::LowerHalf(half, lanes), hn::UpperHalf(half, lanes)), join);
  }
}

template <Reducer kReducer>
struct Join {
  // An extreme may lose a NaN, or have the wrong zero.
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (kReducer == Reducer::kSum) return hn::Add(a, b);
    return kReducer == Reducer::kMax ? hn::Max(a, b) : hn::Min(a, b);
  }
};

struct Unchanged {
  template <class V>
  HWY_INLINE V operator()(V v) const {
    return v;
  }
};

// The sum of `term` of at most kSumChunk elements, in OrderedSum's order.
template <typename T, class Term>
HWY_INLINE ComputeType<T> SumOfChunk(const T* x, int64_t length, Term term) {
  const ComputeTag<T> d;
  constexpr int64_t kLanes = kComputeLanes<T>;
  constexpr int kVectors = kSumLanes / kLanes;
  std::array<hn::Vec<ComputeTag<T>>, kVectors> sums;
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::Zero(d);
  for (; length >= kSumLanes; length -= kSumLanes, x += kSumLanes) {
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i)
      sums[i] = hn::Add(sums[i], term(LoadComputed(x + i * kLanes)));
  }
  if (length > 0) {
    const int64_t whole = length / kLanes;
    const int64_t rest = length % kLanes;
    const auto last =
        hn::IfThenElseZero(hn::FirstN(d, rest), term(LoadFirst(x + whole * kLanes, rest)));
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      if (i > whole) break;
      sums[i] = hn::Add(sums[i], i < whole ? term(LoadComputed(x + i * kLanes)) : last);
    }
  }
#pragma GCC unroll 4
  for (int half = kVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < half; ++i) sums[i] = hn::Add(sums[i], sums[i + half]);
  }
  return FoldHalves(d, sums[0], Join<Reducer::kSum>());
}

template <typename T, class Term>
HWY_NOINLINE ComputeType<T> SumOfChunks(const T* x, int64_t length, Term term) {
  using C = ComputeType<T>;
  if (length <= kSumLanes * kSumChunk) {  // Each chunk's sum then has a lane to itself.
    std::array<C, kSumLanes> sums{};
    for (int64_t i = 0; i < length; i += kSumChunk)
      sums[i / kSumChunk] = SumOfChunk(x + i, std::min(kSumChunk, length - i), term);
    const int64_t count =
        std::bit_ceil(static_cast<uint64_t>((length + kSumChunk - 1) / kSumChunk));
    using Wrapping = std::conditional_t<std::is_integral_v<C>, uint64_t, C>;
    for (int64_t half = count / 2; half > 0; half /= 2) {
      for (int64_t i = 0; i < half; ++i)
        sums[i] =
            static_cast<C>(static_cast<Wrapping>(sums[i]) + static_cast<Wrapping>(sums[i + half]));
    }
    return sums[0];
  }
  OrderedSum<std::conditional_t<std::is_integral_v<C>, uint64_t, C>> sum;
  for (int64_t i = 0; i < length; i += kSumChunk) {
    sum.Add(SumOfChunk(x + i, std::min(kSumChunk, length - i), term));
  }
  return static_cast<C>(sum.Take());
}

template <typename T, class Term = Unchanged>
HWY_INLINE ComputeType<T> SumOfRow(const T* x, int64_t length, Term term = {}) {
  return length <= kSumChunk ? SumOfChunk(x, length, term) : SumOfChunks(x, length, term);
}

template <typename T>
HWY_NOINLINE ComputeType<T> ExtremeOneByOne(Reducer reducer, const T* x, int64_t length) {
  using C = ComputeType<T>;
  C extreme = IdentityOf<C>(reducer);
  for (int64_t i = 0; i < length; ++i) extreme = Extreme(reducer, extreme, static_cast<C>(x[i]));
  return extreme;
}

// Of a row whose extreme is a zero and that fills a vector: which zero that is.
template <typename T>
HWY_NOINLINE ComputeType<T> ExtremeZero(Reducer reducer, const T* x, int64_t length) {
  using C = ComputeType<T>;
  const hn::RebindToSigned<ComputeTag<T>> bits;
  const C winner = reducer == Reducer::kMax ? C{0} : -C{0};
  const auto wanted = hn::BitCast(bits, hn::Set(ComputeTag<T>(), winner));
  for (int64_t i = 0; i < length; i += kComputeLanes<T>) {
    const auto values = LoadComputed(x + std::min(i, length - kComputeLanes<T>));
    if (!hn::AllFalse(bits, hn::Eq(hn::BitCast(bits, values), wanted))) return winner;
  }
  return -winner;
}

// Without kCareful it is as Join says.
template <Reducer kReducer, bool kCareful, typename T>
HWY_INLINE ComputeType<T> ExtremeOfRow(const T* x, int64_t length) {
  using C = ComputeType<T>;
  constexpr bool kTracksNaN = kCareful && std::is_floating_point_v<C>;
  constexpr int64_t kLanes = kComputeLanes<T>;
  if (length < kLanes) return ExtremeOneByOne(kReducer, x, length);
  const ComputeTag<T> d;
  const Join<kReducer> join;
  auto best = LoadComputed(x + length - kLanes);
  [[maybe_unused]] auto nans = IsNaNLane(best);
  int64_t i = 0;
  for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
    const auto a = LoadComputed(x + i);
    const auto b = LoadComputed(x + i + kLanes);
    const auto c = LoadComputed(x + i + 2 * kLanes);
    const auto e = LoadComputed(x + i + 3 * kLanes);
    best = join(best, join(join(a, b), join(c, e)));
    if constexpr (kTracksNaN)
      nans = hn::Or(nans, hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, e)));
  }
  for (; i + kLanes < length; i += kLanes) {
    const auto a = LoadComputed(x + i);
    best = join(best, a);
    if constexpr (kTracksNaN) nans = hn::Or(nans, hn::IsNaN(a));
  }
  const C extreme = FoldHalves(d, best, join);
  if constexpr (kTracksNaN) {
    if (!hn::AllFalse(d, nans)) return std::numeric_limits<C>::quiet_NaN();
    if (extreme == 0) return ExtremeZero(kReducer, x, length);
  }
  return extreme;
}

}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
