#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/matmul/convolver.h"

namespace tenon::internal {
namespace {

// A 1x1 convolution of contiguous images is the filters times each image, as they lie.
std::optional<MatmulWalk> AsPointwise(const Tensor& x, const Tensor& weight, const Tensor* bias,
                                      const PoolWindow& window, const Tensor& out) {
  const auto is_pointwise = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
  };
  if (x.layout() != kContiguous || out.layout() != kContiguous || window.input_plane() < 16 ||
      weight.shape()[1] != window.channels || !std::ranges::all_of(window.axes, is_pointwise) ||
      (bias != nullptr && IsHalf(bias->dtype()))) {
    return std::nullopt;
  }
  const int64_t pixels = window.input_plane();
  MatmulWalk walk{
      weight.shape()[0], window.channels, pixels, {weight.strides()[0], weight.strides()[1]},
      {pixels, 1},       {pixels, 1},     {}};
  return walk;
}

template <typename C>
absl::Status ConvolvePointwise(const CpuContext& ctx, const MatmulWalk& walk, const Tensor& x,
                               const Tensor& weight, const Tensor* bias, Tensor* out) {
  const Gemm<C> gemm(ctx, walk, x.dtype(), {.has_steps = bias != nullptr});
  TENON_ASSIGN_OR_RETURN(C * scratch, ctx.Scratch<C>(gemm.scratch_values()));
  absl::InlinedVector<TileStep<C>, 1> steps;
  if (bias != nullptr) steps.push_back({TileStep<C>::kAdd, bias->data<C>(), bias->strides()[0]});
  const int size = SizeOf(x.dtype());
  for (int64_t image = 0; image < out->numel() / (walk.m * walk.n); ++image) {
    gemm.Run(ctx, scratch, weight.data(),
             static_cast<const std::byte*>(x.data()) + image * walk.k * walk.n * size,
             static_cast<std::byte*>(out->mutable_data()) + image * walk.m * walk.n * size,
             {steps});
  }
  return absl::OkStatus();
}

template <typename C>
absl::Status Convolve(const CpuContext& ctx, const Tensor& x, const Tensor& weight,
                      const Tensor* bias, const PoolWindow& window, Tensor* out) {
  if (const auto walk = AsPointwise(x, weight, bias, window, *out)) {
    return ConvolvePointwise<C>(ctx, *walk, x, weight, bias, out);
  }
  const Convolver<C> convolver(ctx, window, x, weight, *out);
  TENON_ASSIGN_OR_RETURN(C * packed,
                         ctx.Scratch<C>(convolver.packed_values() + convolver.scratch_values()));
  convolver.Pack(ctx, weight, bias, packed);
  convolver.Run(ctx, packed + convolver.packed_values(), x.data(), packed, bias != nullptr,
                out->mutable_data());
  return absl::OkStatus();
}

template <typename T>
absl::Status ConvKernel(const CpuContext& ctx, const Tensor& x, const Tensor& weight,
                        const Tensor* bias, const PoolWindow& window, Tensor* out) {
  return Convolve<ComputeType<T>>(ctx, x, weight, bias, window, out);
}

template <typename C>
size_t ConvValues(const CpuContext& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias,
                  const PoolWindow& window, const Tensor& out) {
  if (const auto walk = AsPointwise(x, weight, bias, window, out)) {
    return Gemm<C>(ctx, *walk, x.dtype(), {.has_steps = bias != nullptr}).scratch_values();
  }
  const Convolver<C> convolver(ctx, window, x, weight, out);
  return convolver.packed_values() + convolver.scratch_values();
}

size_t ConvScratch(const CpuContext& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias,
                   const PoolWindow& window, Tensor* out) {
  return ScratchFootprint(
      x.dtype() == DType::kFloat64
          ? ConvValues<double>(ctx, x, weight, bias, window, *out) * sizeof(double)
          : ConvValues<float>(ctx, x, weight, bias, window, *out) * sizeof(float));
}

std::string_view ConvVariant(const CpuContext& ctx, const Tensor& x, const Tensor& weight,
                             const Tensor* bias, const PoolWindow& window, Tensor* out) {
  if (AsPointwise(x, weight, bias, window, *out)) return "pointwise";
  return Convolver<float>(ctx, window, x, weight, *out).variant();
}

#define TENON_CPU_CONV(op)                                                             \
  TENON_REGISTER_KERNEL(tenon::op, kCpu, kAnyLayout, ConvKernel, TENON_FLOATING_TYPES) \
      .Scratch(ConvScratch)                                                            \
      .Variant(ConvVariant)                                                            \
      .Exact()

TENON_CPU_CONV(conv1d);
TENON_CPU_CONV(conv2d);
TENON_CPU_CONV(conv3d);

}  // namespace
}  // namespace tenon::internal
