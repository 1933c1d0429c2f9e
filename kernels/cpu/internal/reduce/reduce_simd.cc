#include "tenon/kernels/cpu/internal/reduce/reduce_simd.h"

#include "tenon/kernels/cpu/internal/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/reduce/reduce_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/reduce/fold-inl.h"
#include "tenon/kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

template <typename T>
int64_t FindExtreme(const void* from, int64_t length, const void* extreme) {
  const ComputeTag<T> d;
  const auto* x = static_cast<const T*>(from);
  const auto wanted = hn::Set(d, *static_cast<const ComputeType<T>*>(extreme));
  for (int64_t i = 0;; i += kComputeLanes<T>) {
    const auto values =
        i + kComputeLanes<T> <= length ? LoadComputed(x + i) : LoadFirst(x + i, length - i);
    const intptr_t lane = hn::FindFirstTrue(d, hn::Or(hn::Eq(values, wanted), IsNaNLane(values)));
    // Only a caller that writes to x meanwhile can make it miss.
    if (lane >= 0 || i + kComputeLanes<T> >= length)
      return std::clamp<int64_t>(i + lane, 0, length - 1);
  }
}

template <Reducer kReducer, typename T>
class Loops {
 public:
  static constexpr ReduceLoops Entry() { return {Rows, Columns, FindExtreme<T>}; }

 private:
  using C = ComputeType<T>;
  using D = ComputeTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = kComputeLanes<T>;

  static void Rows(const void* from, int64_t row_step, int64_t rows, int64_t length, void* out) {
    for (int64_t row = 0; row < rows; ++row) {
      const T* x = static_cast<const T*>(from) + row * row_step;
      if constexpr (kReducer == Reducer::kSum) {
        static_cast<C*>(out)[row] = SumOfRow(x, length);
      } else {
        static_cast<C*>(out)[row] = ExtremeOfRow<kReducer, /*kCareful=*/true>(x, length);
      }
    }
  }

  static HWY_INLINE V Joined(V a, V b) {
    if constexpr (kReducer == Reducer::kSum) return hn::Add(a, b);
    return kReducer == Reducer::kMax ? math::HWY_NAMESPACE::Maximum(a, b)
                                     : math::HWY_NAMESPACE::Minimum(a, b);
  }

  static void Columns(const void* from, const int64_t* offsets, int64_t count, int64_t width,
                      void* to) {
    const auto* x = static_cast<const T*>(from);
    auto* out = static_cast<C*>(to);
    const V identity = hn::Set(D(), IdentityOf<C>(kReducer));
    int64_t column = 0;
    for (; column + 4 * kLanes <= width; column += 4 * kLanes) {
      std::array<V, 4> results{identity, identity, identity, identity};
      for (int64_t i = 0; i < count; ++i) {
        const T* row = x + offsets[i] + column;
#pragma GCC unroll 4
        for (int k = 0; k < 4; ++k) results[k] = Joined(results[k], LoadComputed(row + k * kLanes));
      }
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) hn::StoreU(results[k], D(), out + column + k * kLanes);
    }
    for (; column < width; column += kLanes) {
      const int64_t lanes = std::min(kLanes, width - column);
      V result = identity;
      for (int64_t i = 0; i < count; ++i) {
        result = Joined(result, LoadFirst(x + offsets[i] + column, lanes));
      }
      hn::StoreN(result, D(), out + column, lanes);
    }
  }
};

ReduceLoops FindReduce(Reducer reducer, DType dtype) {
  return VisitDType(dtype, [reducer]<typename Stored>() {
    using T = std::conditional_t<IsFloating(kDTypeOf<Stored>), Stored, WideType<Stored>>;
    if (reducer == Reducer::kSum) return Loops<Reducer::kSum, T>::Entry();
    return reducer == Reducer::kMax ? Loops<Reducer::kMax, T>::Entry()
                                    : Loops<Reducer::kMin, T>::Entry();
  });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindReduce);

ReduceLoops FindReduceLoops(Reducer reducer, DType dtype) {
  return TENON_CHOSEN(FindReduce)(reducer, dtype);
}

}  // namespace tenon::internal
#endif
