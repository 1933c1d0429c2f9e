#include "tenon/kernels/cpu/internal/matmul/microkernel_simd.h"

#include "tenon/kernels/cpu/internal/simd/targets.h"
#include "tenon/kernels/functors/summation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/matmul/microkernel_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/matmul/one_row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

template <typename C>
class Tiles {
 public:
  static constexpr Microkernels<C> Entry() {
    Microkernels<C> entry{kPanelColumns, kLanes,          Multiply, MultiplyDepthwise,
                          PackRows,      RowTimesRows<C>, nullptr,  2 * hn::MaxLanes(ColumnTag())};
    if constexpr (std::is_same_v<C, float>) entry.row_times_columns = RowTimesColumns;
    return entry;
  }

 private:
  using D = hn::ScalableTag<C>;
  using V = hn::Vec<D>;
  using Step = TileStep<C>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int kRegisters = HWY_ARCH_ARM_A64 || HWY_MAX_BYTES == 64 ? 32 : 16;
  // A tile's sums take three quarters of the registers. Its rows' pointers stay in registers too.
  static constexpr int kMostVectors = kRegisters / 8;
  static constexpr int kMostRows = HWY_NATIVE_FMA ? 6 : 1;
  static constexpr int64_t kPanelColumns = kMostVectors * kLanes;

  // One panel's part of a block.
  struct Strip {
    const ProductBlock<C>& block;
    int64_t column;
    int64_t columns;
    // What to fetch ahead, and by how many bytes to move on after each four terms.
    const std::byte* ahead;
    int64_t ahead_step;
  };

  static HWY_INLINE V Applied(Step::Kind kind, V x, V operand) {
    switch (kind) {
      case Step::kAdd:
        return hn::Add(x, operand);
      case Step::kSubtract:
        return hn::Sub(x, operand);
      case Step::kMultiply:
        return hn::Mul(x, operand);
      case Step::kAtLeast:  // Adding +0 turns -0 into +0, and adding -0 changes nothing.
        return hn::Add(VectorDomain::Larger(operand, x),
                       hn::IfThenZeroElse(hn::Eq(operand, hn::Zero(D())), hn::Set(D(), -C{0})));
      case Step::kAtMost:
        break;
    }
    return VectorDomain::Smaller(operand, x);
  }

  static HWY_INLINE const C* OperandOf(const Step& step, const Strip& strip, int64_t row) {
    return step.data + (strip.block.row + row) * step.row_step +
           (step.per_column ? strip.block.column + strip.column : 0);
  }

  // NOLINTBEGIN(modernize-avoid-c-arrays): a template argument loses a vector's attributes.
  template <Step::Kind kKind, int kRows, int kVectors>
  static HWY_INLINE void ApplyToTile(const Step& step, const C* operand,
                                     V (&sums)[kRows][kVectors]) {
    const int64_t row_step = step.row_step;
    if (kKind >= Step::kAtLeast || !step.per_column) {
      const V first = hn::Set(D(), *operand);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const V value = kKind >= Step::kAtLeast ? first : hn::Set(D(), operand[r * row_step]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v] = Applied(kKind, sums[r][v], value);
      }
      return;
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r, operand += row_step) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Applied(kKind, sums[r][v], hn::LoadU(D(), operand + v * kLanes));
      }
    }
  }

  // For a tile whose last vector is not full. `sums` are its rows, a panel's width apart.
  static HWY_NOINLINE void FinishRagged(const Strip& strip, int64_t first, int rows,
                                        const C* sums) {
    const ProductBlock<C>& block = strip.block;
    for (int r = 0; r < rows; ++r) {
      C* out = block.out + (first + r) * block.out_step + strip.column;
      for (int64_t c = 0; c < strip.columns; c += kLanes) {
        const size_t lanes = std::min(kLanes, strip.columns - c);
        V sum = hn::LoadU(D(), sums + r * kPanelColumns + c);
        if (block.adds) sum = hn::Add(hn::LoadN(D(), out + c, lanes), sum);
        for (const Step& step : block.steps) {
          const C* operand = OperandOf(step, strip, first + r);
          sum = Applied(
              step.kind, sum,
              step.per_column ? hn::LoadN(D(), operand + c, lanes) : hn::Set(D(), *operand));
        }
        hn::StoreN(sum, D(), out + c, lanes);
      }
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Finish(const Strip& strip, int64_t first, V (&sums)[kRows][kVectors]) {
    const ProductBlock<C>& block = strip.block;
    const auto store = [&](C* to, int64_t step) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r, to += step) {
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[r][v], D(), to + v * kLanes);
      }
    };
    if (strip.columns != kVectors * kLanes) [[unlikely]] {
      std::array<C, kRows * kPanelColumns> held;
      store(held.data(), kPanelColumns);
      return FinishRagged(strip, first, kRows, held.data());
    }
    C* out = block.out + first * block.out_step + strip.column;
    if (block.adds) ApplyToTile<Step::kAdd>({Step::kAdd, out, block.out_step, true}, out, sums);
    for (const Step& step : block.steps) {
      const C* operand = OperandOf(step, strip, first);
      if (step.kind == Step::kAdd) {
        ApplyToTile<Step::kAdd>(step, operand, sums);
      } else if (step.kind == Step::kAtLeast) {
        ApplyToTile<Step::kAtLeast>(step, operand, sums);
      } else if (step.kind == Step::kMultiply) {
        ApplyToTile<Step::kMultiply>(step, operand, sums);
      } else if (step.kind == Step::kSubtract) {
        ApplyToTile<Step::kSubtract>(step, operand, sums);
      } else {
        ApplyToTile<Step::kAtMost>(step, operand, sums);
      }
    }
    store(out, block.out_step);
  }

  // Left to itself, GCC moves loads across the terms until it has to spill sums.
  static HWY_INLINE void Pin([[maybe_unused]] V& sum) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
    asm volatile("" : "+v"(sum.raw) : : "memory");
#endif
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void AddTerm(const C* const (&rows)[kRows], int64_t at, const C* panel,
                                 V (&sums)[kRows][kVectors]) {
    V y[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) y[v] = hn::LoadU(D(), panel + v * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const V x = hn::Set(D(), rows[r][at]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) Pin(sums[r][v] = VectorDomain::Fma(x, y[v], sums[r][v]));
    }
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void AddDepthwiseTerm(const C* const (&rows)[kRows], int64_t at, const C* panel,
                                          V (&sums)[kRows][kVectors]) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const V y = hn::LoadU(D(), panel + v * kLanes);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r)
        sums[r][v] = VectorDomain::Fma(hn::LoadU(D(), rows[r] + at + v * kLanes), y, sums[r][v]);
    }
  }

  template <bool kDepthwise, int kRows, int kVectors>
  static HWY_NOINLINE void Tile(Strip& strip, int64_t first) {
    const ProductBlock<C>& block = strip.block;
    const C* rows[kRows];
    V sums[kRows][kVectors];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      rows[r] = block.rows[first + r] + (kDepthwise ? strip.column : 0);
      if constexpr (!kDepthwise)
        __builtin_prefetch(
            block.out + (first + r) * block.out_step + strip.column + kPanelColumns - 1, 1);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(D());
    }
    const C* panel = block.panels + strip.column * block.depth;
    for (const Segment& segment : block.segments) {
      int64_t at = segment.offset;
      if constexpr (kDepthwise) {
        AddDepthwiseTerm(rows, at, panel, sums);
        panel += kPanelColumns;
      } else {
        const std::byte* ahead = strip.ahead;
        const int64_t ahead_step = strip.ahead_step;
        const int64_t end = at + segment.length;
        for (; at + 4 <= end; at += 4, panel += 4 * kPanelColumns, ahead += ahead_step) {
          __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i) AddTerm(rows, at + i, panel + i * kPanelColumns, sums);
        }
        for (; at < end; ++at, panel += kPanelColumns) AddTerm(rows, at, panel, sums);
        strip.ahead = ahead;
      }
    }
    Finish(strip, first, sums);
  }
  // NOLINTEND(modernize-avoid-c-arrays)

  using TileFunction = void (*)(Strip&, int64_t);

  // Tiles of every height are compiled only where they matter most.
  static constexpr bool kHasEveryHeight = std::is_same_v<C, float>;

  template <bool kDepthwise>
  static HWY_INLINE TileFunction TileFor(int64_t rows, int64_t columns) {
    static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      constexpr auto kHeight = [](int rows) {
        return kHasEveryHeight || rows == kMostRows ? rows : 1;
      };
      return std::array<TileFunction, sizeof...(kIndex)>{
          Tile<kDepthwise, kHeight(kIndex / kMostVectors + 1), kIndex % kMostVectors + 1>...};
    }(std::make_integer_sequence<int, kMostRows * kMostVectors>());
    return kTiles[(rows - 1) * kMostVectors + (columns - 1) / kLanes];
  }

  // The last two tiles share what is left, as a low one cannot keep the multipliers busy.
  static HWY_INLINE int64_t NextHeight(int64_t left) {
    if (!kHasEveryHeight) return left >= kMostRows ? kMostRows : 1;
    if (left <= kMostRows) return left;
    return left < 2 * kMostRows - 2 ? (left + 1) / 2 : kMostRows;
  }

  // A panel stays in the first-level cache while every row meets it, and the next is fetched.
  static void Multiply(const ProductBlock<C>& block) {
    const int64_t panel_size = block.depth * kPanelColumns;
    const int64_t quads =
        Blocks(block.row_count, kMostRows) * std::max<int64_t>(block.depth / 4, 1);
    const int64_t ahead_step = std::min(Blocks(panel_size * sizeof(C), quads), kLineBytes);
    // A run may end in one more line than it fills.
    const int64_t run_step = block.upcoming == nullptr
                                 ? 0
                                 : std::min(Blocks(block.upcoming->bytes + kLineBytes,
                                                   std::max<int64_t>(block.depth / 4, 1)),
                                            kLineBytes);
    for (int64_t column = 0; column < block.columns; column += kPanelColumns) {
      const C* panel = block.panels + column * block.depth;
      const C* next =
          column + kPanelColumns < block.columns ? panel + panel_size : block.next_panel;
      Strip strip{block, column, std::min(kPanelColumns, block.columns - column),
                  reinterpret_cast<const std::byte*>(next != nullptr ? next : panel),
                  next != nullptr ? ahead_step : 0};
      for (int64_t row = 0, rows = 0; row < block.row_count; row += rows) {
        rows = NextHeight(block.row_count - row);
        if (UpcomingRuns* runs = block.upcoming; runs != nullptr && runs->count > 0) {
          --runs->count;
          strip.ahead = std::exchange(runs->first, runs->first + runs->step);
          strip.ahead_step = run_step;
        }
        TileFor<false>(rows, strip.columns)(strip, row);
      }
    }
  }

  // Each pixel's channels are read and written in one sweep.
  static void MultiplyDepthwise(const ProductBlock<C>& block) {
    for (int64_t row = 0, rows = 0; row < block.row_count; row += rows) {
      rows = NextHeight(block.row_count - row);
      for (int64_t column = 0; column < block.columns; column += kPanelColumns) {
        Strip strip{block, column, std::min(kPanelColumns, block.columns - column), nullptr, 0};
        TileFor<true>(rows, strip.columns)(strip, row);
      }
    }
  }

  static void PackRows(const C* y, int64_t row_step, int64_t depth, int64_t columns, C* panels) {
    constexpr int64_t kRowsAhead = 4;
    for (int64_t k = 0; k < depth; ++k, y += row_step) {
      C* to = panels + k * kPanelColumns;
      int64_t column = 0;
      for (; column + kPanelColumns <= columns;
           column += kPanelColumns, to += depth * kPanelColumns) {
#pragma GCC unroll 4
        for (int64_t c = 0; c < kPanelColumns; c += kLanes) {
          FetchAhead(y + column + c, kRowsAhead * row_step * sizeof(C));
          hn::StoreU(hn::LoadU(D(), y + column + c), D(), to + c);
        }
      }
      for (int64_t c = 0; column < columns && c < kPanelColumns; c += kLanes) {
        const int64_t lanes = std::clamp<int64_t>(columns - column - c, 0, kLanes);
        hn::StoreU(hn::LoadN(D(), y + std::min(column + c, columns), lanes), D(), to + c);
      }
    }
  }
};

Microkernels<float> FindFloatTiles() { return Tiles<float>::Entry(); }
Microkernels<double> FindDoubleTiles() { return Tiles<double>::Entry(); }

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindFloatTiles);
HWY_EXPORT(FindDoubleTiles);

template <>
Microkernels<float> FindMicrokernels() {
  return TENON_CHOSEN(FindFloatTiles)();
}

template <>
Microkernels<double> FindMicrokernels() {
  return TENON_CHOSEN(FindDoubleTiles)();
}

}  // namespace tenon::internal
#endif
