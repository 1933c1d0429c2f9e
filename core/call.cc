#include "tenon/core/call.h"

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/plain_call.h"
#include "tenon/core/internal/typed_call.h"

namespace tenon {
namespace internal {
namespace {

Device DeviceForScalars(absl::Span<Tensor* const> outputs, const CallOptions& options) {
  if (!outputs.empty() && outputs[0] != nullptr && outputs[0]->defined()) {
    return outputs[0]->device();
  }
  return options.queue != nullptr ? options.queue->device() : Device();
}

// Apart from CallBound, so that the short way does not set up its large frame.
[[gnu::noinline]] absl::Status CallTheLongWay(const Op& op, absl::Span<const Operand> inputs,
                                              absl::Span<const Attribute> attributes,
                                              absl::Span<Tensor* const> outputs,
                                              const CallOptions& options, const Outcome& declined) {
  Inference inference;
  TENON_RETURN_IF_ERROR(
      InferCall(op, inputs, attributes, &inference, DeviceForScalars(outputs, options)));
  if (const int input = FirstWithoutData(inputs); input >= 0) {
    return InvalidArgument(op.inputs()[input].name, " is a TensorMeta, but a call needs a Tensor");
  }
  const BoundCall call{op, attributes, inference};
  return Execute(call, call.candidates(), {inference.inputs, outputs}, options, {}, declined);
}

[[gnu::noinline]] absl::Status FinishPlainCall(const OpEntry& entry, const Operand& x,
                                               const Operand& y, Tensor* out,
                                               const CallOptions& options, const Outcome& first) {
  TENON_ASSIGN_OR_RETURN(const Op* op, entry.Resolve());
  return Guarded(op->name(), [&]() -> absl::Status {
    if (!absl::IsUnimplemented(first.status)) TENON_RETURN_IF_ERROR(first.status);
    return CallTheLongWay(*op, {x, y}, entry.defaults, {out}, options, first);
  });
}

}  // namespace

absl::Status CallBound(const Op& op, absl::Span<const Operand> inputs,
                       absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                       const CallOptions& options) {
  return Guarded(op.name(), [&]() -> absl::Status {
    Outcome first;
    if (inputs.size() == 2 && outputs.size() == 1 && ArePlainAttributes(op, attributes) &&
        TryPlainCall(OpEntry::Of(op), inputs[0].tensor(), inputs[1].tensor(), outputs[0], options,
                     &first)) {
      return std::move(first.status);
    }
    return CallTheLongWay(op, inputs, attributes, outputs, options, first);
  });
}

OpHandle::OpHandle(std::string_view name) : entry_(OpEntry::Named(name)) {}

absl::Status OpHandle::Call(absl::Span<const Operand> inputs,
                            absl::Span<const Attribute> attributes,
                            absl::Span<Tensor* const> outputs, const CallOptions& options) const {
  TENON_ASSIGN_OR_RETURN(const Op* op, entry_.Resolve());
  return CallBound(*op, inputs, attributes, outputs, options);
}

absl::Status OpHandle::CallPlain(const Operand& x, const Operand& y, Tensor* out,
                                 const CallOptions& options) const {
  Outcome first;
  const Op* op = entry_.op.load(std::memory_order_acquire);
  if (op != nullptr && TryPlainCall(entry_, x.tensor(), y.tensor(), out, options, &first) &&
      first.status.ok()) [[likely]] {
    return absl::OkStatus();
  }
  return FinishPlainCall(entry_, x, y, out, options, first);
}

}  // namespace internal

absl::Status CallInto(OpName op, absl::Span<const Operand> inputs,
                      absl::Span<Tensor* const> outputs,
                      absl::Span<const NamedAttribute> attributes, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  internal::Attributes bound;
  TENON_RETURN_IF_ERROR(internal::Guarded(
      found->name(), [&] { return internal::BindAttributes(*found, attributes, &bound); }));
  return internal::CallBound(*found, inputs, bound, outputs, options);
}

absl::StatusOr<std::vector<Tensor>> Call(OpName op, absl::Span<const Operand> inputs,
                                         absl::Span<const NamedAttribute> attributes,
                                         const CallOptions& options) {
  return internal::NoThrow([&]() -> absl::StatusOr<std::vector<Tensor>> {
    TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
    std::vector<Tensor> outputs(found->outputs().size());
    TENON_RETURN_IF_ERROR(CallInto(*found, inputs, internal::PointersTo(absl::MakeSpan(outputs)),
                                   attributes, options));
    return outputs;
  });
}

absl::StatusOr<std::vector<TensorMeta>> Infer(OpName op, absl::Span<const Operand> inputs,
                                              absl::Span<const NamedAttribute> attributes) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::vector<TensorMeta> outputs;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    internal::Attributes bound;
    internal::Inference inference;
    TENON_RETURN_IF_ERROR(internal::BindAttributes(*found, attributes, &bound));
    TENON_RETURN_IF_ERROR(internal::InferCall(*found, inputs, bound, &inference));
    outputs.assign(inference.outputs.begin(), inference.outputs.end());
    return absl::OkStatus();
  }));
  return outputs;
}

}  // namespace tenon
