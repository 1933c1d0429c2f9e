#pragma once

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/gpu/gpu_context.h"

namespace tenon::internal::gpu {

// These kernels read the dtype from their tensors, so one function serves all of an op's keys, and
// no template is instantiated for each.
template <typename... Types, typename Function>
KernelSet<GpuContext> ForEveryDType(KernelSet<GpuContext> kernels, Function* kernel) {
  for (const DType dtype : {kDTypeOf<Types>...}) kernels.Add(dtype, kernel);
  return kernels;
}

}  // namespace tenon::internal::gpu

// As TENON_REGISTER_KERNEL, for such a function.
#define TENON_INTERNAL_GPU_KERNEL(op, layout, kernel, ...)                                  \
  [[maybe_unused]] const StaticKernels TENON_INTERNAL_CONCAT(tenon_kernels_, __COUNTER__) = \
      ForEveryDType<__VA_ARGS__>({#op, kGpu, layout, {__FILE__, __LINE__}}, &(kernel))
