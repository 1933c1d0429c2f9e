#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/reduce/reduce_simd.h"
#include "tenon/kernels/cpu/internal/reduce/reducer.h"
#include "tenon/kernels/cpu/internal/reduce/row_blocks.h"
#include "tenon/kernels/functors/summation.h"

namespace tenon::internal {
namespace {

template <Reducer kReducer, bool kAverages = false>
struct OverAxes {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Tensor& x, IntSpan axes,
                             bool /*keepdims*/, Tensor* out) {
    const int64_t count = kAverages ? x.numel() / out->numel() : 1;
    return ReduceOnHost(ctx, {kReducer, x, axes, *out, static_cast<double>(count)});
  }

  static size_t Scratch(const CpuContext& ctx, const Tensor& x, IntSpan axes, bool /*keepdims*/,
                        Tensor* out) {
    return ReduceScratchBytes(ctx, {kReducer, x, axes, *out});
  }
};

template <Reducer kReducer>
struct Searching {
  static RowDriver Driver(const CpuContext& ctx, const Tensor& x, int64_t axis, const Tensor& out) {
    return {ctx, x, {axis}, out, ReducedAs(x.dtype()), DType::kInt64};
  }

  [[gnu::noinline]] static absl::Status Search(const CpuContext& ctx, const Tensor& x, int64_t axis,
                                               Tensor* out) {
    const DType dtype = ReducedAs(x.dtype());
    const ReduceLoops loops = FindReduceLoops(kReducer, dtype);
    return Driver(ctx, x, axis, *out).Run([&](const DenseRows& block) {
      for (int64_t i = 0; i < block.rows; ++i) {
        const void* row = static_cast<const std::byte*>(block.x) + i * block.x_step * SizeOf(dtype);
        alignas(double) std::array<std::byte, sizeof(double)> extreme;
        loops.rows(row, 0, 1, block.length, extreme.data());
        static_cast<int64_t*>(block.out)[i * block.out_step] =
            loops.find(row, block.length, extreme.data());
      }
    });
  }

  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Tensor& x, int64_t axis,
                             bool /*keepdims*/, Tensor* out) {
    return Search(ctx, x, axis, out);
  }

  static size_t Scratch(const CpuContext& ctx, const Tensor& x, int64_t axis, bool /*keepdims*/,
                        Tensor* out) {
    return ScratchFootprint(Driver(ctx, x, axis, *out).scratch_bytes());
  }
};

RowDriver CumsumDriver(const CpuContext& ctx, const Tensor& x, int64_t axis, const Tensor& out) {
  const DType dtype = IsHalf(x.dtype()) ? DType::kFloat32 : out.dtype();
  return {ctx, x, {axis}, out, dtype, dtype};
}

template <typename C>
void SumEachRowRunning(const DenseRows& block) {
  for (int64_t row = 0; row < block.rows; ++row) {
    const C* x = static_cast<const C*>(block.x) + row * block.x_step;
    C* out = static_cast<C*>(block.out) + row * block.out_step;
    RunningSum<C> sum;
    for (int64_t i = 0; i < block.length; ++i) out[i] = sum.Add(x[i]);
  }
}

template <typename T>
absl::Status CumsumKernel(const CpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  return CumsumDriver(ctx, x, axis, *out).Run(SumEachRowRunning<SumType<T>>);
}

size_t CumsumScratch(const CpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  return ScratchFootprint(CumsumDriver(ctx, x, axis, *out).scratch_bytes());
}

using Averaging = OverAxes<Reducer::kSum, /*kAverages=*/true>;

// NOLINTBEGIN(bugprone-macro-parentheses): `Family` is a type.
#define TENON_CPU_REDUCTION(op, Family, ...)                                      \
  TENON_REGISTER_KERNEL(tenon::op, kCpu, kAnyLayout, Family::Kernel, __VA_ARGS__) \
      .Scratch(Family::Scratch)                                                   \
      .Exact()
// NOLINTEND(bugprone-macro-parentheses)

TENON_CPU_REDUCTION(sum, OverAxes<Reducer::kSum>, TENON_ALL_TYPES);
TENON_CPU_REDUCTION(mean, Averaging, TENON_FLOATING_TYPES);
TENON_CPU_REDUCTION(amax, OverAxes<Reducer::kMax>, TENON_ALL_TYPES);
TENON_CPU_REDUCTION(amin, OverAxes<Reducer::kMin>, TENON_ALL_TYPES);
TENON_CPU_REDUCTION(argmax, Searching<Reducer::kMax>, TENON_ALL_TYPES);
TENON_CPU_REDUCTION(argmin, Searching<Reducer::kMin>, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(tenon::cumsum, kCpu, kAnyLayout, CumsumKernel, TENON_ALL_TYPES)
    .Scratch(CumsumScratch)
    .Exact();

}  // namespace
}  // namespace tenon::internal
