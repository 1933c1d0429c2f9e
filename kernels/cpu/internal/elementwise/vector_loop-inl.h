// The one loop that is compiled for each function, dtype and target: whole vectors, in rows.
// Included once for each target.
#if defined(TENON_KERNELS_CPU_VECTOR_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_VECTOR_LOOP_INL_H_
#undef TENON_KERNELS_CPU_VECTOR_LOOP_INL_H_
#else
#define TENON_KERNELS_CPU_VECTOR_LOOP_INL_H_
#endif

#include "tenon/kernels/cpu/internal/elementwise/repeated_operands-inl.h"
#include "tenon/kernels/cpu/internal/elementwise/vector_loop.h"
#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"
#include "tenon/kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

template <Function kFunction, typename T>
class Loop {
 public:
  static constexpr VectorLoop Entry() {
    return {Run,
            kInfo.arity,
            {kTakesCondition ? 1 : sizeof(T), sizeof(T), sizeof(T)},
            sizeof(Lane),
            sizeof(Out),
            kVectorBytes / sizeof(Out),
            kComputeLanes<T>};
  }

 private:
  using D = ComputeTag<T>;
  using Lane = hn::TFromD<D>;
  using V = Vector<Lane>;
  static constexpr FunctionInfo kInfo = kInfoOf<kFunction>;
  static constexpr bool kTakesCondition = kInfo.Is(FunctionInfo::kTakesCondition);
  static constexpr bool kGivesBool = kInfo.Is(FunctionInfo::kGivesBool);
  using Out = std::conditional_t<kGivesBool, bool, T>;

  // Shorter rows do not repay a look at their repeated operands.
  static constexpr int64_t kLongRow = 8;
  // Only the cheapest and commonest loops are bound by their own counting.
  static constexpr bool kUnrolls = kInfo.Is(FunctionInfo::kCommonest) && std::is_same_v<T, float> &&
                                   !kGivesBool && kInfo.arity < 3;

  static void Run(const VectorRun& given) {
    VectorRun run =
        given;  // A store to the output might change `given`, for all the compiler knows.
    for (; run.rows > 0; NextRow(run)) {
      Cursor x = run.inputs[0];
      Cursor y = run.inputs[std::min(1, kInfo.arity - 1)];
      Cursor z = run.inputs[kInfo.arity - 1];
      auto* out = reinterpret_cast<uint8_t*>(run.out);
      const auto fill = [&](const auto& compute)
                            TENON_INTERNAL_INLINE_LAMBDA { Fill(run, out, x, y, z, compute); };
      if constexpr (GainsFromRepeats<Lane>(kFunction)) {
        const auto fill_by = [&](const auto& function) TENON_INTERNAL_INLINE_LAMBDA {
          fill([&]() TENON_INTERNAL_INLINE_LAMBDA { return function(Next(x)).raw; });
        };
        if (y.step == 0 && z.step == 0 && run.vectors >= kLongRow &&
            RunWithRepeats<kFunction, Lane>(Next(y), Next(z), fill_by)) {
          continue;
        }
      }
      fill([&]() TENON_INTERNAL_INLINE_LAMBDA { return Compute(x, y, z); });
    }
  }

  // `compute` gives a vector of the compute type, and advances the cursors.
  static HWY_INLINE void Fill(const VectorRun& run, uint8_t* out, const Cursor& x, const Cursor& y,
                              const Cursor& z, const auto& compute) {
    const bool streams = run.streams;
    const uint8_t* const end = out + run.vectors * kVectorBytes;
    if constexpr (kUnrolls) {
      for (; end - out > 4 * kVectorBytes; out += 4 * kVectorBytes)
        Put<4>(streams, out, x, y, z, compute);
    }
    do {
      Put<1>(streams, out, x, y, z, compute);
    } while ((out += kVectorBytes) != end);
  }

  template <int kVectors>
  static HWY_INLINE void Put(bool streams, uint8_t* out, const Cursor& x, const Cursor& y,
                             const Cursor& z, const auto& compute) {
    std::array<hn::Vec<Bytes>, kVectors> bytes;
#pragma GCC unroll 4
    for (int k = 0; k < kVectors; ++k) bytes[k] = Step(compute);
    if (HWY_UNLIKELY(streams)) {
      for (int64_t line = 0; line < kVectors * kVectorBytes; line += kLineBytes) {
        FetchAhead(x.at + line);
        if constexpr (kInfo.arity > 1) FetchAhead(y.at + line);
        if constexpr (kInfo.arity > 2) FetchAhead(z.at + line);
      }
#pragma GCC unroll 4
      for (int k = 0; k < kVectors; ++k) hn::Stream(bytes[k], Bytes(), out + k * kVectorBytes);
    } else {
#pragma GCC unroll 4
      for (int k = 0; k < kVectors; ++k) hn::StoreU(bytes[k], Bytes(), out + k * kVectorBytes);
    }
  }

  static HWY_INLINE void NextRow(VectorRun& run) {
#pragma GCC unroll 3
    for (int i = 0; i < int{kInfo.arity}; ++i) run.inputs[i].at += run.inputs[i].row_step;
    run.out += run.out_row_step;
    --run.rows;
  }

  static HWY_INLINE V Next(Cursor& cursor) {
    const std::byte* at = std::exchange(cursor.at, cursor.at + cursor.step);
    if constexpr (IsHalf(kDTypeOf<T>)) {
      if (cursor.holds_floats) [[unlikely]]
        return {FromRaw(), hn::LoadU(D(), reinterpret_cast<const float*>(at))};
    }
    return {FromRaw(), LoadComputed(reinterpret_cast<const T*>(at))};
  }

  static HWY_INLINE V::Condition NextCondition(Cursor& cursor) {
    const auto* at =
        reinterpret_cast<const int8_t*>(std::exchange(cursor.at, cursor.at + cursor.step));
    const hn::RebindToSigned<D> d;
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, D>(), at);
    if constexpr (sizeof(Lane) == 1) {
      return {hn::Ne(bytes, hn::Zero(d))};
    } else {
      return {hn::Ne(hn::PromoteTo(d, bytes), hn::Zero(d))};
    }
  }

  static HWY_INLINE auto Compute(Cursor& x, Cursor& y, Cursor& z) {
    using Formula = formulas::FormulaOf<kFunction>;
    if constexpr (kTakesCondition) {
      return Formula::Of(NextCondition(x), Next(y), Next(z)).raw;
    } else if constexpr (kInfo.arity == 3) {
      return Formula::Of(Next(x), Next(y), Next(z)).raw;
    } else if constexpr (kInfo.arity == 2) {
      return Formula::Of(Next(x), Next(y)).raw;
    } else {
      return Formula::Of(Next(x)).raw;
    }
  }

  // A full vector of comparison results, as masks of kBytes each.
  template <size_t kBytes>
  static HWY_INLINE auto Masks(const auto& compute) {
    const hn::ScalableTag<hwy::SignedFromSize<kBytes>> d;
    if constexpr (kBytes == sizeof(Lane)) {
      return hn::VecFromMask(d, compute());
    } else {
      const auto first = Masks<2 * kBytes>(compute);
      const auto second = Masks<2 * kBytes>(compute);
      if constexpr (kBytes == 4) {  // No target before AVX-512 packs 64-bit lanes.
        return hn::ConcatEven(d, hn::BitCast(d, second), hn::BitCast(d, first));
      } else {
        return hn::OrderedDemote2To(d, first, second);
      }
    }
  }

  static HWY_INLINE hn::Vec<Bytes> Step(const auto& compute) {
    if constexpr (kGivesBool) {
      return hn::And(hn::BitCast(Bytes(), Masks<1>(compute)), hn::Set(Bytes(), 1));
    } else if constexpr (IsHalf(kDTypeOf<T>)) {
      const auto first = compute();
      return RoundToHalves<T>(first, compute());
    } else {
      return hn::BitCast(Bytes(), compute());
    }
  }
};

template <Function kFunction, typename T, bool kCostly>
constexpr VectorLoop EntryFor() {
  constexpr FunctionInfo kInfo = kInfoOf<kFunction>;
  if constexpr (kInfo.Is(FunctionInfo::kCostly) != kCostly || !kInfo.template Takes<T>() ||
                (IsHalf(kDTypeOf<T>) && !kInfo.Is(FunctionInfo::kCommonest))) {
    return {};
  } else if constexpr (kInfo.Is(FunctionInfo::kSignless) && IsSignedInteger(kDTypeOf<T>)) {
    return Loop<kFunction, std::make_unsigned_t<T>>::Entry();
  } else {
    return Loop<kFunction, T>::Entry();
  }
}

template <Function kFunction, bool kCostly, typename... Types>
// NOLINTNEXTLINE(*-cast*): there is no cast.
inline constexpr std::array kLoopsOf{EntryFor<kFunction, Types, kCostly>()...};

// The loops of the costly functions or of the others, by function and dtype.
#define TENON_INTERNAL_X(Formula, ...) \
  kLoopsOf<Function::k##Formula, kCostly, bool, TENON_INTEGER_TYPES, TENON_FLOATING_TYPES>,
template <bool kCostly>
inline constexpr std::array kVectorLoops{TENON_INTERNAL_FUNCTIONS(TENON_INTERNAL_X)};
#undef TENON_INTERNAL_X

}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
