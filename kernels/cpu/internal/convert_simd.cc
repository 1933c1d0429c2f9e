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

BlockCopier MakeBlockCopier(DType from, DType to) {
  const bool widens = IsHalf(from) && to == DType::kFloat32;
  const bool narrows = from == DType::kFloat32 && IsHalf(to);
  return {widens || narrows ? TENON_CHOSEN(FindHalfConverter)(widens ? from : to, widens)
                            : FindRunConverter(from, to),
          from, to};
}

}  // namespace tenon::internal
#endif
