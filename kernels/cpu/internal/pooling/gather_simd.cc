#include "tenon/kernels/cpu/internal/pooling/gather_simd.h"

#include <algorithm>
#include <array>

#include "tenon/kernels/cpu/internal/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/pooling/gather_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): `k` is declared.
#define TENON_FOR_EACH_VECTOR(k) _Pragma("GCC unroll 4") for (int k = 0; k < kVectors; ++k)

template <typename T>
struct Gathering {
  using D = WideTag<T>;
  using Lane = hn::TFromD<D>;
  using Numbers = hn::RebindToUnsigned<D>;
  using NumberBytes = hn::Rebind<uint8_t, D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  template <int kVectors>
  using Count = std::integral_constant<int, kVectors>;

  // Calls `visit(vectors, channel)` over a pixel. The last group may overlap the one before.
  static HWY_INLINE void ForEachGroup(int64_t channels, const auto& visit) {
    for (int64_t channel = 0; channel < channels;) {
      const int64_t vectors =
          std::min({Blocks(channels - channel, kLanes), channels / kLanes, int64_t{4}});
      const int64_t first = std::min(channel, channels - vectors * kLanes);
      if (vectors == 4) visit(Count<4>(), first);
      if (vectors == 3) visit(Count<3>(), first);
      if (vectors == 2) visit(Count<2>(), first);
      if (vectors == 1) visit(Count<1>(), first);
      channel += vectors * kLanes;
    }
  }

  // See functors::Displaces. Without kHeedsNan it is quicker, and returns false where a value may
  // be NaN: a sum is the cheapest way to notice one.
  template <int kVectors, bool kHeedsNan>
  static HWY_INLINE bool Compete(const T* x, absl::Span<const WinnerRun::Tap> taps, uint8_t* out) {
    std::array<hn::Vec<D>, kVectors> best;
    std::array<hn::Vec<D>, kVectors> totals;
    std::array<hn::Vec<Numbers>, kVectors> winners;
    TENON_FOR_EACH_VECTOR(k) {
      totals[k] = best[k] = LoadWide(x + taps[0].offset + k * kLanes);
      winners[k] = hn::Set(Numbers(), taps[0].number);
    }
    for (const WinnerRun::Tap* tap = taps.begin() + 1; tap != taps.end(); ++tap) {
      const auto number = hn::Set(Numbers(), tap->number);
      TENON_FOR_EACH_VECTOR(k) {
        const auto value = LoadWide(x + tap->offset + k * kLanes);
        auto displaces = hn::Gt(value, best[k]);
        if constexpr (kHeedsNan) displaces = hn::Or(displaces, hn::IsNaN(value));
        best[k] = kHeedsNan ? hn::IfThenElse(displaces, value, best[k]) : hn::Max(best[k], value);
        totals[k] = hn::Add(totals[k], value);
        // Numbers only grow, so a maximum picks as a blend would, and runs on more ports.
        const auto offered = hn::IfThenElseZero(hn::RebindMask(Numbers(), displaces), number);
        const hn::Repartition<int16_t, D> narrow;
        winners[k] = hn::BitCast(
            Numbers(), hn::Max(hn::BitCast(narrow, winners[k]), hn::BitCast(narrow, offered)));
      }
    }
    TENON_FOR_EACH_VECTOR(k) {
      hn::StoreU(hn::TruncateTo(NumberBytes(), winners[k]), NumberBytes(), out + k * kLanes);
      if (k > 0) totals[0] = hn::Add(totals[0], totals[k]);
    }
    return hn::AllFalse(D(), hn::IsNaN(totals[0]));
  }

  static HWY_NOINLINE void CompeteHeedingNan(const T* x, absl::Span<const WinnerRun::Tap> taps,
                                             int vectors, uint8_t* out) {
    for (int k = 0; k < vectors; ++k) Compete<1, true>(x + k * kLanes, taps, out + k * kLanes);
  }

  static void FindWinners(const WinnerRun& shared) {
    const WinnerRun run = shared;  // A copy, which stores cannot alias.
    for (int64_t window = 0; window < run.windows; ++window) {
      ForEachGroup(run.channels, [&](auto vectors, int64_t channel) HWY_ATTR {
        const T* x = static_cast<const T*>(run.x) + window * run.window_step + channel;
        uint8_t* out = run.winners + window * run.channels + channel;
        if (!Compete<vectors, false>(x, run.taps, out))
          CompeteHeedingNan(x, run.taps, vectors, out);
      });
    }
  }

  static void Divide(const void* grad, int64_t count, double divisor, void* shares) {
    const auto by = hn::Set(D(), static_cast<Lane>(divisor));
    for (int64_t next = 0; next < count; next += kLanes) {
      const int64_t i = std::min(next, count - kLanes);
      hn::StoreU(hn::Div(LoadWide(static_cast<const T*>(grad) + i), by), D(),
                 static_cast<Lane*>(shares) + i);
    }
  }

  template <bool kToWinners>
  static HWY_INLINE hn::Vec<D> Term(const GatherRow::Source& source, int64_t at,
                                    hn::Vec<Numbers> number) {
    if constexpr (kToWinners) {
      const auto winners = hn::PromoteTo(Numbers(), hn::LoadU(NumberBytes(), source.winners + at));
      const auto has_won = hn::Eq(winners, number);
      return hn::IfThenElseZero(hn::RebindMask(D(), has_won),
                                LoadWide(static_cast<const T*>(source.values) + at));
    } else {
      return hn::LoadU(D(), static_cast<const Lane*>(source.values) + at);
    }
  }

  template <bool kToWinners>
  static void Gather(const GatherRow& shared) {
    const GatherRow row = shared;
    for (int64_t column = 0; column < row.columns; ++column) {
      const Cover* const first = row.covers + row.starts[column];
      const Cover* const last = row.covers + row.starts[column + 1];
      T* const out = static_cast<T*>(row.out) + column * row.channels;
      ForEachGroup(row.channels, [&](auto vectors, int64_t channel) HWY_ATTR {
        constexpr int kVectors = vectors;
        std::array<hn::Vec<D>, kVectors> sums;
        TENON_FOR_EACH_VECTOR(k) sums[k] = hn::Zero(D());
        for (const GatherRow::Source& source : row.sources) {
          const auto first_tap = hn::Set(Numbers(), source.first_tap);
          for (const Cover* cover = first; cover != last; ++cover) {
            const int64_t at = cover->window * row.channels + channel;
            const auto number = hn::Add(first_tap, hn::Set(Numbers(), cover->tap));
            TENON_FOR_EACH_VECTOR(k)
            sums[k] = hn::Add(sums[k], Term<kToWinners>(source, at + k * kLanes, number));
          }
        }
        if constexpr (std::is_same_v<T, Lane>) {
          if (row.streams) {
            TENON_FOR_EACH_VECTOR(k) hn::Stream(sums[k], D(), out + channel + k * kLanes);
            return;
          }
        }
        TENON_FOR_EACH_VECTOR(k) StoreWide(sums[k], out + channel + k * kLanes);
      });
    }
  }
};

#undef TENON_FOR_EACH_VECTOR

GatherLoops GatherLoopsOf(DType dtype) {
  return VisitDType(dtype, []<typename T>() -> GatherLoops {
    using Loops = Gathering<std::conditional_t<IsFloating(kDTypeOf<T>), T, float>>;
    return {Loops::kLanes, Loops::FindWinners, Loops::Divide, Loops::template Gather<true>,
            Loops::template Gather<false>};
  });
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(GatherLoopsOf);

GatherLoops FindGatherLoops(DType dtype, VectorWidth width) {
  return TENON_CHOSEN(GatherLoopsOf, width)(dtype);
}

}  // namespace tenon::internal
#endif
