// Converting and transposing blocks.
#include "tenon/kernels/cpu/internal/convert_simd.h"

#include "tenon/core/convert.h"
#include "tenon/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/convert_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;

template <typename T>
HWY_INLINE hn::Vec<Floats> LoadFloats(const T* from) {
  if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(Floats(), LoadWide(from));
  } else {
    return LoadWide(from);
  }
}

template <typename T>
HWY_INLINE void StoreFloats(hn::Vec<Floats> values, T* to) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto truths =
        hn::IfThenZeroElse(hn::Eq(values, hn::Zero(Floats())), hn::Set(Floats(), 1));
    StoreFloats(truths, reinterpret_cast<uint8_t*>(to));
  } else if constexpr (std::is_integral_v<T>) {  // Both steps saturate.
    StoreWide(hn::ConvertTo(WideTag<T>(), hn::IfThenZeroElse(hn::IsNaN(values), values)), to);
  } else {
    StoreWide(values, to);
  }
}

// Through float32, which holds every From.
template <typename From, typename To>
void ConvertRun(const void* from, int64_t from_step, void* to, int64_t to_step, int64_t count) {
  constexpr int64_t kLanes = kComputeLanes<float>;
  const auto* in = static_cast<const From*>(from);
  auto* out = static_cast<To*>(to);
  int64_t i = 0;
  for (; from_step == 1 && to_step == 1 && i + 2 * kLanes <= count; i += 2 * kLanes) {
    const auto first = LoadFloats(in + i);
    const auto second = LoadFloats(in + i + kLanes);
    if constexpr (IsHalf(kDTypeOf<To>)) {
      hn::StoreU(RoundToHalves<To>(first, second), Bytes(), reinterpret_cast<uint8_t*>(out + i));
    } else {
      StoreFloats(first, out + i);
      StoreFloats(second, out + i + kLanes);
    }
  }
  for (; i < count; ++i) out[i * to_step] = Convert<To>(in[i * from_step]);
}

template <typename From, typename To>
RunConverter FindConverter() {
  constexpr auto kIsNarrowFloat = [](DType t) { return IsFloating(t) && SizeOf(t) <= 4; };
  constexpr DType kFrom = kDTypeOf<From>;
  constexpr DType kTo = kDTypeOf<To>;
  if constexpr (kFrom != kTo &&
                ((kIsNarrowFloat(kFrom) && SizeOf(kTo) <= 4 && kTo != DType::kUInt32) ||
                 (IsInteger(kFrom) && SizeOf(kFrom) <= 2 && kIsNarrowFloat(kTo)))) {
    return ConvertRun<From, To>;
  } else {
    return FindRunConverter(kFrom, kTo);
  }
}

// Interleaving the two halves of n 16-byte vectors, log n times over, transposes them. A wider `d`
// does two such squares side by side.
template <class D, typename T>
HWY_INLINE void TransposeSquares(D d, const T* from, int64_t from_step, T* to, int64_t to_step) {
  const hn::Full128<T> square;
  constexpr int64_t kSide = hn::MaxLanes(square);
  std::array<hn::Vec<D>, kSide> lines;
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    const auto line = hn::LoadU(square, from + i * from_step);
    if constexpr (hn::MaxLanes(D()) == kSide) {
      lines[i] = line;
    } else {
      lines[i] = hn::Combine(d, hn::LoadU(square, from + (i + kSide) * from_step), line);
    }
  }
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    const auto before = lines;
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSide / 2; ++i) {
      lines[2 * i] = hn::InterleaveLower(d, before[i], before[i + kSide / 2]);
      lines[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + kSide / 2]);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], d, to + i * to_step);
}

// Transposes one line of squares, along the rows of `to` or along the columns of `from`. The last
// one overlaps the one before.
template <bool kAlongRows, class D, typename T>
HWY_INLINE void TransposeLine(D d, const T* from, int64_t column_step, T* to, int64_t row_step,
                              int64_t length) {
  constexpr int64_t kRows = 16 / sizeof(T);
  constexpr int64_t kStep = kAlongRows ? hn::MaxLanes(D()) : kRows;
  constexpr int64_t kOpen = kAlongRows ? kRows : hn::MaxLanes(D());
  for (int64_t next = 0; next < length; next += kStep) {
    const int64_t i = std::min(next, length - kStep);
    if (next * sizeof(T) % kLineBytes == 0) {
#pragma GCC unroll 8
      for (int64_t k = 0; k < kOpen; ++k) {
        FetchAhead(kAlongRows ? to + k * row_step + i : from + k * column_step + i, 8 * kLineBytes);
      }
    }
    TransposeSquares(d, from + i * (kAlongRows ? column_step : 1), column_step,
                     to + i * (kAlongRows ? 1 : row_step), row_step);
  }
}

template <typename T, size_t kBytes = 32>
bool Transpose(const void* from, int64_t column_step, void* to, int64_t row_step, int64_t rows,
               int64_t columns) {
  const hn::CappedTag<T, kBytes / sizeof(T)> d;
  constexpr int64_t kRows = 16 / sizeof(T);
  constexpr int64_t kColumns = hn::MaxLanes(d);
  if (rows < kRows || columns < kRows) return false;
  if (columns < kColumns) return Transpose<T, 16>(from, column_step, to, row_step, rows, columns);
  const auto* source = static_cast<const T*>(from);
  auto* target = static_cast<T*>(to);
  // The inner loop follows the lines that lie further apart, so that few are open at once.
  if (std::abs(row_step) > std::abs(column_step)) {
    for (int64_t next = 0; next < rows; next += kRows) {
      const int64_t row = std::min(next, rows - kRows);
      TransposeLine<true>(d, source + row, column_step, target + row * row_step, row_step, columns);
    }
  } else {
    for (int64_t next = 0; next < columns; next += kColumns) {
      const int64_t column = std::min(next, columns - kColumns);
      TransposeLine<false>(d, source + column * column_step, column_step, target + column, row_step,
                           rows);
    }
  }
  return true;
}

BlockCopier MakeCopier(DType from, DType to) {
  constexpr std::array<Transposer, 4> kBySize{Transpose<uint8_t>, Transpose<uint16_t>,
                                              Transpose<uint32_t>, Transpose<uint64_t>};
  const RunConverter convert = VisitDType(from, [to]<typename From>() {
    return VisitDType(to, []<typename To>() { return FindConverter<From, To>(); });
  });
  // Bools are not moved as they are, since a copy makes them 0 or 1.
  const bool moves_bits = from == to && from != DType::kBool;
  return {convert, from, to,
          moves_bits ? kBySize[std::countr_zero(static_cast<unsigned>(SizeOf(from)))] : nullptr};
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(MakeCopier);

BlockCopier MakeBlockCopier(DType from, DType to) { return TENON_CHOSEN(MakeCopier)(from, to); }

}  // namespace tenon::internal
#endif
