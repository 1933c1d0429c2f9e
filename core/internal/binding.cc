#include "tenon/core/internal/binding.h"

#include "tenon/core/internal/author_mistakes.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/op_entry.h"

namespace tenon::internal {
namespace {

absl::Status BindOne(const AttributeSpec& spec, const Attribute* given, Attribute* bound) {
  if (given == nullptr || given->type() == AttributeType::kNone) {
    if (!spec.default_value) {
      return InvalidArgument("attribute ", spec.name, " (", Name(spec.type), ") is missing");
    }
    *bound = *spec.default_value;
    return absl::OkStatus();
  }
  if (given->type() == spec.type) {
    *bound = *given;
    return absl::OkStatus();
  }
  const ScopedFloatMode mode;  // Python binds attributes before it makes the call.
  std::optional<Attribute> converted = given->As(spec.type);
  if (!converted) {
    return InvalidArgument("attribute ", spec.name, " is ", given->ToString(), " (",
                           Name(given->type()), "), but must be of type ", Name(spec.type));
  }
  *bound = *std::move(converted);
  return absl::OkStatus();
}

absl::Status CheckInput(const Op& op, size_t index, const Operand& input) {
  if (const Tensor* tensor = input.tensor()) [[likely]] {
    if (tensor->defined()) return absl::OkStatus();
    return InvalidArgument(op.InputName(index), " is an undefined tensor");
  }
  const InputSpec& spec = op.InputAt(index);
  if (input.meta() != nullptr) {
    const absl::Status valid = input.meta()->Validate();
    return valid.ok() ? valid : Prefixed(op.InputName(index), valid);
  }
  if (input.is_scalar() && !spec.is_operand) {
    return InvalidArgument(op.InputName(index), " is the scalar ", input, ", but must be a tensor");
  }
  if (input.is_absent() && !spec.optional)
    return InvalidArgument("input ", op.InputName(index), " is missing");
  return absl::OkStatus();
}

// Takes the device, and the default kernel key, from the first tensor.
absl::Status ReadInputs(const Op& op, Inference& call) {
  std::optional<size_t> first;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    TENON_RETURN_IF_ERROR(CheckInput(op, i, call.inputs[i]));
    const TensorMeta* meta = call.inputs[i].meta();
    if (meta == nullptr) continue;
    if (!first) {
      first = i;
      call.device = meta->device;
      call.key_dtype = meta->dtype;
      call.key_layout = meta->layout;
    } else if (meta->device != call.device) {
      // Beside a graph's values, any other tensor is a constant.
      if (IsSymbolic(meta->device)) call.device = meta->device;
      if (IsSymbolic(call.device)) continue;
      return InvalidArgument(op.InputName(*first), " is on ", call.device, " and ", op.InputName(i),
                             " is on ", meta->device, ", but inputs must be on one device");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BindAttributes(const Op& op, absl::Span<const NamedAttribute> given,
                            Attributes* bound) {
  absl::InlinedVector<const Attribute*, 8> values(op.attributes().size());
  for (const NamedAttribute& attribute : given) {
    const int index = op.FindAttribute(attribute.name);
    if (index < 0) {
      return InvalidArgument("there is no attribute '", attribute.name, "' in ", op.Signature());
    }
    if (values[index] != nullptr) {
      return InvalidArgument("attribute ", attribute.name, " is given twice");
    }
    values[index] = &attribute.value;
  }
  bound->resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    TENON_RETURN_IF_ERROR(BindOne(op.attributes()[i], values[i], &(*bound)[i]));
  }
  return absl::OkStatus();
}

absl::Status InferCall(const Op& op, absl::Span<const Operand> inputs,
                       absl::Span<const Attribute> attributes, Inference* inference,
                       Device scalar_device) {
  if (inputs.size() > op.inputs().size() && !op.takes_list()) {
    return InvalidArgument(inputs.size(), " inputs were given, but it takes ", op.inputs().size(),
                           ": ", op.Signature());
  }
  Inference& call = *inference;
  for (size_t i = 0; i < std::max(op.inputs().size(), inputs.size()); ++i) {
    call.inputs.push_back(i < inputs.size() ? inputs[i] : Operand());
  }
  call.device = scalar_device;
  TENON_RETURN_IF_ERROR(ReadInputs(op, call));

  TensorMeta unset;  // Copied, since value-initialising would clear every unused dim.
  for (size_t i = 0; i < op.outputs().size(); ++i) call.outputs.push_back(unset);
  InferContext ctx(attributes, call);
  TENON_RETURN_IF_ERROR(OpEntry::Of(op).infer.call(ctx));

  for (TensorMeta& output : call.outputs) {
    if (LooksUnset(output)) TENON_RETURN_IF_ERROR(CheckForUnsetOutputs(op, inputs, attributes));
    output.device = call.device;
    call.has_unknown_dims |= output.has_unknown_dims();
    if (output.layout != kChannelsLast || DenseLayoutsCoincide(output.shape)) {
      output.layout = kContiguous;
    }
    if (const absl::Status valid = output.Validate(); !valid.ok()) {
      return Prefixed("the output", valid);
    }
  }
  const bool misread = call.key_layout == kChannelsLast && !call.channels_last_applies;
  if (misread || call.key_layout == kAnyLayout) call.key_layout = Layout::kStrided;
  return absl::OkStatus();
}

}  // namespace tenon::internal
