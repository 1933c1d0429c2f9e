// The kernel behind every elementwise op of one step, and every cast and strided copy.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <optional>

#include "tenon/elementwise/internal/function.h"
#include "tenon/kernels/gpu/internal/data_error.h"
#include "tenon/kernels/gpu/internal/walk.h"

namespace tenon::internal::gpu {

// These have kernels of their own, so that their registers do not cost the others occupancy.
constexpr bool IsCostly(Function function) { return InfoOf(function).Is(FunctionInfo::kCostly); }

// What an op on `dtype` computes in. Narrow integers give the same results when they are widened,
// and wrapped on the way back.
constexpr DType ComputeDType(DType dtype) {
  if (IsHalf(dtype)) return DType::kFloat32;
  if (dtype == DType::kUInt32) return DType::kInt64;
  return SizeOf(dtype) < 4 ? DType::kInt32 : dtype;
}

// A thread works on packs of consecutive elements: 16 bytes of the widest operand, where a kernel
// of that length exists.
constexpr int PackLength(Function function, DType compute, int widest_size) {
  if (SizeOf(compute) == 8 || widest_size == 8) return 2;
  if (IsCostly(function) || widest_size == 4) return 4;
  return widest_size == 2 || compute == DType::kFloat32 ? 8 : 16;
}

struct PackedOperand {
  enum class Access : uint8_t {
    kAbsent,
    kScalar,    // `scalar` holds its bits, in the compute type.
    kRepeated,  // One load of one element serves a pack.
    kVector,    // One load of the whole pack.
    kElements,  // One load for each element.
  };

  Access access = Access::kAbsent;
  uint64_t scalar = 0;
  Walk walk;
};

struct ElementwiseParams {
  Function function;
  int64_t count;
  ErrorSink zero_divisors;  // Unset where a zero is no error.
  PackedOperand out;
  std::array<PackedOperand, 3> inputs;
};

cudaError_t LaunchElementwise(DType compute, int pack_length, const ElementwiseParams& params,
                              cudaStream_t stream);

// Nothing, unless the call is of the kind that row_broadcast.cu is for.
std::optional<cudaError_t> LaunchRowBroadcast(const ElementwiseParams& params, cudaStream_t stream);

}  // namespace tenon::internal::gpu
