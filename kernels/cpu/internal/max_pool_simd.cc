#include "tenon/kernels/cpu/internal/max_pool_simd.h"

#include <algorithm>
#include <limits>

#include "tenon/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/max_pool_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// How a dtype's values map to keys.
template <typename T>
struct Plain {
  using Lane = T;
  template <class V>
  static HWY_INLINE V Map(V v) {
    return v;
  }
};

// Negative halves have their magnitude flipped, and all move down until -inf is the lowest key:
// the negative NaNs below it wrap round to the top, above the positive ones.
template <typename Half, bool kToKeys>
struct HalfKeys {
  using Lane = int16_t;
  template <class V>
  static HWY_INLINE V Map(V v) {
    const hn::DFromV<V> d;
    const V nans = hn::Set(d, std::is_same_v<Half, Float16> ? 0x03FF : 0x007F);
    if constexpr (!kToKeys) v = hn::Add(v, nans);
    v = hn::Xor(v, hn::And(hn::BroadcastSignBit(v), hn::Set(d, 0x7FFF)));
    return kToKeys ? hn::Sub(v, nans) : v;
  }
};

template <typename Lane>
constexpr Lane kLowest =
    std::numeric_limits<Lane>::has_infinity ? -std::numeric_limits<Lane>::infinity()
                                            : std::numeric_limits<Lane>::lowest();

template <class V>
HWY_INLINE V OrNaNOf(V result, V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Or(result, hn::VecFromMask(hn::DFromV<V>(), hn::IsEitherNaN(a, b)));
  } else {
    return result;
  }
}

template <class V>
HWY_INLINE V Max2(V a, V b) {
  return OrNaNOf(hn::Max(a, b), a, b);
}

template <class V>
HWY_INLINE V Max3(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  // x86's maximum returns its second operand if either is NaN, so `c` needs no test.
  return OrNaNOf(hn::Max(hn::Max(a, b), c), a, b);
#else
  return Max2(Max2(a, b), c);
#endif
}

// kTaps is 0 for any number of taps.
template <class In, class Out, int kStride, int kTaps>
class Pass {
 public:
  static HWY_NOINLINE void Run(const MaxPass& pass) {
    const int64_t count = pass.count;
    const bool fetches_input = pass.reads_input;
    const Pass taps{pass.taps, pass.tap_step};
    if (count < kLanes) {
      const auto used = hn::FirstN(D(), count);
      return ForEachRow(pass, [&](const Lane* from, Lane* to) HWY_ATTR {
        hn::StoreU(hn::IfThenElse(used, taps.Result(from), hn::Set(D(), kLowest<Lane>)), D(), to);
      });
    }
    ForEachRow(pass, [&](const Lane* from, Lane* to) HWY_ATTR {
      const int64_t last = count - kLanes;
      int64_t i = 0;
      const Lane* newest = fetches_input ? from + (taps.count - 1) * taps.step : to;
      for (; i + kLine <= last; i += kLine) {
        FetchAhead(newest + i);
#pragma GCC unroll 4
        for (int64_t j = 0; j < kLine; j += kLanes)
          hn::StoreU(taps.Result(from + kStride * (i + j)), D(), to + i + j);
      }
      for (; i < last; i += kLanes) hn::StoreU(taps.Result(from + kStride * i), D(), to + i);
      hn::StoreU(taps.Result(from + kStride * last), D(), to + last);
    });
  }

  // For short rows with no room round them.
  static HWY_NOINLINE void RunExactly(const MaxPass& pass) {
    ForEachRow(pass, [&](const Lane* from, Lane* to) HWY_ATTR {
      V most = hn::Set(D(), kLowest<Lane>);
      for (int64_t t = 0; t < pass.taps; ++t) {
        most = Max2(most, In::Map(hn::LoadN(D(), from + t * pass.tap_step, pass.count)));
      }
      hn::StoreN(Out::Map(most), D(), to, pass.count);
    });
  }

  int64_t count;
  int64_t step;

 private:
  using Lane = In::Lane;
  using D = hn::ScalableTag<Lane>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kLine = kLineBytes / sizeof(Lane);

  template <class Body>
  static HWY_INLINE void ForEachRow(const MaxPass& pass, const Body& body) {
    const MaxPass::Repeat rows = pass.rows;
    for (int64_t plane = 0; plane < pass.planes.times; ++plane) {
      const Lane* from = static_cast<const Lane*>(pass.from) + plane * pass.planes.from_step;
      Lane* to = static_cast<Lane*>(pass.to) + plane * pass.planes.to_step;
      for (int64_t row = 0; row < rows.times; ++row) {
        body(from + row * rows.from_step, to + row * rows.to_step);
      }
    }
  }

  HWY_INLINE V Tap(const Lane* from, int64_t t) const {
    return In::Map(hn::LoadU(D(), from + t * step));
  }

  HWY_INLINE V Largest(const Lane* from) const {
    if constexpr (kTaps == 1) return Tap(from, 0);
    if constexpr (kTaps == 2) return Max2(Tap(from, 0), Tap(from, 1));
    if constexpr (kTaps == 3) return Max3(Tap(from, 0), Tap(from, 1), Tap(from, 2));
    // With an even count the last tap is read twice, which changes nothing.
    V most = Tap(from, count - 1);
    for (int64_t t = 0; t + 1 < count; t += 2) most = Max3(Tap(from, t), Tap(from, t + 1), most);
    return most;
  }

  HWY_INLINE V Result(const Lane* from) const {
    if constexpr (kStride == 2) {
      return Out::Map(hn::ConcatEven(D(), Largest(from + kLanes), Largest(from)));
    } else {
      return Out::Map(Largest(from));
    }
  }
};

template <class In, class Out, int kStride>
void RunPass(const MaxPass& pass) {
  if constexpr (kStride == 1) {
    if (pass.count * int64_t{sizeof(typename In::Lane)} < kVectorBytes && !pass.may_spill) {
      return Pass<In, Out, 1, 0>::RunExactly(pass);
    }
    if (pass.taps == 1) return Pass<In, Out, 1, 1>::Run(pass);
  }
  if (pass.taps == 2) return Pass<In, Out, kStride, 2>::Run(pass);
  if (pass.taps == 3) return Pass<In, Out, kStride, 3>::Run(pass);
  Pass<In, Out, kStride, 0>::Run(pass);
}

template <typename Lane>
void FillLowest(const MaxPass& pass) {
  for (int64_t row = 0; row < pass.rows.times; ++row) {
    std::fill_n(static_cast<Lane*>(pass.to) + row * pass.rows.to_step, pass.count, kLowest<Lane>);
  }
}

template <class ToKeys, class ToValues, class Keys = Plain<typename ToKeys::Lane>>
constexpr MaxPassLoops kLoops{
    .lanes = kVectorBytes / sizeof(typename Keys::Lane),
    .values_to_keys = RunPass<ToKeys, Keys, 1>,
    .keys_to_keys = RunPass<Keys, Keys, 1>,
    .keys_to_values = RunPass<Keys, ToValues, 1>,
    .even_keys_to_keys = RunPass<Keys, Keys, 2>,
    .even_keys_to_values = RunPass<Keys, ToValues, 2>,
    .fill_lowest = FillLowest<typename Keys::Lane>,
};

const MaxPassLoops* FindLoops(DType dtype) {
  return VisitDType(dtype, []<typename T>() {
    if constexpr (IsHalf(kDTypeOf<T>)) {
      return &kLoops<HalfKeys<T, true>, HalfKeys<T, false>>;
    } else {
      using Values = Plain<hn::TFromD<ComputeTag<T>>>;
      return &kLoops<Values, Values>;
    }
  });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindLoops);

const MaxPassLoops& FindMaxPassLoops(DType dtype) { return *TENON_CHOSEN(FindLoops)(dtype); }

}  // namespace tenon::internal
#endif
