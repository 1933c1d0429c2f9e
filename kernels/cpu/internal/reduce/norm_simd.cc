// Each pass goes over several rows before the next begins, so that a short row's chain of steps
// overlaps its neighbours'.
#include "tenon/kernels/cpu/internal/reduce/norm_simd.h"

#include "tenon/kernels/cpu/internal/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/reduce/norm_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/reduce/fold-inl.h"
#include "tenon/kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

template <typename C>
class Norms {
 public:
  static constexpr NormLoops<C> Entry() { return {Softmax, Normalize, Scale}; }

 private:
  using D = hn::ScalableTag<C>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kMostRows = 16;

  static int64_t RowsAtOnce(int64_t length) {
    return std::clamp<int64_t>(2048 / length, 1, kMostRows);
  }

  // Fills `out` with `vector(load)`, where `load(row)` reads the same lanes of any row. A ragged
  // end overlaps the rest, so it is computed first and stored last.
  template <class Vector>
  static HWY_INLINE void Fill(C* out, int64_t length, const Vector& vector) {
    if (length < kLanes) {
      const auto load = [length](const C* row) HWY_ATTR { return hn::LoadN(D(), row, length); };
      return hn::StoreN(vector(load), D(), out, length);
    }
    const auto at = [](int64_t i) HWY_ATTR {
      return [i](const C* row) HWY_ATTR { return hn::LoadU(D(), row + i); };
    };
    const V last = vector(at(length - kLanes));
    for (int64_t i = 0; i + kLanes < length; i += kLanes) hn::StoreU(vector(at(i)), D(), out + i);
    hn::StoreU(last, D(), out + length - kLanes);
  }

  static HWY_INLINE V PowerOf(V x, V largest) {
    return math::HWY_NAMESPACE::Exp(hn::Sub(x, largest));
  }

  static HWY_NOINLINE void LogSoftmax(const C* x, C* out, int64_t length, C greatest) {
    const V largest = hn::Set(D(), greatest);
    const auto is_largest = [largest](V v)
                                HWY_ATTR { return hn::Eq(hn::Sub(v, largest), hn::Zero(D())); };
    const C others = SumOfChunks(x, length, [=](V v) HWY_ATTR {
      return hn::IfThenZeroElse(is_largest(v), PowerOf(v, largest));
    });
    const C ties = SumOfChunks(x, length, [=](V v) HWY_ATTR {
      return hn::IfThenElseZero(is_largest(v), hn::Set(D(), 1));
    });
    const V log = math::HWY_NAMESPACE::Log1p(hn::Set(D(), others + (ties - 1)));
    Fill(out, length, [&](auto load) HWY_ATTR { return hn::Sub(hn::Sub(load(x), largest), log); });
  }

  // A NaN that the search for the largest misses still spoils the sum, and so the whole row.
  static void Softmax(const cpu::RowBlock<C>& block, SoftmaxKind kind) {
    constexpr C kLowest = IdentityOf<C>(Reducer::kMax);
    const int64_t length = block.length;
    std::array<C, kMostRows> numbers;
    for (int64_t first = 0; first < block.rows; first += RowsAtOnce(length)) {
      const int64_t rows = std::min(RowsAtOnce(length), block.rows - first);
      uint32_t hidden = 0;
      for (int64_t r = 0; r < rows; ++r) {
        const C* x = block.row(first + r);
        numbers[r] = ExtremeOfRow<Reducer::kMax, /*kCareful=*/false>(x, length);
        if (numbers[r] == kLowest && kind == SoftmaxKind::kOrZeros &&
            ExtremeOneByOne(Reducer::kMax, x, length) == kLowest) {
          hidden |= 1U << r;
        }
      }
      for (int64_t r = 0; r < rows; ++r) {
        const C* x = block.row(first + r);
        if (kind == SoftmaxKind::kLog) {
          LogSoftmax(x, block.out_row(first + r), length, numbers[r]);
          continue;
        }
        const V largest = hn::Set(D(), numbers[r]);
        Fill(block.out_row(first + r), length,
             [&](auto load) HWY_ATTR { return PowerOf(load(x), largest); });
      }
      if (kind == SoftmaxKind::kLog) continue;
      for (int64_t r = 0; r < rows; ++r)
        numbers[r] = 1 / SumOfRow(block.out_row(first + r), length);
      for (int64_t r = 0; r < rows; ++r) {
        C* out = block.out_row(first + r);
        const V factor = hn::Set(D(), numbers[r]);
        Fill(out, length, [&](auto load) HWY_ATTR { return hn::Mul(load(out), factor); });
        if ((hidden >> r & 1) != 0) std::fill_n(out, length, 0);
      }
    }
  }

  // Without centring, the shift and the mean are zeros, which change nothing.
  static void Normalize(const cpu::RowBlock<C>& block, const NormParameters<C>& parameters) {
    const int64_t length = block.length;
    const auto count = static_cast<C>(length);
    std::array<C, kMostRows> shifts{};
    std::array<C, kMostRows> means{};
    std::array<C, kMostRows> scales;
    const auto centered = [&](int64_t r) HWY_ATTR {
      return [shift = hn::Set(D(), shifts[r]), mean = hn::Set(D(), means[r])](V v)
                 HWY_ATTR { return hn::Sub(hn::Sub(v, shift), mean); };
    };
    for (int64_t first = 0; first < block.rows; first += RowsAtOnce(length)) {
      const int64_t rows = std::min(RowsAtOnce(length), block.rows - first);
      for (int64_t r = 0; parameters.centers && r < rows; ++r) {
        const V shift = hn::Set(D(), shifts[r] = *block.row(first + r));
        const auto shifted = [shift](V v) HWY_ATTR { return hn::Sub(v, shift); };
        means[r] = SumOfRow(block.row(first + r), length, shifted) / count;
      }
      for (int64_t r = 0; r < rows; ++r) {
        const auto squared = [center = centered(r)](V v)
                                 HWY_ATTR { return hn::Mul(center(v), center(v)); };
        const C variance = SumOfRow(block.row(first + r), length, squared) / count;
        scales[r] = 1 / std::sqrt(variance + parameters.epsilon);
      }
      for (int64_t r = 0; r < rows; ++r) {
        const C* x = block.row(first + r);
        const C* weight = parameters.weight;
        const C* bias = parameters.bias;
        const auto center = centered(r);
        const V scale = hn::Set(D(), scales[r]);
        Fill(block.out_row(first + r), length, [&](auto load) HWY_ATTR {
          V y = hn::Mul(center(load(x)), scale);
          if (weight != nullptr) y = hn::Mul(y, load(weight));
          return bias != nullptr ? hn::Add(y, load(bias)) : y;
        });
      }
    }
  }

  static void Scale(C* x, int64_t length, C factor, const C* addend) {
    Fill(x, length, [&](auto load) HWY_ATTR {
      const V scaled = hn::Mul(load(x), hn::Set(D(), factor));
      return addend != nullptr ? hn::Add(scaled, load(addend)) : scaled;
    });
  }
};

NormLoops<float> FindFloatNorms() { return Norms<float>::Entry(); }
NormLoops<double> FindDoubleNorms() { return Norms<double>::Entry(); }

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindFloatNorms);
HWY_EXPORT(FindDoubleNorms);

template <>
NormLoops<float> FindNormLoops() {
  return TENON_CHOSEN(FindFloatNorms)();
}

template <>
NormLoops<double> FindNormLoops() {
  return TENON_CHOSEN(FindDoubleNorms)();
}

}  // namespace tenon::internal
#endif
