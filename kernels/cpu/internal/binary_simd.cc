#include "tenon/kernels/cpu/internal/binary_simd.h"

#include <hwy/cache_control.h>

#include "tenon/core/convert.h"
#include "tenon/kernels/cpu/internal/targets.h"
#include "tenon/kernels/functors/binary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/binary_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// Each functor on vectors.
template <class V>
HWY_INLINE V Apply(functors::Add /*op*/, V x, V y) {
  return hn::Add(x, y);
}
template <class V>
HWY_INLINE V Apply(functors::Subtract /*op*/, V x, V y) {
  return hn::Sub(x, y);
}
template <class V>
HWY_INLINE V Apply(functors::Multiply /*op*/, V x, V y) {
  return hn::Mul(x, y);
}
template <class V>
HWY_INLINE V Apply(functors::Divide /*op*/, V x, V y) {
  return hn::Div(x, y);
}
template <class V>
HWY_INLINE auto Apply(functors::Equal /*op*/, V x, V y) {
  return hn::Eq(x, y);
}
template <class V>
HWY_INLINE auto Apply(functors::NotEqual /*op*/, V x, V y) {
  // Highway's Ne is false for NaN on some targets.
  return hn::Not(hn::Eq(x, y));
}
template <class V>
HWY_INLINE auto Apply(functors::Less /*op*/, V x, V y) {
  return hn::Lt(x, y);
}
template <class V>
HWY_INLINE auto Apply(functors::LessEqual /*op*/, V x, V y) {
  return hn::Le(x, y);
}

template <bool kLarger, class V>
HWY_INLINE V Apply(functors::Extreme<kLarger> /*op*/, V x, V y) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    // The two orders differ only on zeros of opposite sign, which the bitwise step settles.
    const V extreme =
        kLarger ? hn::And(hn::Max(x, y), hn::Max(y, x)) : hn::Or(hn::Min(x, y), hn::Min(y, x));
    return hn::IfThenElse(hn::IsEitherNaN(x, y), hn::NaN(hn::DFromV<V>()), extreme);
  } else {
    return kLarger ? hn::Max(x, y) : hn::Min(x, y);
  }
}

// An operand that repeats is read from a filled vector at index 0, so one loop serves every case.
template <typename T>
class Source {
 public:
  HWY_INLINE Source(const void* data, bool repeats, uint8_t* filled)
      : data_(static_cast<const T*>(data)), index_mask_(repeats ? 0 : -1) {
    if (!repeats) return;
    const hn::ScalableTag<hwy::UnsignedFromSize<sizeof(T)>> bits;
    hn::TFromD<decltype(bits)> value;
    hwy::CopyBytes<sizeof(T)>(data, &value);
    hn::Store(hn::BitCast(Bytes(), hn::Set(bits, value)), Bytes(), filled);
    data_ = reinterpret_cast<const T*>(filled);
  }

  HWY_INLINE auto Load(int64_t index) const { return LoadComputed(data_ + (index & index_mask_)); }

  // Asks for the lines that a step of `count` elements will need a little later.
  HWY_INLINE void Fetch(int64_t index, int64_t count) const {
    constexpr int64_t kLine = kMaxVectorBytes / sizeof(T);
    for (int64_t i = index; i < index + count; i += kLine) FetchAhead(data_ + (i & index_mask_));
  }

 private:
  const T* data_;
  int64_t index_mask_;
};

template <class Functor, typename T, bool kCompares>
class Loop {
 public:
  using Out = std::conditional_t<kCompares, bool, T>;

  static void Run(const BinaryRun& run) {
    if (run.count < kStep) return RunShort(run);
    HWY_ALIGN uint8_t filled[2][kVectorBytes];  // NOLINT(modernize-avoid-c-arrays)
    const Loop loop{{run.x, run.x_repeats, filled[0]},
                    {run.y, run.y_repeats, filled[1]},
                    hn::Set(D(), Alpha(run))};
    auto* out = static_cast<uint8_t*>(run.out);
    const int64_t last = run.count - kStep;
    const int64_t first_aligned = -reinterpret_cast<uintptr_t>(out) % kVectorBytes / sizeof(Out);
    // Ragged ends overlap the aligned middle. They are computed first, as `out` may be an operand.
    const auto head = loop.Step(0);
    const auto tail = loop.Step(last);
    const bool streams = run.streams;
    int64_t i = first_aligned;
    for (; i <= last; i += kStep) {
      const auto result = loop.Step(i);
      if (streams) {
        loop.x.Fetch(i, kStep);
        loop.y.Fetch(i, kStep);
        hn::Stream(result, Bytes(), out + i * sizeof(Out));
      } else {
        hn::Store(result, Bytes(), out + i * sizeof(Out));
      }
    }
    // An ordinary store to a line that was just streamed has to fetch it back, so none is wasted.
    if (first_aligned != 0) hn::StoreU(head, Bytes(), out);
    if (i != run.count) hn::StoreU(tail, Bytes(), out + last * sizeof(Out));
  }

  Source<T> x;
  Source<T> y;
  hn::Vec<ComputeTag<T>> alpha;

 private:
  using D = ComputeTag<T>;
  using Lane = hn::TFromD<D>;
  static constexpr bool kScaled = std::is_same_v<Functor, functors::AddScaled>;
  // The elements in one vector of output.
  static constexpr int64_t kStep = kVectorBytes / sizeof(Out);

  static HWY_INLINE Lane Alpha(const BinaryRun& run) {
    return kScaled ? *static_cast<const Lane*>(run.alpha) : Lane{};
  }

  static HWY_INLINE void RunShort(const BinaryRun& run) {
    const auto load = [](const void* data, int64_t index) HWY_ATTR -> Lane {
      if constexpr (std::is_same_v<T, bool>) return static_cast<const uint8_t*>(data)[index] != 0;
      return static_cast<const T*>(data)[index];
    };
    for (int64_t i = 0; i < run.count; ++i) {
      const Lane a = load(run.x, run.x_repeats ? 0 : i);
      const Lane b = load(run.y, run.y_repeats ? 0 : i);
      if constexpr (kScaled) {
        static_cast<Out*>(run.out)[i] = Convert<Out>(Functor::Apply(a, b, Alpha(run)));
      } else {
        static_cast<Out*>(run.out)[i] = Convert<Out>(Functor::Apply(a, b));
      }
    }
  }

  HWY_INLINE auto Compute(int64_t i) const {
    if constexpr (kScaled) {
      return hn::Add(x.Load(i), hn::Mul(alpha, y.Load(i)));
    } else {
      return Apply(Functor(), x.Load(i), y.Load(i));
    }
  }

  // A full vector of comparison results from element i on, as masks of kBytes each.
  template <size_t kBytes>
  HWY_INLINE auto Masks(int64_t i) const {
    const hn::ScalableTag<hwy::SignedFromSize<kBytes>> d;
    if constexpr (kBytes == sizeof(Lane)) {
      return hn::BitCast(d, hn::VecFromMask(D(), Compute(i)));
    } else {
      const auto first = Masks<2 * kBytes>(i);
      const auto second = Masks<2 * kBytes>(i + kVectorBytes / (2 * kBytes));
      if constexpr (kBytes == 4) {  // No target before AVX-512 packs 64-bit lanes.
        return hn::ConcatEven(d, hn::BitCast(d, second), hn::BitCast(d, first));
      } else {
        return hn::OrderedDemote2To(d, first, second);
      }
    }
  }

  HWY_INLINE hn::Vec<Bytes> Step(int64_t i) const {
    if constexpr (kCompares) {
      return hn::And(hn::BitCast(Bytes(), Masks<1>(i)), hn::Set(Bytes(), 1));
    } else if constexpr (IsHalf(kDTypeOf<T>)) {
      return RoundToHalves<T>(Compute(i), Compute(i + kComputeLanes<T>));
    } else {
      return hn::BitCast(Bytes(), Compute(i));
    }
  }
};

// Where the sign makes no difference to the bits, signed integers share the unsigned loop.
template <typename T>
using Signless = std::conditional_t<IsSignedInteger(kDTypeOf<T>), std::make_unsigned<T>,
                                    std::type_identity<T>>::type;

template <typename T>
BinaryLoop FindLoopFor(BinaryOp op) {
  if constexpr (!std::is_same_v<T, bool>) {
    if (op == BinaryOp::kAdd) return Loop<functors::Add, Signless<T>, false>::Run;
    if (op == BinaryOp::kAddScaled) return Loop<functors::AddScaled, Signless<T>, false>::Run;
    if (op == BinaryOp::kSubtract) return Loop<functors::Subtract, Signless<T>, false>::Run;
    if (op == BinaryOp::kMultiply) return Loop<functors::Multiply, Signless<T>, false>::Run;
  }
  if constexpr (IsFloating(kDTypeOf<T>)) {
    if (op == BinaryOp::kDivide) return Loop<functors::Divide, T, false>::Run;
  }
  switch (op) {
    case BinaryOp::kAdd:  // Of bools: or.
    case BinaryOp::kMaximum:
      return Loop<functors::Maximum, T, false>::Run;
    case BinaryOp::kMultiply:  // Of bools: and.
    case BinaryOp::kMinimum:
      return Loop<functors::Minimum, T, false>::Run;
    case BinaryOp::kEqual:
      return Loop<functors::Equal, Signless<T>, true>::Run;
    case BinaryOp::kNotEqual:
      return Loop<functors::NotEqual, Signless<T>, true>::Run;
    case BinaryOp::kLess:
      return Loop<functors::Less, T, true>::Run;
    case BinaryOp::kLessEqual:
      return Loop<functors::LessEqual, T, true>::Run;
    default:
      return nullptr;
  }
}

BinaryLoop FindLoop(BinaryOp op, DType dtype) {
  return VisitDType(dtype, [op]<typename T>() { return FindLoopFor<T>(op); });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindLoop);

BinaryLoop FindBinaryLoop(BinaryOp op, DType dtype) { return TENON_CHOSEN(FindLoop)(op, dtype); }

void FinishStreaming() { hwy::FlushStream(); }

}  // namespace tenon::internal
#endif
