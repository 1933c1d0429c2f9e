// Sums and extremes over any axes of a tensor with any strides.
#pragma once

#include "tenon/core/cpu_context.h"
#include "tenon/kernels/functors/reduction.h"

namespace tenon::internal {

struct ReduceRequest {
  Reducer reducer;
  const Tensor& x;
  IntSpan axes;
  const Tensor& out;
  double divisor = 1;  // Of a floating sum.
};

absl::Status ReduceOnHost(const CpuContext& ctx, const ReduceRequest& request);
size_t ReduceScratchBytes(const CpuContext& ctx, const ReduceRequest& request);

}  // namespace tenon::internal
