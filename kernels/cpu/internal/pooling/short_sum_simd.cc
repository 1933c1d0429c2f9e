#include "tenon/kernels/cpu/internal/pooling/short_sum_simd.h"

#include <utility>

#include "tenon/kernels/cpu/internal/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/pooling/short_sum_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// What OrderedSum's lane kLane holds once its lanes are folded down to kLeft.
template <int kTaps, int kLane = 0, int kLeft = 1, class D>
HWY_INLINE hn::Vec<D> FoldedLane(D d, const float* x, const int64_t* taps) {
  if constexpr (kLane + kLeft >= kTaps) {
    return hn::LoadU(d, x + taps[kLane]);
  } else {
    return hn::Add(FoldedLane<kTaps, kLane, 2 * kLeft>(d, x, taps),
                   FoldedLane<kTaps, kLane + kLeft, 2 * kLeft>(d, x, taps));
  }
}

// A row's last vector overlaps the one before.
template <int kTaps, class D>
HWY_INLINE void AverageRows(D d, const ShortSums sums, const float* x, float* out) {
  constexpr int64_t kLanes = hn::MaxLanes(D());
  for (int64_t row = 0; row < sums.rows.size; ++row) {
    for (int64_t next = 0; next < sums.columns.size; next += kLanes) {
      const int64_t column = std::min(next, sums.columns.size - kLanes);
      const auto sum = FoldedLane<kTaps>(d, x + column * sums.columns.strides[0], sums.taps.data());
      // A sum starts from +0, which shows only where every tap is -0.
      hn::StoreU(hn::Div(hn::Add(sum, hn::Zero(d)), hn::Set(d, sums.divisor)), d,
                 out + column * sums.columns.strides[1]);
    }
    x += sums.rows.strides[0];
    out += sums.rows.strides[1];
  }
}

template <int kTaps>
void AverageShortSums(const ShortSums& sums, const float* x, float* out) {
  const hn::CappedTag<float, 8> wide;
  const auto [size, strides] = sums.columns;
  if (strides[0] == 1 && strides[1] == 1 && std::cmp_greater_equal(size, hn::MaxLanes(wide)))
    return AverageRows<kTaps>(wide, sums, x, out);
  AverageRows<kTaps>(hn::CappedTag<float, 1>(), sums, x, out);
}

ShortSumLoop FindShortSums(int64_t taps) {
  static constexpr auto kLoops = []<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array<ShortSumLoop, kSumLanes>{AverageShortSums<kLess + 1>...};
  }(std::make_integer_sequence<int, kSumLanes>());
  return kLoops[taps - 1];
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindShortSums);

ShortSumLoop FindShortSumLoop(int64_t taps) { return TENON_CHOSEN(FindShortSums)(taps); }

}  // namespace tenon::internal
#endif
