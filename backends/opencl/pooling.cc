// Max and average pooling, and their gradients.
#include "backend.h"
#include "known_queues.h"
#include "tenon/kernels/functors/pooling_ops.h"

namespace tenon::opencl {
namespace {

using sdk::Context;
using sdk::Output;
using sdk::Tensor;

// A tensor as a kernel's two arguments. Null memory stands for none.
struct View {
  cl_mem memory = nullptr;
  Volume volume{};
};

Axis AxisOf(const WindowAxis& axis) {
  return {axis.input,    axis.output,    axis.kernel,  axis.stride,
          axis.dilation, axis.pad_begin, axis.pad_end, axis.uneven ? 1 : 0};
}

// Half-precision gradients are summed in float32 and rounded once.
size_t WideSumBytes(const Tensor& grad_x) {
  return SizeOf(grad_x.dtype()) == 2 ? grad_x.numel() * sizeof(float) : 0;
}

size_t StrayFlagBytes(const PoolWindow& window) {
  return window.batch * window.channels * sizeof(cl_int);
}

// One call's geometry, and the launches that the ops are made of.
class Steps {
 public:
  Steps(const Context& ctx, const PoolWindow& window, const Tensor& out)
      : ctx_(ctx),
        window_(window),
        dtype_(out.dtype()),
        pool_{window.channels,        out.layout() == TENON_CHANNELS_LAST ? 1 : 0,
              AxisOf(window.axes[0]), AxisOf(window.axes[1]),
              AxisOf(window.axes[2]), window.count_include_pad ? 1 : 0,
              window.divisor_override} {}

  Status Begin() {
    TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx_.queue(), &queue_));
    return queue_->device().Require(NeedsOf(dtype_));
  }

  View ViewOf(const Tensor& tensor) const {
    const sdk::IntSpan strides = tensor.strides();
    const int leading = tensor.rank() - window_.spatial_rank;
    std::array<Word, 3> spatial{};
    std::ranges::copy_backward(strides.subspan(leading), spatial.end());
    return {MemoryOf(tensor.buffer()),
            {ElementsOf(tensor), leading == 2 ? strides[0] : 0, strides[leading - 1], spatial[0],
             spatial[1], spatial[2]}};
  }

  Status FindMaxima(const View& x, const View& values, const View& indices) const {
    const Share share = PerWindow();
    return queue_->Launch(Named(NeedsGroups() ? "MaxPoolByGroups" : "MaxPool"), GroupsOf(share),
                          {share, pool_, x.memory, x.volume, values.memory, values.volume,
                           indices.memory, indices.volume});
  }

  Status Average(const View& x, const View& values) const {
    const Share share = PerWindow();
    return queue_->Launch(Named(NeedsGroups() ? "AveragePoolByGroups" : "AveragePool"),
                          GroupsOf(share),
                          {share, pool_, x.memory, x.volume, values.memory, values.volume});
  }

  Status SpreadEvenly(const View& grad, const View& grad_x) const {
    const Share share = PerInputElement();
    return queue_->Launch(Named("AveragePoolBackward"), GroupsOf(share),
                          {share, pool_, grad.memory, grad.volume, grad_x.memory, grad_x.volume});
  }

  Status SpreadToMaxima(const View& grad, const View& x, const View& grad_x) const {
    View indices;
    TENON_SDK_RETURN_IF_ERROR(ScratchView(TENON_INT64, &WindowAxis::output, &indices));
    TENON_SDK_RETURN_IF_ERROR(FindMaxima(x, {}, indices));
    return Gather(grad, indices, grad_x);
  }

  // A caller's indices may point anywhere, and only the device knows whether they do.
  Status SpreadToIndices(const View& grad, const View& indices, const View& grad_x) const {
    TenonBuffer strays{};
    TENON_SDK_RETURN_IF_ERROR(ctx_.Scratch(StrayFlagBytes(window_), &strays));
    View sums = grad_x;
    if (SizeOf(dtype_) == 2) {
      TENON_SDK_RETURN_IF_ERROR(ScratchView(TENON_FLOAT32, &WindowAxis::input, &sums));
    }
    TENON_SDK_RETURN_IF_ERROR(queue_->Zero(strays, StrayFlagBytes(window_)));
    const Share share = PerPooledElement();
    TENON_SDK_RETURN_IF_ERROR(queue_->LaunchChecked(
        ctx_.op(), Named("CheckIndices"), GroupsOf(share),
        {share, pool_, indices.memory, indices.volume, MemoryOf(strays), strays.byte_offset}));
    TENON_SDK_RETURN_IF_ERROR(Gather(grad, indices, grad_x));
    return queue_->Launch(
        Named("ScatterGradient"), planes(),
        {pool_, grad.memory, grad.volume, indices.memory, indices.volume, MemoryOf(strays),
         strays.byte_offset, sums.memory, sums.volume, grad_x.memory, grad_x.volume});
  }

 private:
  int64_t planes() const { return window_.batch * window_.channels; }
  Share PerPooledElement() const { return queue_->ShareOut(planes() * window_.output_plane(), 1); }
  Share PerInputElement() const { return queue_->ShareOut(planes() * window_.input_plane(), 1); }

  // Whether the windows are so few and so large that a work-item for each would idle the device.
  bool NeedsGroups() const {
    constexpr int64_t kEnoughWindows = 1 << 14;
    constexpr int64_t kManyTaps = 256;
    int64_t taps = 1;
    for (const WindowAxis& axis : window_.axes) taps *= std::min(axis.kernel, axis.input);
    return taps >= kManyTaps && planes() * window_.output_plane() < kEnoughWindows;
  }

  Share PerWindow() const {
    return NeedsGroups() ? Share{planes() * window_.output_plane(), 1} : PerPooledElement();
  }

  KernelName Named(const char* function) const {
    return {Family::kPooling, ComputeTypeOf(dtype_), function};
  }

  // Contiguous, with the sizes of the input or of the pooled result.
  Status ScratchView(TenonDType dtype, int64_t WindowAxis::* size, View* view) const {
    const auto& [depth, height, width] = window_.axes;
    const int64_t sheet = height.*size * width.*size;
    const int64_t plane = depth.*size * sheet;
    TenonBuffer buffer{};
    TENON_SDK_RETURN_IF_ERROR(ctx_.Scratch(planes() * plane * SizeOf(dtype), &buffer));
    *view = {MemoryOf(buffer),
             {{dtype, buffer.byte_offset}, window_.channels * plane, plane, sheet, width.*size, 1}};
    return OkStatus();
  }

  Status Gather(const View& grad, const View& indices, const View& grad_x) const {
    const Share share = PerInputElement();
    return queue_->Launch(Named("GatherGradient"), GroupsOf(share),
                          {share, pool_, grad.memory, grad.volume, indices.memory, indices.volume,
                           grad_x.memory, grad_x.volume});
  }

  const Context& ctx_;
  const PoolWindow& window_;
  TenonDType dtype_;
  Pool pool_;
  std::shared_ptr<Queue> queue_;
};

Status MaxPoolWithIndices(const Context& ctx, const Tensor& x, const PoolWindow& window,
                          Output* values, Output* indices) {
  Steps steps(ctx, window, *values);
  TENON_SDK_RETURN_IF_ERROR(steps.Begin());
  return steps.FindMaxima(steps.ViewOf(x), steps.ViewOf(*values),
                          indices != nullptr ? steps.ViewOf(*indices) : View());
}
TENON_OPENCL_FOR_ANY_DTYPE(MaxPoolWithIndices);

Status MaxPool(const Context& ctx, const Tensor& x, const PoolWindow& window, Output* values) {
  return MaxPoolWithIndices(ctx, x, window, values, nullptr);
}
TENON_OPENCL_FOR_ANY_DTYPE(MaxPool);

Status MaxPoolBackward(const Context& ctx, const Tensor& grad, const Tensor& x,
                       const Tensor* indices, const PoolWindow& window, Output* grad_x) {
  Steps steps(ctx, window, *grad_x);
  TENON_SDK_RETURN_IF_ERROR(steps.Begin());
  if (indices == nullptr) {
    return steps.SpreadToMaxima(steps.ViewOf(grad), steps.ViewOf(x), steps.ViewOf(*grad_x));
  }
  return steps.SpreadToIndices(steps.ViewOf(grad), steps.ViewOf(*indices), steps.ViewOf(*grad_x));
}
TENON_OPENCL_FOR_ANY_DTYPE(MaxPoolBackward);

size_t MaxPoolBackwardScratch(const Context& /*ctx*/, const Tensor& grad, const Tensor& x,
                              const Tensor* indices, const PoolWindow& window, Output* /*grad_x*/) {
  if (indices == nullptr) return ScratchFootprint(grad.numel() * sizeof(int64_t));
  return ScratchFootprint(StrayFlagBytes(window)) + ScratchFootprint(WideSumBytes(x));
}

Status AveragePool(const Context& ctx, const Tensor& x, const PoolWindow& window, Output* values) {
  Steps steps(ctx, window, *values);
  TENON_SDK_RETURN_IF_ERROR(steps.Begin());
  return steps.Average(steps.ViewOf(x), steps.ViewOf(*values));
}
TENON_OPENCL_FOR_ANY_DTYPE(AveragePool);

Status AveragePoolBackward(const Context& ctx, const Tensor& grad, const Tensor& /*x*/,
                           const PoolWindow& window, Output* grad_x) {
  Steps steps(ctx, window, *grad_x);
  TENON_SDK_RETURN_IF_ERROR(steps.Begin());
  return steps.SpreadEvenly(steps.ViewOf(grad), steps.ViewOf(*grad_x));
}
TENON_OPENCL_FOR_ANY_DTYPE(AveragePoolBackward);

// An exact average is left to the composite, which sums in the fixed order.
#define TENON_OPENCL_AVERAGE(op, ...) \
  TENON_OPENCL_KERNEL(op, kAveragePool, __VA_ARGS__).Exact(false)

#define TENON_OPENCL_MAX_BACKWARD(op, ...) \
  TENON_OPENCL_KERNEL(op, kMaxPoolBackward, __VA_ARGS__).Scratch<MaxPoolBackwardScratch>()

TENON_FOR_EACH_POOLING_OP(TENON_OPENCL_KERNEL, max_pool, , kMaxPool, TENON_OPENCL_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_OPENCL_KERNEL, max_pool, _with_indices, kMaxPoolWithIndices,
                          TENON_OPENCL_ALL_TYPES);
TENON_FOR_EACH_POOLING_OP(TENON_OPENCL_MAX_BACKWARD, max_pool, _backward, TENON_OPENCL_FLOATS);
TENON_FOR_EACH_POOLING_OP(TENON_OPENCL_AVERAGE, avg_pool, , TENON_OPENCL_FLOATS);
TENON_FOR_EACH_POOLING_OP(TENON_OPENCL_KERNEL, avg_pool, _backward, kAveragePoolBackward,
                          TENON_OPENCL_FLOATS);

}  // namespace
}  // namespace tenon::opencl
