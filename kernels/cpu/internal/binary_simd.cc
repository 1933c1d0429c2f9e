#include "tenon/kernels/cpu/internal/binary_simd.h"

#include <hwy/cache_control.h>

#include "tenon/core/convert.h"
#include "tenon/kernels/cpu/internal/targets.h"
#include "tenon/kernels/functors/elementwise.h"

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

// One row of an operand, in any form.
template <typename T>
class Source {
 public:
  using Lane = hn::TFromD<ComputeTag<T>>;

  HWY_INLINE Source(const BinaryInput& input, int64_t row)
      : data_(static_cast<const T*>(input.data) + row * input.row_step),
        is_dense_(input.form == BinaryInput::Form::kDense) {
    if (is_dense_) return;
    const bool is_scalar = input.form == BinaryInput::Form::kScalar;
    value_ = is_scalar ? *static_cast<const Lane*>(input.data) : Element(0);
  }

  HWY_INLINE bool is_dense() const { return is_dense_; }
  HWY_INLINE void set_dense(bool is_dense) { is_dense_ = is_dense; }

  HWY_INLINE Lane At(int64_t index) const { return is_dense_ ? Element(index) : value_; }

  HWY_INLINE auto Load(int64_t index) const {
    return is_dense_ ? LoadComputed(data_ + index) : hn::Set(ComputeTag<T>(), value_);
  }

  // Asks for the lines that a step of `count` elements will need a little later.
  HWY_INLINE void Fetch(int64_t index, int64_t count) const {
    constexpr int64_t kLine = kMaxVectorBytes / sizeof(T);
    for (int64_t i = 0; is_dense_ && i < count; i += kLine) FetchAhead(data_ + index + i);
  }

 private:
  HWY_INLINE Lane Element(int64_t index) const {
    if constexpr (std::is_same_v<T, bool>)
      return reinterpret_cast<const uint8_t*>(data_)[index] != 0;
    return data_[index];
  }

  const T* data_;
  bool is_dense_;
  Lane value_ = {};
};

template <class Functor, typename T, bool kCompares>
class Loop {
 public:
  static constexpr BinaryLoop Entry() { return {Run, kStep}; }

 private:
  using Out = std::conditional_t<kCompares, bool, T>;
  using D = ComputeTag<T>;
  using Lane = hn::TFromD<D>;
  static constexpr bool kScaled = std::is_same_v<Functor, functors::AddScaled>;
  // The elements in one vector of output.
  static constexpr int64_t kStep = kVectorBytes / sizeof(Out);

  HWY_INLINE Loop(const BinaryRun& run, int64_t row)
      : x_(run.x, row),
        y_(run.y, row),
        alpha_(kScaled ? *static_cast<const Lane*>(run.alpha) : Lane{}) {}

  static void Run(const BinaryRun& shared) {
    const BinaryRun run = shared;  // A copy, which stores to `out` cannot alias.
    for (int64_t row = 0; row < run.rows; ++row) {
      const Loop loop(run, row);
      Out* out = static_cast<Out*>(run.out) + row * run.out_row_step;
      if (run.count < kStep) {
        loop.RunElements(out, run.count);
      } else {
        loop.RunVectors(reinterpret_cast<uint8_t*>(out), run.count, run.streams);
      }
    }
  }

  HWY_INLINE void RunElements(Out* out, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (kScaled) {
        out[i] = Convert<Out>(Functor::Apply(x_.At(i), y_.At(i), alpha_));
      } else {
        out[i] = Convert<Out>(Functor::Apply(x_.At(i), y_.At(i)));
      }
    }
  }

  HWY_INLINE void RunVectors(uint8_t* out, int64_t count, bool streams) const {
    const int64_t last = count - kStep;
    const bool aligns = streams || count >= 32 * kStep;
    const int64_t first =
        aligns ? -reinterpret_cast<uintptr_t>(out) % kVectorBytes / sizeof(Out) : 0;
    // Ragged ends overlap the middle. They are computed first, as `out` may be an operand.
    const auto tail = Step(last);
    const auto head = first != 0 ? Step(0) : tail;
    int64_t i = first;
    for (; streams && i <= last; i += kStep) {
      x_.Fetch(i, kStep);
      y_.Fetch(i, kStep);
      hn::Stream(Step(i), Bytes(), out + i * sizeof(Out));
    }
    if (!x_.is_dense()) {
      i = Store(out, i, last);
    } else if (y_.is_dense()) {
      i = Assuming(true).Store(out, i, last);
    } else {
      i = Assuming(false).Store(out, i, last);
    }
    // An ordinary store to a line that was just streamed has to fetch it back, so none is wasted.
    if (first != 0) hn::StoreU(head, Bytes(), out);
    if (i != count) hn::StoreU(tail, Bytes(), out + last * sizeof(Out));
  }

  // The same loop with its forms as constants, so that the commonest ones test nothing.
  HWY_INLINE Loop Assuming(bool y_is_dense) const {
    Loop loop = *this;
    loop.x_.set_dense(true);
    loop.y_.set_dense(y_is_dense);
    return loop;
  }

  HWY_INLINE int64_t Store(uint8_t* out, int64_t i, int64_t end) const {
    for (; i < end; i += kStep) hn::StoreU(Step(i), Bytes(), out + i * sizeof(Out));
    return i;
  }

  HWY_INLINE auto Compute(int64_t i) const {
    if constexpr (kScaled) {
      return hn::Add(x_.Load(i), hn::Mul(hn::Set(D(), alpha_), y_.Load(i)));
    } else {
      return Apply(Functor(), x_.Load(i), y_.Load(i));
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

  Source<T> x_;
  Source<T> y_;
  Lane alpha_;
};

// Where the sign makes no difference to the bits, signed integers share the unsigned loop.
template <typename T>
using Signless = std::conditional_t<IsSignedInteger(kDTypeOf<T>), std::make_unsigned<T>,
                                    std::type_identity<T>>::type;

template <typename T>
BinaryLoop FindLoopFor(BinaryOp op) {
  if constexpr (!std::is_same_v<T, bool>) {
    if (op == BinaryOp::kAdd) return Loop<functors::Add, Signless<T>, false>::Entry();
    if (op == BinaryOp::kAddScaled) return Loop<functors::AddScaled, Signless<T>, false>::Entry();
    if (op == BinaryOp::kSubtract) return Loop<functors::Subtract, Signless<T>, false>::Entry();
    if (op == BinaryOp::kMultiply) return Loop<functors::Multiply, Signless<T>, false>::Entry();
  }
  if constexpr (IsFloating(kDTypeOf<T>)) {
    if (op == BinaryOp::kDivide) return Loop<functors::Divide, T, false>::Entry();
  }
  switch (op) {
    case BinaryOp::kAdd:  // Of bools: or.
    case BinaryOp::kMaximum:
      return Loop<functors::Maximum, T, false>::Entry();
    case BinaryOp::kMultiply:  // Of bools: and.
    case BinaryOp::kMinimum:
      return Loop<functors::Minimum, T, false>::Entry();
    case BinaryOp::kEqual:
      return Loop<functors::Equal, Signless<T>, true>::Entry();
    case BinaryOp::kNotEqual:
      return Loop<functors::NotEqual, Signless<T>, true>::Entry();
    case BinaryOp::kLess:
      return Loop<functors::Less, T, true>::Entry();
    case BinaryOp::kLessEqual:
      return Loop<functors::LessEqual, T, true>::Entry();
    default:
      return {};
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
