#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/convert/convert_simd.h"

namespace tenon::internal {
namespace {

template <typename T>
absl::Status CopyKernel(const CpuContext& ctx, const Tensor& x, Tensor* out) {
  // Dispatch lets no other overlap through.
  const bool is_itself = x.data() == out->data() && x.dtype() == out->dtype();
  if (!is_itself) CopyOnHost(ctx, x, out, MakeBlockCopier(x.dtype(), out->dtype()));
  return absl::OkStatus();
}

template <typename T>
absl::Status CastKernel(const CpuContext& ctx, const Tensor& x, DType /*dtype*/, Tensor* out) {
  return CopyKernel<T>(ctx, x, out);
}

TENON_REGISTER_KERNEL(cast, kCpu, kAnyLayout, CastKernel, TENON_ALL_TYPES).Exact();
TENON_REGISTER_KERNEL(copy, kCpu, kAnyLayout, CopyKernel, TENON_ALL_TYPES).Exact();

}  // namespace
}  // namespace tenon::internal
