// Averages, maxima with their indices, and the gradient of an average.
#include "tenon/kernels/cpu/internal/window_simd.h"

#include <algorithm>

#include "tenon/core/convert.h"
#include "tenon/kernels/cpu/internal/targets.h"
#include "tenon/kernels/functors/pooling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/window_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// Windows reduced side by side, so that no tap waits for the one before.
constexpr int kTogether = 4;

#define TENON_FOR_EACH_TOGETHER(k) _Pragma("GCC unroll 4") for (int k = 0; (k) < kTogether; ++(k))

// Calls `visit(memory, index)` on the first tap of each row of a window, in order.
template <class Visit>
HWY_INLINE void ForEachRow(const std::array<WindowRun::Taps, 3>& taps, const Visit& visit) {
  for (int64_t d = 0; d < taps[0].count; ++d) {
    for (int64_t h = 0; h < taps[1].count; ++h) {
      visit(d * taps[0].step.memory + h * taps[1].step.memory,
            d * taps[0].step.index + h * taps[1].step.index);
    }
  }
}

// Where a window starts, from the run's first.
struct Corner {
  HWY_INLINE Corner Plus(int64_t count, const WindowRun::Windows& axis) const {
    return {unpooled + count * axis.step.memory, pooled + count * axis.pooled_step,
            index + count * axis.step.index};
  }

  int64_t unpooled = 0;
  int64_t pooled = 0;
  int64_t index = 0;
};

template <class Visit>
HWY_INLINE void ForEachCorner(const WindowRun::Windows& outer, const WindowRun::Windows& inner,
                              Corner first, const Visit& visit) {
  for (int64_t i = 0; i < outer.count; ++i) {
    for (int64_t j = 0; j < inner.count; ++j) visit(first.Plus(i, outer).Plus(j, inner));
  }
}

// A float32 sum of many terms drifts, so no lane takes more than about this many before it is moved
// into a double.
constexpr int64_t kMostTerms = 128;

template <typename T>
struct Average {
  using D = WideTag<T>;
  using Lane = hn::TFromD<D>;
  using Sums = std::array<hn::Vec<D>, kTogether>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  static HWY_INLINE Sums Zeros() {
    Sums sums;
    TENON_FOR_EACH_TOGETHER(k) sums[k] = hn::Zero(D());
    return sums;
  }

  static HWY_INLINE void AddTaps(const T* tap, int64_t count, int64_t step,
                                 const std::array<Corner, kTogether>& at, Sums& sums) {
    for (; count > 0; --count, tap += step) {
      TENON_FOR_EACH_TOGETHER(k) sums[k] = hn::Add(sums[k], LoadWide(tap + at[k].unpooled));
    }
  }

  static HWY_INLINE void Vectors(const WindowRun& run, const std::array<Corner, kTogether>& at) {
    if (run.taps[0].count * run.taps[1].count * run.taps[2].count > kMostTerms) [[unlikely]] {
      return LongVectors(WindowRun(run), at[0], at[1], at[2], at[3]);
    }
    Sums sums = Zeros();
    ForEachRow(run.taps, [&](int64_t row, int64_t /*index*/) HWY_ATTR {
      AddTaps(static_cast<const T*>(run.unpooled) + row, run.taps[2].count, run.taps[2].step.memory,
              at, sums);
    });
    const auto divisor = hn::Set(D(), static_cast<Lane>(run.divisor));
    TENON_FOR_EACH_TOGETHER(k) {
      StoreWide(hn::Div(sums[k], divisor), static_cast<T*>(run.pooled) + at[k].pooled);
    }
  }

  static HWY_NOINLINE void LongVectors(const WindowRun& run, Corner a, Corner b, Corner c,
                                       Corner d) {
    const std::array at{a, b, c, d};
    const auto [count, step] = run.taps[2];
    std::array<double, kTogether * kLanes> totals{};
    std::array<Lane, kTogether * kLanes> lanes;
    Sums sums = Zeros();
    int64_t terms = 0;
    const auto move = [&]() HWY_ATTR {
      TENON_FOR_EACH_TOGETHER(k)
      hn::StoreU(std::exchange(sums[k], hn::Zero(D())), D(), &lanes[k * kLanes]);
      for (size_t i = 0; i < lanes.size(); ++i) totals[i] += lanes[i];
      terms = 0;
    };
    ForEachRow(run.taps, [&](int64_t row, int64_t /*index*/) HWY_ATTR {
      for (int64_t w = 0; w < count; w += kMostTerms) {
        const int64_t part = std::min(kMostTerms, count - w);
        AddTaps(static_cast<const T*>(run.unpooled) + row + w * step.memory, part, step.memory, at,
                sums);
        terms += part;
        if (terms >= kMostTerms) move();
      }
    });
    move();
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = static_cast<Lane>(totals[i] / run.divisor);
    TENON_FOR_EACH_TOGETHER(k) {
      StoreWide(hn::LoadU(D(), &lanes[k * kLanes]), static_cast<T*>(run.pooled) + at[k].pooled);
    }
  }

  // Of at least a vector of dense values.
  static HWY_INLINE Lane SumOf(const T* x, int64_t count) {
    Sums sums = Zeros();
    int64_t w = 0;
    for (; w + kTogether * kLanes <= count; w += kTogether * kLanes) {
      TENON_FOR_EACH_TOGETHER(k) sums[k] = hn::Add(sums[k], LoadWide(x + w + k * kLanes));
    }
    for (; w + kLanes <= count; w += kLanes) sums[0] = hn::Add(sums[0], LoadWide(x + w));
    // The last vector overlaps lanes that are summed already.
    const auto rest =
        hn::IfThenZeroElse(hn::FirstN(D(), kLanes - (count - w)), LoadWide(x + count - kLanes));
    return hn::ReduceSum(
        D(), hn::Add(hn::Add(hn::Add(sums[1], rest), hn::Add(sums[2], sums[3])), sums[0]));
  }

  static HWY_INLINE void One(const WindowRun& run, Corner at) {
    const auto [count, step] = run.taps[2];
    double total = 0;
    ForEachRow(run.taps, [&](int64_t row, int64_t /*index*/) HWY_ATTR {
      const T* x = static_cast<const T*>(run.unpooled) + at.unpooled + row;
      int64_t w = 0;
      for (int64_t part = 0; step.memory == 1 && count - w >= kLanes; w += part) {
        part = std::min(count - w, kMostTerms * kTogether * kLanes);
        total += SumOf(x + w, part);
      }
      for (; w < count; ++w) total += static_cast<Lane>(x[w * step.memory]);
    });
    static_cast<T*>(run.pooled)[at.pooled] = Convert<T>(static_cast<Lane>(total / run.divisor));
  }
};

template <typename T>
struct Max {
  using D = WideTag<T>;
  using Lane = hn::TFromD<D>;
  using Indices = hn::RebindToSigned<D>;
  using Index = hn::TFromD<Indices>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  struct Winners {
    // See functors::Displaces.
    HWY_INLINE void Meet(hn::Vec<D> value, hn::Vec<Indices> index) {
      auto displaces = hn::Gt(value, values);
      if constexpr (std::is_floating_point_v<Lane>) displaces = hn::Or(displaces, hn::IsNaN(value));
      values = hn::IfThenElse(displaces, value, values);
      indices = hn::IfThenElse(hn::RebindMask(Indices(), displaces), index, indices);
    }

    // The same where no value is NaN. Indices only grow, so a maximum picks as a blend would, and
    // runs on more ports.
    HWY_INLINE void MeetNumber(hn::Vec<D> value, hn::Vec<Indices> index) {
      const auto displaces = hn::RebindMask(Indices(), hn::Gt(value, values));
      values = hn::Max(values, value);
      indices = sizeof(Index) == 4 ? hn::Max(indices, hn::IfThenElseZero(displaces, index))
                                   : hn::IfThenElse(displaces, index, indices);
    }

    hn::Vec<D> values;
    hn::Vec<Indices> indices;
  };

  static HWY_INLINE void StoreIndices(hn::Vec<Indices> indices, int64_t* to) {
    const hn::Repartition<int64_t, D> d;
    if constexpr (sizeof(Index) == sizeof(int64_t)) {
      hn::StoreU(indices, d, to);
    } else {
      hn::StoreU(hn::PromoteLowerTo(d, indices), d, to);
      hn::StoreU(hn::PromoteUpperTo(d, indices), d, to + kLanes / 2);
    }
  }

  static HWY_NOINLINE void VectorsWithNan(const WindowRun& run, Corner a, Corner b, Corner c,
                                          Corner d) {
    Vectors<true>(run, {a, b, c, d});
  }

  template <bool kMayHoldNan = false>
  static HWY_INLINE void Vectors(const WindowRun& run, const std::array<Corner, kTogether>& at) {
    const auto* x = static_cast<const T*>(run.unpooled);
    auto total = hn::Zero(D());  // The cheapest way to notice a NaN.
    const auto index_step = hn::Set(Indices(), static_cast<Index>(run.taps[2].step.index));
    std::array<Winners, kTogether> winners;
    TENON_FOR_EACH_TOGETHER(k) winners[k] = {LoadWide(x + at[k].unpooled), hn::Zero(Indices())};
    ForEachRow(run.taps, [&](int64_t row, int64_t row_index) HWY_ATTR {
      const T* tap = x + row;
      auto index = hn::Set(Indices(), static_cast<Index>(row_index));
      for (int64_t w = 0; w < run.taps[2].count; ++w, tap += run.taps[2].step.memory) {
        std::array<hn::Vec<D>, kTogether> values;
        TENON_FOR_EACH_TOGETHER(k) {
          values[k] = LoadWide(tap + at[k].unpooled);
          kMayHoldNan ? winners[k].Meet(values[k], index) : winners[k].MeetNumber(values[k], index);
          if (k % 2 == 1) total = hn::Add(total, hn::Add(values[k - 1], values[k]));
        }
        index = hn::Add(index, index_step);
      }
    });
    if constexpr (std::is_floating_point_v<Lane> && !kMayHoldNan) {
      if (!hn::AllFalse(D(), hn::IsNaN(total))) [[unlikely]] {
        return VectorsWithNan(WindowRun(run), at[0], at[1], at[2], at[3]);
      }
    }
    TENON_FOR_EACH_TOGETHER(k) {
      StoreWide(winners[k].values, static_cast<T*>(run.pooled) + at[k].pooled);
      if (run.indices == nullptr) continue;
      const auto first = hn::Set(Indices(), static_cast<Index>(run.first_index + at[k].index));
      StoreIndices(hn::Add(winners[k].indices, first), run.indices + at[k].pooled);
    }
  }

  // The winner's place in a dense row of at least one vector and fewer than 2^31 taps.
  static HWY_INLINE int64_t WinnerOfRow(const T* x, int64_t count) {
    const auto lanes = hn::Iota(Indices(), 0);
    Winners winners{LoadWide(x), lanes};
    for (int64_t next = kLanes; next < count; next += kLanes) {
      const int64_t w = std::min(next, count - kLanes);
      winners.Meet(LoadWide(x + w), hn::Add(lanes, hn::Set(Indices(), static_cast<Index>(w))));
    }
    const auto is_nan = hn::RebindMask(Indices(), hn::Not(hn::Eq(winners.values, winners.values)));
    if (!hn::AllFalse(Indices(), is_nan)) {
      return hn::ReduceMax(Indices(), hn::IfThenElseZero(is_nan, winners.indices));
    }
    const auto is_best =
        hn::RebindMask(Indices(), hn::Eq(winners.values, hn::MaxOfLanes(D(), winners.values)));
    return hn::ReduceMin(Indices(),
                         hn::IfThenElse(is_best, winners.indices, hn::Set(Indices(), INT32_MAX)));
  }

  static HWY_INLINE void One(const WindowRun& run, Corner at) {
    const auto [count, step] = run.taps[2];
    const bool in_vectors = step.memory == 1 && count >= kLanes && count < INT32_MAX;
    const T* x = static_cast<const T*>(run.unpooled) + at.unpooled;
    T best = *x;
    int64_t best_index = 0;
    ForEachRow(run.taps, [&](int64_t row, int64_t row_index) HWY_ATTR {
      const int64_t first = in_vectors ? WinnerOfRow(x + row, count) : 0;
      for (int64_t w = first; w < (in_vectors ? first + 1 : count); ++w) {
        const T value = x[row + w * step.memory];
        if (!functors::Displaces<Lane>(value, best)) continue;
        best = value;
        best_index = row_index + w * step.index;
      }
    });
    static_cast<T*>(run.pooled)[at.pooled] = best;
    if (run.indices != nullptr) run.indices[at.pooled] = run.first_index + at.index + best_index;
  }
};

// The vectors that go together are neighbouring windows, or channels if there are too few windows.
// Past the end, the last one is done again.
template <template <typename> class Reduce, typename T>
void AcrossChannels(const WindowRun& shared) {
  using Reducer = Reduce<T>;
  WindowRun run = shared;  // A copy, which stores cannot alias.
  auto& [outer, middle, inner] = run.windows;
  if (inner.count < kTogether && middle.count > inner.count) std::swap(inner, middle);
  if (inner.count < kTogether && outer.count > inner.count) std::swap(inner, outer);
  constexpr int64_t kLanes = Reducer::kLanes;
  const int64_t vectors = Blocks(run.channels.count, kLanes);
  const bool by_windows =
      RoundUp(inner.count, kTogether) * vectors < RoundUp(vectors, kTogether) * inner.count;
  const int64_t window_gap = by_windows ? 1 : 0;
  const int64_t channel_gap = by_windows ? 0 : kLanes;
  const int64_t last_channel = run.channels.count - kLanes;
  int64_t newest_row = 0;
  for (const WindowRun::Taps& taps : run.taps) newest_row += (taps.count - 1) * taps.step.memory;
  ForEachCorner(outer, middle, {}, [&](Corner row) HWY_ATTR {
    for (int64_t w = 0; w < run.windows[2].count; w += by_windows ? kTogether : 1) {
      for (int64_t c = 0; c < run.channels.count; c += by_windows ? kLanes : kTogether * kLanes) {
        std::array<Corner, kTogether> at;
        TENON_FOR_EACH_TOGETHER(k) {
          at[k] = row.Plus(std::min(w + k * window_gap, run.windows[2].count - 1), run.windows[2]);
          const int64_t channel = std::min(c + k * channel_gap, last_channel);
          at[k].unpooled += channel;
          at[k].pooled += channel;
        }
        if (run.in_place) {
          TENON_FOR_EACH_TOGETHER(k) {
            FetchAhead(static_cast<const T*>(run.unpooled) + newest_row + at[k].unpooled);
            FetchAhead(static_cast<const T*>(run.pooled) + at[k].pooled);
            if (run.indices != nullptr) FetchAhead(run.indices + at[k].pooled, 4096);
          }
        }
        Reducer::Vectors(run, at);
      }
    }
  });
}

template <class Reducer>
void AlongRows(const WindowRun& shared) {
  const WindowRun run = shared;
  ForEachCorner(run.channels, run.windows[0], {}, [&](Corner slice) HWY_ATTR {
    ForEachCorner(run.windows[1], run.windows[2], slice,
                  [&](Corner at) HWY_ATTR { Reducer::One(run, at); });
  });
}

template <typename T>
void Spread(const WindowRun& shared) {
  const WindowRun run = shared;
  const WideTag<T> d;
  using Lane = hn::TFromD<WideTag<T>>;
  const auto divisor = hn::Set(d, static_cast<Lane>(run.divisor));
  constexpr int64_t kLanes = hn::MaxLanes(d);
  const WindowRun::Windows vectors{run.channels.count / kLanes, {kLanes}, kLanes};
  ForEachCorner(run.windows[0], run.windows[1], {}, [&](Corner row) HWY_ATTR {
    ForEachCorner(run.windows[2], vectors, row, [&](Corner at) HWY_ATTR {
      const auto share = hn::Div(LoadWide(static_cast<const T*>(run.pooled) + at.pooled), divisor);
      ForEachRow(run.taps, [&](int64_t offset, int64_t /*index*/) HWY_ATTR {
        Lane* tap = static_cast<Lane*>(run.unpooled) + at.unpooled + offset;
        for (int64_t w = 0; w < run.taps[2].count; ++w, tap += run.taps[2].step.memory) {
          hn::StoreU(hn::Add(hn::LoadU(d, tap), share), d, tap);
        }
      });
    });
  });
}

#undef TENON_FOR_EACH_TOGETHER

template <template <typename> class Reduce, typename T>
constexpr WindowLoops kLoops{Reduce<T>::kLanes, AcrossChannels<Reduce, T>, AlongRows<Reduce<T>>};

WindowLoops FindLoops(Reduction reduction, DType dtype) {
  return VisitDType(dtype, [reduction]<typename T>() -> WindowLoops {
    if constexpr (IsFloating(kDTypeOf<T>)) {
      if (reduction == Reduction::kAverage) return kLoops<Average, T>;
      if (reduction == Reduction::kSpread) return {Average<T>::kLanes, Spread<T>, nullptr};
    }
    return kLoops<Max, std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;
  });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindLoops);

WindowLoops FindWindowLoops(Reduction reduction, DType dtype) {
  return TENON_CHOSEN(FindLoops)(reduction, dtype);
}

}  // namespace tenon::internal
#endif
