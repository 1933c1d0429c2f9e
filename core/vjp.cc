#include "tenon/core/vjp.h"

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/replay.h"
#include "tenon/core/internal/shapes.h"
#include "tenon/core/views.h"

namespace tenon {
namespace {

using internal::Recording;

absl::StatusOr<Tensor> Converted(const Tensor& x, DType dtype, const CallOptions& options) {
  if (x.dtype() == dtype) return x;
  TENON_ASSIGN_OR_RETURN(std::vector<Tensor> cast, Call("cast", {x}, {{"dtype", dtype}}, options));
  return std::move(cast[0]);
}

absl::StatusOr<Tensor> Zeros(const TensorMeta& like, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Tensor zero,
                         internal::ConstantTensor(0, like.dtype, like.device, options));
  TENON_ASSIGN_OR_RETURN(const Tensor zeros, Expand(zero, like.shape));
  return zeros.Clone(like.layout == kChannelsLast ? kChannelsLast : kContiguous, options);
}

// Adds the second half to the first until one is left, so rounding errors grow with the logarithm
// of the length, and the order is the same on every backend.
absl::StatusOr<Tensor> SumAlong(Tensor x, int axis, const CallOptions& options) {
  for (int64_t size = x.shape()[axis]; size > 1; size /= 2) {
    const int64_t half = size / 2;
    TENON_ASSIGN_OR_RETURN(const Tensor first, Slice(x, axis, 0, half));
    TENON_ASSIGN_OR_RETURN(const Tensor second, Slice(x, axis, half, 2 * half));
    Tensor sum;
    TENON_RETURN_IF_ERROR(CallInto("add", {first, second}, {&sum}, {}, options));
    if (size % 2 != 0) {
      TENON_ASSIGN_OR_RETURN(Tensor head, Slice(sum, axis, 0, 1));
      TENON_ASSIGN_OR_RETURN(const Tensor odd, Slice(x, axis, size - 1, size));
      TENON_RETURN_IF_ERROR(CallInto("add", {head, odd}, {&head}, {}, options));
    }
    x = std::move(sum);
  }
  return x;
}

// Undoes the broadcasting and promotion of `input`. `is_shared` if others may hold `gradient`.
absl::StatusOr<Tensor> FittedTo(const TensorMeta& input, Tensor gradient, bool is_shared,
                                const CallOptions& options) {
  if (gradient.numel() == 0) return Zeros(input, options);
  const int added = gradient.rank() - input.rank();
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    if (gradient.shape()[axis] == (axis < added ? 1 : input.shape[axis - added])) continue;
    const DType wide = IsHalf(gradient.dtype()) ? DType::kFloat32 : gradient.dtype();
    TENON_ASSIGN_OR_RETURN(gradient, Converted(gradient, wide, options));
    TENON_ASSIGN_OR_RETURN(gradient, SumAlong(gradient, axis, options));
    is_shared = false;
  }
  TENON_ASSIGN_OR_RETURN(gradient, Reshape(gradient, input.shape, options));
  if (gradient.dtype() != input.dtype) return Converted(gradient, input.dtype, options);
  return is_shared ? gradient.Clone(kContiguous, options) : gradient;
}

absl::Status CheckGrad(const Recording& recording, const Tensor& grad) {
  if (!grad.defined()) return InvalidArgument("grad is an undefined tensor");
  const TensorMeta& output = recording.outputs()[0];
  if (internal::MayMatch(grad.shape(), output.shape) && grad.device() == output.device) {
    return absl::OkStatus();
  }
  return InvalidArgument("grad is ", grad.meta(),
                         ", but must have the shape and device of the output, ", output);
}

bool IsResultOfCall(const Recording& recording, int32_t id) {
  return std::ranges::any_of(recording.steps(), [id](const Recording::Step& step) {
    return step.kind == Recording::Step::Kind::kCall && step.first_result == id;
  });
}

absl::Status Differentiate(Recording& recording, const Tensor& grad, const CallOptions& options,
                           std::vector<Tensor>& gradients) {
  TENON_RETURN_IF_ERROR(recording.RecordGradient());
  const absl::Span<const Operand> inputs = recording.inputs();
  if (const int input = internal::FirstWithoutData(inputs); input >= 0) {
    return InvalidArgument(recording.op().InputName(input),
                           " is a TensorMeta, but a gradient needs a Tensor");
  }
  TENON_RETURN_IF_ERROR(CheckGrad(recording, grad));
  const auto has_gradient = [&](size_t i) {
    return inputs[i].meta() != nullptr && IsFloating(inputs[i].meta()->dtype);
  };
  std::vector<int32_t> wanted;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int32_t id = Recording::IdOf(recording.results()[i]);
    if (has_gradient(i) && id >= 0) wanted.push_back(id);
  }
  std::vector<Tensor> tensors = internal::TensorsFor(recording);
  TENON_ASSIGN_OR_RETURN(tensors[Recording::IdOf(recording.Grad())],
                         Converted(grad, recording.outputs()[0].dtype, options));
  TENON_RETURN_IF_ERROR(internal::Replay(recording, wanted, options, tensors));

  gradients.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_gradient(i)) continue;
    const TensorMeta& input = *inputs[i].meta();
    const int32_t id = Recording::IdOf(recording.results()[i]);
    const bool is_shared = !IsResultOfCall(recording, id) || std::ranges::count(wanted, id) > 1;
    TENON_ASSIGN_OR_RETURN(gradients[i], id < 0 ? Zeros(input, options)
                                                : FittedTo(input, tensors[id], is_shared, options));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Vjp(OpName op, absl::Span<const Operand> inputs,
                                        const Tensor& grad,
                                        absl::Span<const NamedAttribute> attributes,
                                        const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::vector<Tensor> gradients;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    const internal::ScopedFloatMode mode(options.exact);
    internal::Attributes bound;
    TENON_RETURN_IF_ERROR(internal::BindAttributes(*found, attributes, &bound));
    Recording recording(*found, Recording::Purpose::kGradient, inputs, bound);
    return Differentiate(recording, grad, options, gradients);
  }));
  return gradients;
}

}  // namespace tenon
