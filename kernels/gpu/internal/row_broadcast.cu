// Arithmetic between a dense tensor and one short or wider row, as with a colour's three channels
// or a float32 bias beside halves. The general kernel would fetch such a row element by element, or
// branch on its dtype.
#include "tenon/kernels/gpu/internal/elementwise_kernel.h"
#include "tenon/kernels/gpu/internal/launch.cuh"
#include "tenon/kernels/gpu/internal/words.cuh"

namespace tenon::internal::gpu {
namespace {

constexpr int kEach = 8;

struct BroadcastParams {
  const void* x;
  const void* row;
  void* out;
  int32_t count;
  Divider<int32_t> length;
};

template <Function kFunction, typename X, typename Y>
__global__ void __launch_bounds__(kBlockSize)
    RowBroadcast(const __grid_constant__ BroadcastParams params) {
  constexpr int kLoads = kEach * sizeof(X) / kVectorBytes;
  constexpr int kStores = kEach * sizeof(Y) / kVectorBytes;
  if (ThreadInGrid() * kEach >= params.count) return;
  const auto first = static_cast<int32_t>(ThreadInGrid() * kEach);
  int32_t rows_before = first;
  auto column = static_cast<uint32_t>(params.length.Peel(rows_before));
  const X* x = static_cast<const X*>(params.x) + first;
  Y* out = static_cast<Y*>(params.out) + first;
  const Y* row = Pinned(static_cast<const Y*>(params.row));
  Words loaded[kLoads];
  TENON_GPU_UNROLLED
  for (int i = 0; i < kLoads; ++i) loaded[i] = Words::Load(x + i * kEach / kLoads, kVectorBytes);
  Words results[kStores];
  TENON_GPU_UNROLLED
  for (int i = 0; i < kEach; ++i) {
    const X value = loaded[i * kLoads / kEach].template Get<X>(i % (kEach / kLoads));
    const auto result =
        Evaluate<kFunction>(ConvertValue<float>(value), ConvertValue<float>(row[column]), 0.0F);
    results[i * kStores / kEach].Set(i % (kEach / kStores), ConvertValue<Y>(result));
    column = static_cast<int32_t>(column + 1) == params.length.divisor() ? 0 : column + 1;
  }
  TENON_GPU_UNROLLED
  for (int i = 0; i < kStores; ++i) results[i].Store(out + i * kEach / kStores, kVectorBytes);
}

using BroadcastKernel = void (*)(BroadcastParams);

template <Function kFunction>
BroadcastKernel ForDTypes(DType x, DType y) {
  if (y == DType::kFloat32) {
    if (x == DType::kFloat16) return RowBroadcast<kFunction, Float16, float>;
    if (x == DType::kBFloat16) return RowBroadcast<kFunction, BFloat16, float>;
  }
  if (x != y) return nullptr;
  if (x == DType::kFloat16) return RowBroadcast<kFunction, Float16, Float16>;
  if (x == DType::kBFloat16) return RowBroadcast<kFunction, BFloat16, BFloat16>;
  return x == DType::kFloat32 ? RowBroadcast<kFunction, float, float> : nullptr;
}

BroadcastKernel ForFunction(Function function, DType x, DType y) {
  if (function == Function::kAdd) return ForDTypes<Function::kAdd>(x, y);
  if (function == Function::kSubtract) return ForDTypes<Function::kSubtract>(x, y);
  if (function == Function::kMultiply) return ForDTypes<Function::kMultiply>(x, y);
  return function == Function::kDivide ? ForDTypes<Function::kDivide>(x, y) : nullptr;
}

}  // namespace

std::optional<cudaError_t> LaunchRowBroadcast(const ElementwiseParams& params,
                                              cudaStream_t stream) {
  const Walk& x = params.inputs[0].walk;
  const Walk& row = params.inputs[1].walk;
  const Walk& out = params.out.walk;
  const auto is_packed = [](const Walk& walk) {
    return walk.IsDense() && reinterpret_cast<uintptr_t>(walk.first()) % kVectorBytes == 0;
  };
  const BroadcastKernel kernel = ForFunction(params.function, x.dtype(), row.dtype());
  const bool is_general_as_good =
      params.inputs[1].access == PackedOperand::Access::kVector && x.dtype() == row.dtype();
  if (kernel == nullptr || is_general_as_good || !is_packed(x) || !is_packed(out) ||
      row.RepeatedRow() == 0 || out.dtype() != row.dtype() || params.count % kEach != 0 ||
      !IsNarrow(params.count)) {
    return std::nullopt;
  }
  return Launch(kernel, Grid::Covering(params.count / kEach), stream,
                {x.first(), row.first(), const_cast<std::byte*>(out.first()),
                 static_cast<int32_t>(params.count), Divider<int32_t>(row.RepeatedRow())});
}

}  // namespace tenon::internal::gpu
