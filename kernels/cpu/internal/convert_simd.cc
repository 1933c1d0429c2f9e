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

template <typename From, typename To>
void ConvertRun(const void* from, int64_t from_step, void* to, int64_t to_step, int64_t count) {
  constexpr int64_t kLanes = kComputeLanes<float>;
  const auto* in = static_cast<const From*>(from);
  auto* out = static_cast<To*>(to);
  int64_t i = 0;
  for (; from_step == 1 && to_step == 1 && i + 2 * kLanes <= count; i += 2 * kLanes) {
    const auto first = LoadComputed(in + i);
    const auto second = LoadComputed(in + i + kLanes);
    if constexpr (std::is_same_v<To, float>) {
      hn::StoreU(first, ComputeTag<float>(), out + i);
      hn::StoreU(second, ComputeTag<float>(), out + i + kLanes);
    } else {
      hn::StoreU(RoundToHalves<To>(first, second), Bytes(), reinterpret_cast<uint8_t*>(out + i));
    }
  }
  for (; i < count; ++i) out[i * to_step] = Convert<To>(in[i * from_step]);
}

// Interleaving the two halves of n vectors, log n times over, transposes them.
template <typename T>
HWY_INLINE void TransposeSquare(const T* from, int64_t from_step, T* to, int64_t to_step) {
  const hn::Full128<T> d;
  constexpr int64_t kSide = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, kSide> lines;
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) lines[i] = hn::LoadU(d, from + i * from_step);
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

template <typename T>
bool TransposeAs(const void* from, int64_t column_step, void* to, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = 16 / sizeof(T);
  if (rows < kSide || columns < kSide) return false;
  // The last square each way overlaps the one before.
  for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
    const int64_t column = std::min(next_column, columns - kSide);
    for (int64_t next_row = 0; next_row < rows; next_row += kSide) {
      const int64_t row = std::min(next_row, rows - kSide);
      TransposeSquare(static_cast<const T*>(from) + column * column_step + row, column_step,
                      static_cast<T*>(to) + row * columns + column, columns);
    }
  }
  return true;
}

bool TransposeBlock(int element_size, const void* from, int64_t column_step, void* to, int64_t rows,
                    int64_t columns) {
  constexpr std::array kBySize{TransposeAs<uint8_t>, TransposeAs<uint16_t>, TransposeAs<uint32_t>,
                               TransposeAs<uint64_t>};
  return kBySize[std::countr_zero(static_cast<unsigned>(element_size))](from, column_step, to, rows,
                                                                        columns);
}

RunConverter FindHalfConverter(DType half, bool widens) {
  if (half == DType::kFloat16)
    return widens ? ConvertRun<Float16, float> : ConvertRun<float, Float16>;
  return widens ? ConvertRun<BFloat16, float> : ConvertRun<float, BFloat16>;
}

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(FindHalfConverter);
HWY_EXPORT(TransposeBlock);

bool Transpose(int element_size, const void* from, int64_t column_step, void* to, int64_t rows,
               int64_t columns) {
  return TENON_CHOSEN(TransposeBlock)(element_size, from, column_step, to, rows, columns);
}

BlockCopier MakeBlockCopier(DType from, DType to) {
  const bool widens = IsHalf(from) && to == DType::kFloat32;
  const bool narrows = from == DType::kFloat32 && IsHalf(to);
  return {widens || narrows ? TENON_CHOSEN(FindHalfConverter)(widens ? from : to, widens)
                            : FindRunConverter(from, to),
          from, to};
}

}  // namespace tenon::internal
#endif
