// Turns an elementwise call's operands into a launch.
#pragma once

#include "tenon/core/operand.h"
#include "tenon/kernels/gpu/gpu_context.h"
#include "tenon/kernels/gpu/internal/elementwise_kernel.h"

namespace tenon::internal::gpu {

// Computes `op` on up to three operands, as values of `dtype`, and converts to out's dtype.
absl::Status RunElementwise(const GpuContext& ctx, ElementOp op, DType dtype,
                            absl::Span<const Operand> inputs, Tensor* out,
                            ErrorSink zero_divisors = {});

// See DeviceRuntime::Copy. The two may also be the same elements.
absl::Status CopyOnDevice(const GpuContext& ctx, const Tensor& from, Tensor* to);

}  // namespace tenon::internal::gpu
