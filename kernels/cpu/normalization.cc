#include "tenon/core/internal/shapes.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/kernels/cpu/internal/reduce/norm_simd.h"

namespace tenon::internal {
namespace {

size_t RowScratchFor(const CpuContext& ctx, const Tensor& x, IntSpan axes, const Tensor& out) {
  return x.dtype() == DType::kFloat64 ? cpu::RowScratchBytes<double>(ctx, x, axes, out)
                                      : cpu::RowScratchBytes<float>(ctx, x, axes, out);
}

template <SoftmaxKind kKind>
struct Softmaxing {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
    using C = ComputeType<T>;
    const NormLoops<C> loops = FindNormLoops<C>();
    return cpu::ForEachRowBlock<C>(ctx, x, {axis}, out,
                                   [&](const auto& block) { loops.softmax(block, kKind); });
  }
};

size_t SoftmaxScratch(const CpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  return RowScratchFor(ctx, x, {axis}, *out);
}

bool IsDenseRow(const Tensor& parameter, IntSpan shape, DType compute) {
  return parameter.dtype() == compute && parameter.layout() == kContiguous &&
         parameter.numel() == CountOf(shape);
}

// A weight or a bias as a dense row of C, or null.
template <typename C>
absl::StatusOr<const C*> AsDenseRow(const CpuContext& ctx, const Tensor* parameter, IntSpan shape) {
  if (parameter == nullptr) return nullptr;
  if (IsDenseRow(*parameter, shape, kDTypeOf<C>)) return parameter->data<C>();
  TENON_ASSIGN_OR_RETURN(const Tensor expanded, Expand(*parameter, shape));
  TENON_ASSIGN_OR_RETURN(Tensor row, ctx.device_context().ScratchTensor(shape, kDTypeOf<C>));
  TENON_RETURN_IF_ERROR(ctx.device_context().Copy(expanded, &row));
  return row.data<C>();
}

template <typename C>
absl::Status NormalizeRows(const CpuContext& ctx, bool centers, const Tensor& x,
                           const Tensor* weight, const Tensor* bias, int64_t axis, double epsilon,
                           Tensor* out) {
  const Dims axes = AxesFrom(axis, x.rank());
  NormParameters<C> parameters{centers, static_cast<C>(epsilon), nullptr, nullptr};
  TENON_ASSIGN_OR_RETURN(parameters.weight,
                         AsDenseRow<C>(ctx, weight, x.shape().last(axes.size())));
  TENON_ASSIGN_OR_RETURN(parameters.bias, AsDenseRow<C>(ctx, bias, x.shape().last(axes.size())));
  const NormLoops<C> loops = FindNormLoops<C>();
  return cpu::ForEachRowBlock<C>(ctx, x, axes, out,
                                 [&](const auto& block) { loops.normalize(block, parameters); });
}

template <typename T>
absl::Status LayerNormKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                             const Tensor* bias, int64_t axis, double epsilon, Tensor* out) {
  return NormalizeRows<ComputeType<T>>(ctx, /*centers=*/true, x, weight, bias, axis, epsilon, out);
}

template <typename T>
absl::Status RmsNormKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                           int64_t axis, double epsilon, Tensor* out) {
  return NormalizeRows<ComputeType<T>>(ctx, /*centers=*/false, x, weight, nullptr, axis, epsilon,
                                       out);
}

size_t LayerNormScratch(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                        const Tensor* bias, int64_t axis, double /*epsilon*/, Tensor* out) {
  const Dims axes = AxesFrom(axis, x.rank());
  const IntSpan shape = x.shape().last(axes.size());
  const DType compute = IsHalf(x.dtype()) ? DType::kFloat32 : x.dtype();
  size_t bytes = RowScratchFor(ctx, x, axes, *out);
  for (const Tensor* parameter : {weight, bias}) {
    if (parameter == nullptr || IsDenseRow(*parameter, shape, compute)) continue;
    bytes += ScratchFootprint(CountOf(shape) * SizeOf(compute));
  }
  return bytes;
}

size_t RmsNormScratch(const CpuContext& ctx, const Tensor& x, const Tensor* weight, int64_t axis,
                      double epsilon, Tensor* out) {
  return LayerNormScratch(ctx, x, weight, nullptr, axis, epsilon, out);
}

#define TENON_CPU_NORM(op, kernel, scratch)                                        \
  TENON_REGISTER_KERNEL(tenon::op, kCpu, kAnyLayout, kernel, TENON_FLOATING_TYPES) \
      .Scratch(scratch)                                                            \
      .Exact()

TENON_CPU_NORM(softmax, Softmaxing<SoftmaxKind::kPlain>::Kernel, SoftmaxScratch);
TENON_CPU_NORM(log_softmax, Softmaxing<SoftmaxKind::kLog>::Kernel, SoftmaxScratch);
TENON_CPU_NORM(layer_norm, LayerNormKernel, LayerNormScratch);
TENON_CPU_NORM(rms_norm, RmsNormKernel, RmsNormScratch);

}  // namespace
}  // namespace tenon::internal
