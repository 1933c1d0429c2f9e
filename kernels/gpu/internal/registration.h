// Registering the backend's kernels.
#pragma once

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/gpu/gpu_context.h"

namespace tenon::internal::gpu {

// These kernels read the dtype from their tensors, so one function serves all of an op's keys, and
// no template is instantiated for each.
template <auto kKernel>
struct ForEveryDType {
  template <typename T>
  auto operator()(T* /*dtype*/) const {
    return kKernel;
  }
};

}  // namespace tenon::internal::gpu

// As TENON_REGISTER_KERNEL, for such a function. It is exact unless it says otherwise.
#define TENON_INTERNAL_GPU_KERNEL(op, layout, kernel, ...)                                        \
  [[maybe_unused]] const StaticKernels TENON_INTERNAL_CONCAT(tenon_kernels_, __COUNTER__) =       \
      Instances<KeptDTypes(#op, TENON_INTERNAL_BUILT_OPS, TENON_INTERNAL_BUILT_DTYPES),           \
                __VA_ARGS__>(#op, kGpu, layout, {__FILE__, __LINE__}, ForEveryDType<&(kernel)>()) \
          .Exact()

// For one that takes any strides.
#define TENON_GPU(op, kernel, ...) TENON_INTERNAL_GPU_KERNEL(op, kAnyLayout, kernel, __VA_ARGS__)
