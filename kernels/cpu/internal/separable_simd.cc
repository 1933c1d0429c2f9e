#include "tenon/kernels/cpu/internal/separable_simd.h"

#include <algorithm>
#include <limits>

#include "tenon/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/separable_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// How memory maps to keys and back. `Stored` is a vector of it.
template <typename T>
struct Plain {
  using Stored = hn::ScalableTag<T>;
  template <class V>
  static HWY_INLINE V ToKeys(V v) {
    return v;
  }
  template <class V>
  static HWY_INLINE V FromKeys(V v, V /*divisor*/) {
    return v;
  }
};

// Negative halves have their magnitude flipped, and all move down until -inf is the lowest key:
// the negative NaNs below it wrap round to the top, above the positive ones.
template <typename Half>
struct OrderedHalves {
  using Stored = hn::ScalableTag<int16_t>;
  using V = hn::Vec<Stored>;
  static HWY_INLINE V Nans() {
    return hn::Set(Stored(), std::is_same_v<Half, Float16> ? 0x03FF : 0x007F);
  }
  static HWY_INLINE V Flip(V v) {
    return hn::Xor(v, hn::And(hn::BroadcastSignBit(v), hn::Set(Stored(), 0x7FFF)));
  }
  static HWY_INLINE V ToKeys(V v) { return hn::Sub(Flip(v), Nans()); }
  static HWY_INLINE V FromKeys(V v, V /*divisor*/) { return Flip(hn::Add(v, Nans())); }
};

template <typename T>
struct Averaged {
  static constexpr bool kIsHalf = IsHalf(kDTypeOf<T>);
  using Stored = std::conditional_t<kIsHalf, HalfBits, ComputeTag<T>>;
  using V = hn::Vec<ComputeTag<T>>;
  static HWY_INLINE V ToKeys(hn::Vec<Stored> v) {
    if constexpr (kIsHalf) {
      return WidenHalves<T>(v);
    } else {
      return v;
    }
  }
  static HWY_INLINE hn::Vec<Stored> FromKeys(V v, V divisor) {
    if constexpr (kIsHalf) {
      return NarrowHalves<T>(hn::Div(v, divisor));
    } else {
      return hn::Div(v, divisor);
    }
  }
};

template <typename Key>
struct Maximum {
  using Lane = Key;
  using V = hn::Vec<hn::ScalableTag<Lane>>;
  using Limits = std::numeric_limits<Lane>;
  static constexpr Lane kNeutral = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

  static HWY_INLINE V Of(V a, V b) { return OrNaNOf(hn::Max(a, b), a, b); }

  static HWY_INLINE V Of(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    // x86's maximum returns its second operand if either is NaN, so `c` needs no test.
    return OrNaNOf(hn::Max(hn::Max(a, b), c), a, b);
#else
    return Of(Of(a, b), c);
#endif
  }

  static HWY_INLINE V OrNaNOf(V result, V a, V b) {
    if constexpr (hwy::IsFloat<Lane>()) {
      return hn::Or(result, hn::VecFromMask(hn::DFromV<V>(), hn::IsEitherNaN(a, b)));
    } else {
      return result;
    }
  }
};

template <typename Key>
struct Sum {
  using Lane = Key;
  using V = hn::Vec<hn::ScalableTag<Lane>>;
  static constexpr Lane kNeutral = 0;

  static HWY_INLINE V Of(V a, V b) { return hn::Add(a, b); }
  static HWY_INLINE V Of(V a, V b, V c) { return hn::Add(hn::Add(a, b), c); }
};

// kTaps is 0 for any number of taps.
template <class Reduce, class In, class Out, int kStride, int kTaps>
class Pass {
 public:
  static HWY_NOINLINE void Run(const AxisPass& pass) {
    const int64_t count = pass.count;
    const bool fetches_input = pass.reads_input;
    const Pass taps(pass);
    if (count < kLanes) {
      const auto used = hn::FirstN(D(), count);
      return ForEachRow(pass, [&](const From* from, To* to) HWY_ATTR {
        taps.Store(hn::IfThenElse(used, taps.Result(from), hn::Set(D(), Reduce::kNeutral)), to);
      });
    }
    if constexpr (kStride == 1 && kTaps > 1 && sizeof(To) == sizeof(Lane)) {
      if (pass.streams) return taps.Stream(pass);
    }
    ForEachRow(pass, [&](const From* from, To* to) HWY_ATTR {
      const int64_t last = count - kLanes;
      int64_t i = 0;
      const From* newest = from + (taps.count_ - 1) * taps.step_;
      for (; i + kLine <= last; i += kLine) {
        FetchAhead(fetches_input ? static_cast<const void*>(newest + i) : to + i);
#pragma GCC unroll 4
        for (int64_t j = 0; j < kLine; j += kLanes)
          taps.Store(taps.Result(from + kStride * (i + j)), to + i + j);
      }
      for (; i < last; i += kLanes) taps.Store(taps.Result(from + kStride * i), to + i);
      taps.Store(taps.Result(from + kStride * last), to + last);
    });
  }

  // For short rows with no room round them.
  static HWY_NOINLINE void RunExactly(const AxisPass& pass) {
    const Pass taps(pass);
    ForEachRow(pass, [&](const From* from, To* to) HWY_ATTR {
      V result = hn::Set(D(), Reduce::kNeutral);
      for (int64_t t = 0; t < pass.taps; ++t) {
        const auto tap = hn::LoadN(typename In::Stored(), from + t * pass.tap_step, pass.count);
        result = Reduce::Of(result, In::ToKeys(tap));
      }
      hn::StoreN(Out::FromKeys(result, taps.divisor_), typename Out::Stored(), to, pass.count);
    });
  }

 private:
  using Lane = Reduce::Lane;
  using From = hn::TFromD<typename In::Stored>;
  using To = hn::TFromD<typename Out::Stored>;
  using D = hn::ScalableTag<Lane>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kLine = kLineBytes / sizeof(Lane);

  HWY_INLINE explicit Pass(const AxisPass& pass)
      : count_(pass.taps),
        step_(pass.tap_step),
        divisor_(hn::Set(D(), static_cast<Lane>(pass.divisor))) {}

  template <class Body>
  static HWY_INLINE void ForEachRow(const AxisPass& pass, const Body& body) {
    const AxisPass::Repeat rows = pass.rows;
    for (int64_t plane = 0; plane < pass.planes.times; ++plane) {
      const From* from = static_cast<const From*>(pass.from) + plane * pass.planes.from_step;
      To* to = static_cast<To*>(pass.to) + plane * pass.planes.to_step;
      for (int64_t row = 0; row < rows.times; ++row) {
        body(from + row * rows.from_step, to + row * rows.to_step);
      }
    }
  }

  HWY_INLINE V Tap(const From* from, int64_t t) const {
    return In::ToKeys(hn::LoadU(typename In::Stored(), from + t * step_));
  }

  HWY_INLINE V Reduced(const From* from) const {
    if constexpr (kTaps == 1) return Tap(from, 0);
    if constexpr (kTaps == 2) return Reduce::Of(Tap(from, 0), Tap(from, 1));
    if constexpr (kTaps == 3) return Reduce::Of(Tap(from, 0), Tap(from, 1), Tap(from, 2));
    V result = count_ % 2 != 0 ? Tap(from, count_ - 1) : hn::Set(D(), Reduce::kNeutral);
    for (int64_t t = 0; t + 1 < count_; t += 2)
      result = Reduce::Of(Tap(from, t), Tap(from, t + 1), result);
    return result;
  }

  HWY_INLINE V Result(const From* from) const {
    if constexpr (kStride == 2) {
      return hn::ConcatEven(D(), Reduced(from + kLanes), Reduced(from));
    } else {
      return Reduced(from);
    }
  }

  HWY_INLINE void Stream(const AxisPass& pass) const {
    const int64_t count = pass.count;
    ForEachRow(pass, [&](const From* from, To* to) HWY_ATTR {
      for (int64_t i = 0; i < count; i += kLanes) {
        hn::Stream(Out::FromKeys(Result(from + i), divisor_), typename Out::Stored(), to + i);
      }
    });
  }

  HWY_INLINE void Store(V keys, To* to) const {
    hn::StoreU(Out::FromKeys(keys, divisor_), typename Out::Stored(), to);
  }

  int64_t count_;
  int64_t step_;
  V divisor_;
};

template <class Reduce, class In, class Out, int kStride>
void RunPass(const AxisPass& pass) {
  if constexpr (kStride == 1) {
    if (pass.count * int64_t{sizeof(typename Reduce::Lane)} < kVectorBytes && !pass.may_spill) {
      return Pass<Reduce, In, Out, 1, 0>::RunExactly(pass);
    }
    if (pass.taps == 1) return Pass<Reduce, In, Out, 1, 1>::Run(pass);
  }
  if (pass.taps == 2) return Pass<Reduce, In, Out, kStride, 2>::Run(pass);
  if (pass.taps == 3) return Pass<Reduce, In, Out, kStride, 3>::Run(pass);
  Pass<Reduce, In, Out, kStride, 0>::Run(pass);
}

template <class Reduce>
void FillNeutral(const AxisPass& pass) {
  for (int64_t row = 0; row < pass.rows.times; ++row) {
    std::fill_n(static_cast<Reduce::Lane*>(pass.to) + row * pass.rows.to_step, pass.count,
                Reduce::kNeutral);
  }
}

template <class Reduce, class Values, class Keys = Plain<typename Reduce::Lane>>
constexpr PassLoops kLoops{
    .lanes = kVectorBytes / sizeof(typename Reduce::Lane),
    .key_size = sizeof(typename Reduce::Lane),
    .values_to_keys = RunPass<Reduce, Values, Keys, 1>,
    .keys_to_keys = RunPass<Reduce, Keys, Keys, 1>,
    .keys_to_values = RunPass<Reduce, Keys, Values, 1>,
    .even_keys_to_keys = RunPass<Reduce, Keys, Keys, 2>,
    .even_keys_to_values = RunPass<Reduce, Keys, Values, 2>,
    .fill_neutral = FillNeutral<Reduce>,
};

const PassLoops* FindLoops(DType dtype, bool sums) {
  return VisitDType(dtype, [sums]<typename T>() {
    using Lane = hn::TFromD<ComputeTag<T>>;
    if constexpr (IsFloating(kDTypeOf<T>)) {
      if (sums) return &kLoops<Sum<Lane>, Averaged<T>>;
    }
    if constexpr (IsHalf(kDTypeOf<T>)) {
      return &kLoops<Maximum<int16_t>, OrderedHalves<T>>;
    } else {
      return &kLoops<Maximum<Lane>, Plain<Lane>>;
    }
  });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindLoops);

const PassLoops& FindPassLoops(DType dtype, bool sums) {
  return *TENON_CHOSEN(FindLoops)(dtype, sums);
}

}  // namespace tenon::internal
#endif
