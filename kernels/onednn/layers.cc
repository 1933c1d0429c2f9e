// Products, softmax and the norms. oneDNN sums in orders of its own, so none of these is exact.
#include <cmath>

#include "tenon/core/internal/shapes.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/onednn/internal/backend.h"
#include "tenon/kernels/onednn/internal/primitive_cache.h"
#include "tenon/kernels/onednn/internal/scan.h"
#include "tenon/kernels/onednn/internal/staging.h"

namespace tenon::internal::onednn {
namespace {

Staged AsFloats(const Tensor& tensor, IntSpan shape, Layout layout = kContiguous) {
  return Staged::Broadcast(tensor, {ToDims(shape), DType::kFloat32, layout});
}

absl::Status CheckSizes(std::initializer_list<int64_t> sizes) {
  if (std::ranges::max(sizes) > kMaxElements) return DeclineAsTooLarge();
  return std::ranges::min(sizes) > 0 ? absl::OkStatus() : Decline("an input is empty");
}

// The same tensor with a dim of size 1 before its last `from_end`.
absl::StatusOr<Tensor> Unsqueezed(const Tensor& tensor, int from_end) {
  Dims shape = tensor.meta().shape;
  shape.insert(shape.end() - from_end, 1);
  return Reshape(tensor, shape);
}

absl::Status MultiplyMatrices(const CpuContext& ctx, Tensor x, Tensor y, Tensor out) {
  TENON_RETURN_IF_ERROR(CheckSizes({x.numel(), y.numel(), out.numel()}));
  if (y.rank() == 1) {
    TENON_ASSIGN_OR_RETURN(y, Unsqueezed(y, 0));
    TENON_ASSIGN_OR_RETURN(out, Unsqueezed(out, 0));
  }
  if (x.rank() == 1) {
    TENON_ASSIGN_OR_RETURN(x, Unsqueezed(x, 1));
    TENON_ASSIGN_OR_RETURN(out, Unsqueezed(out, 1));
  }
  const IntSpan batch = out.shape().first(out.rank() - 2);
  const auto batched = [&](const Tensor& matrices) {
    Dims shape = ToDims(batch);
    shape.insert(shape.end(), matrices.shape().end() - 2, matrices.shape().end());
    return shape;
  };
  MatmulProblem problem{CountOf(batch), x.shape()[x.rank() - 2], x.shape().back(),
                        y.shape().back()};
  TENON_RETURN_IF_ERROR(CheckSizes({CountOf(batched(x)), y.rank() == 2 ? 1 : CountOf(batched(y))}));
  if (y.rank() == 2) {
    problem.m *= std::exchange(problem.batch, 1);
    problem.is_transposed = y.strides()[0] == 1 && y.strides()[1] != 1;
  }
  if (problem.is_transposed) {
    TENON_ASSIGN_OR_RETURN(y, Permute(y, {1, 0}));
  }
  TENON_ASSIGN_OR_RETURN(const Primitive primitive,
                         CachedPrimitive(problem, ThreadsFor(ctx, out.numel() * problem.k)));
  TENON_ASSIGN_OR_RETURN(const Tensor first, AsFloats(x, batched(x)).Read(ctx));
  TENON_ASSIGN_OR_RETURN(const Tensor second,
                         AsFloats(y, y.rank() == 2 ? y.meta().shape : batched(y)).Read(ctx));
  return AsFloats(out, out.shape()).Write(ctx, [&](void* result) {
    return primitive.Run(ctx, {.first = first.data(), .result = result, .weights = second.data()});
  });
}

template <typename T>
absl::Status MatmulKernel(const CpuContext& ctx, const Tensor& x, const Tensor& y, Tensor* out) {
  return MultiplyMatrices(ctx, x, y, *out);
}

absl::Status ConvolveImages(const CpuContext& ctx, Tensor x, const Tensor& weight,
                            const Tensor* bias, const PoolWindow& window, Tensor out) {
  TENON_RETURN_IF_ERROR(CheckSizes({x.numel(), weight.numel(), out.numel()}));
  if (x.rank() < weight.rank()) {
    TENON_ASSIGN_OR_RETURN(x, Unsqueezed(x, x.rank()));
    TENON_ASSIGN_OR_RETURN(out, Unsqueezed(out, out.rank()));
  }
  ConvProblem problem{.windows = {.spatial_rank = window.spatial_rank,
                                  .batch = window.batch,
                                  .channels = window.channels},
                      .filters = weight.shape()[0],
                      .groups = window.channels / weight.shape()[1],
                      .has_bias = bias != nullptr};
  for (int i = 0; i < window.spatial_rank; ++i) {
    const WindowAxis& axis = window.axes[3 - window.spatial_rank + i];
    if (std::max(axis.pad_begin, axis.pad_end) >= axis.extent() || axis.extent() > axis.input ||
        axis.stride > axis.input) {
      return Decline("a window or a stride is longer than the input, or the padding than a window");
    }
    PoolProblem& windows = problem.windows;
    windows.input[i] = axis.input;
    windows.output[i] = axis.output;
    windows.kernel[i] = axis.kernel;
    windows.stride[i] = axis.stride;
    windows.dilation[i] = axis.dilation;
    windows.pad_begin[i] = axis.pad_begin;
    windows.pad_end[i] = axis.Start(axis.output - 1) + axis.extent() - axis.input;
  }
  TENON_ASSIGN_OR_RETURN(
      const Primitive primitive,
      CachedPrimitive(problem, ThreadsFor(ctx, out.numel() * weight.shape()[1])));
  TENON_ASSIGN_OR_RETURN(const Tensor images, AsFloats(x, x.shape(), kChannelsLast).Read(ctx));
  TENON_ASSIGN_OR_RETURN(const Tensor filters, AsFloats(weight, weight.shape()).Read(ctx));
  if (!AllOf(ctx, filters, [](float value) { return std::isfinite(value); })) {
    return Decline("a weight is not finite, and oneDNN does not multiply it by the padding");
  }
  TENON_ASSIGN_OR_RETURN(const Tensor offsets,
                         bias != nullptr ? AsFloats(*bias, bias->shape()).Read(ctx) : Tensor());
  return AsFloats(out, out.shape(), kChannelsLast).Write(ctx, [&](void* result) {
    return primitive.Run(ctx, {.first = images.data(),
                               .result = result,
                               .weights = filters.data(),
                               .bias = bias != nullptr ? offsets.data() : nullptr});
  });
}

template <typename T>
absl::Status ConvKernel(const CpuContext& ctx, const Tensor& x, const Tensor& weight,
                        const Tensor* bias, const PoolWindow& window, Tensor* out) {
  return ConvolveImages(ctx, x, weight, bias, window, *out);
}

absl::StatusOr<Tensor> ReadFinite(const CpuContext& ctx, const Staged& staged) {
  TENON_ASSIGN_OR_RETURN(Tensor values, staged.Read(ctx));
  if (AllOf(ctx, values, [](float value) { return std::abs(value) < 0x1p60F; })) return values;
  return Decline("x holds NaN or a huge value, which oneDNN's rows do not pass on as tenon's do");
}

// oneDNN's log_softmax loses digits where x is far from zero, so it is not used.
template <typename T>
absl::Status SoftmaxKernel(const CpuContext& ctx, const Tensor& x, int64_t axis, Tensor* out) {
  TENON_RETURN_IF_ERROR(CheckSizes({x.numel()}));
  if (x.rank() == 0) return Decline("x has no axis");
  const int along = FromFront(axis, x.rank());
  const RowProblem problem{RowAlgorithm::kSoftmax, CountOf(x.shape().first(along)),
                           x.shape()[along], CountOf(x.shape().subspan(along + 1))};
  TENON_ASSIGN_OR_RETURN(const Primitive primitive,
                         CachedPrimitive(problem, ThreadsFor(ctx, x.numel())));
  TENON_ASSIGN_OR_RETURN(const Tensor rows, ReadFinite(ctx, AsFloats(x, x.shape())));
  return AsFloats(*out, x.shape()).Write(ctx, [&](void* result) {
    return primitive.Run(ctx, {.first = rows.data(), .result = result});
  });
}

absl::Status NormalizeRows(const CpuContext& ctx, RowAlgorithm algorithm, const Tensor& x,
                           const Tensor* weight, const Tensor* bias, int64_t axis, double epsilon,
                           Tensor* out) {
  TENON_RETURN_IF_ERROR(CheckSizes({x.numel()}));
  const IntSpan shape = x.shape().subspan(FromFront(axis, x.rank()));
  const int64_t length = CountOf(shape);
  const RowProblem problem{algorithm,
                           x.numel() / length,
                           length,
                           1,
                           std::bit_cast<uint32_t>(static_cast<float>(epsilon)),
                           weight != nullptr,
                           bias != nullptr};
  TENON_ASSIGN_OR_RETURN(const Primitive primitive,
                         CachedPrimitive(problem, ThreadsFor(ctx, x.numel())));
  Staged staged = AsFloats(x, x.shape());
  if (algorithm == RowAlgorithm::kLayerNorm) staged.KeepApart();
  TENON_ASSIGN_OR_RETURN(Tensor rows, ReadFinite(ctx, staged));
  // As in the composite, so that a mean far from zero costs no precision.
  for (int64_t row = 0; algorithm == RowAlgorithm::kLayerNorm && row < problem.outer; ++row) {
    float* values = rows.mutable_data<float>() + row * length;
    std::transform(values, values + length, values,
                   [first = *values](float v) { return v - first; });
  }
  const auto read = [&](const Tensor* parameter) {
    return parameter != nullptr ? AsFloats(*parameter, shape).Read(ctx) : Tensor();
  };
  TENON_ASSIGN_OR_RETURN(const Tensor scale, read(weight));
  TENON_ASSIGN_OR_RETURN(const Tensor shift, read(bias));
  return AsFloats(*out, x.shape()).Write(ctx, [&](void* result) {
    return primitive.Run(
        ctx,
        {.first = rows.data(), .result = result, .weights = scale.data(), .bias = shift.data()});
  });
}

template <typename T>
absl::Status LayerNormKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                             const Tensor* bias, int64_t axis, double epsilon, Tensor* out) {
  return NormalizeRows(ctx, RowAlgorithm::kLayerNorm, x, weight, bias, axis, epsilon, out);
}

template <typename T>
absl::Status RmsNormKernel(const CpuContext& ctx, const Tensor& x, const Tensor* weight,
                           int64_t axis, double epsilon, Tensor* out) {
  return NormalizeRows(ctx, RowAlgorithm::kRmsNorm, x, weight, nullptr, axis, epsilon, out);
}

#define TENON_ONEDNN_LAYER(op, kernel) \
  TENON_REGISTER_KERNEL(tenon::op, kOneDnn, kAnyLayout, kernel, TENON_ONEDNN_FLOATS)

TENON_ONEDNN_LAYER(matmul, MatmulKernel);
TENON_ONEDNN_LAYER(conv1d, ConvKernel);
TENON_ONEDNN_LAYER(conv2d, ConvKernel);
TENON_ONEDNN_LAYER(conv3d, ConvKernel);
TENON_ONEDNN_LAYER(softmax, SoftmaxKernel);
TENON_ONEDNN_LAYER(layer_norm, LayerNormKernel);
TENON_ONEDNN_LAYER(rms_norm, RmsNormKernel);

}  // namespace
}  // namespace tenon::internal::onednn
