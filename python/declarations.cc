#include "tenon/python/declarations.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "tenon/core/call.h"
#include "tenon/python/arguments.h"
#include "tenon/python/tensor_binding.h"

namespace tenon::python {
namespace {

nb::tuple Declaration(std::string_view name) {
  const Op& op = *Unwrap(FindOp(name));
  nb::list inputs;
  for (const InputSpec& input : op.inputs()) {
    inputs.append(nb::make_tuple(input.name, input.optional, input.is_operand, input.is_list));
  }
  nb::list attributes;
  for (const AttributeSpec& attribute : op.attributes()) {
    attributes.append(nb::make_tuple(attribute.name, Name(attribute.type), attribute.optional,
                                     ToPython(attribute.default_value.value_or(Attribute()))));
  }
  return nb::make_tuple(inputs, attributes, op.outputs().size(), op.is_elementwise(),
                        op.has_gradient());
}

nb::list InferWithLayouts(std::string_view name, const nb::list& inputs,
                          const nb::list& channels_last, const nb::dict& attributes) {
  const Op& op = *Unwrap(FindOp(name));
  Arguments arguments(op, Arguments::Inputs::kMetadata);
  arguments.AddAll(inputs, attributes);

  std::forward_list<TensorMeta> relaid;
  std::vector<Operand> operands(arguments.inputs().begin(), arguments.inputs().end());
  for (size_t i = 0; i < std::min(operands.size(), channels_last.size()); ++i) {
    if (operands[i].meta() == nullptr || !nb::cast<bool>(channels_last[i])) continue;
    relaid.emplace_front(*operands[i].meta()).layout = kChannelsLast;
    operands[i] = relaid.front();
  }
  nb::list outputs;
  for (const TensorMeta& meta : Unwrap(Infer(op, operands, arguments.attributes()))) {
    outputs.append(
        nb::make_tuple(ToTuple(meta.shape), Name(meta.dtype), meta.layout == kChannelsLast));
  }
  return outputs;
}

}  // namespace

nb::object ToPython(const Attribute& value) {
  if (const auto* list = value.GetIf<IntList>()) return ToTuple(*list);
  if (const auto* text = value.GetIf<std::string>()) return nb::cast(*text);
  if (const auto* dtype = value.GetIf<DType>()) return nb::cast(Name(*dtype));
  if (const auto* flag = value.GetIf<bool>()) return nb::bool_(*flag);
  const std::optional<Attribute> number = value.As(AttributeType::kScalar);
  if (!number) return nb::none();
  const Scalar& scalar = *number->GetIf<Scalar>();
  if (scalar.is_bool()) return nb::bool_(scalar.To<bool>());
  if (scalar.is_floating()) return nb::float_(scalar.To<double>());
  return scalar < 0 ? nb::int_(scalar.To<int64_t>()) : nb::int_(scalar.To<uint64_t>());
}

std::string PythonSignature(const Op& op) {
  std::string text = absl::StrCat(op.name(), "(");
  for (const InputSpec& input : op.inputs()) {
    absl::StrAppend(&text, input.name, input.optional ? "=None, " : ", ");
  }
  text += "*, ";
  for (const AttributeSpec& attribute : op.attributes()) {
    text += attribute.name;
    if (attribute.optional || attribute.default_value) {
      nb::object value = ToPython(attribute.default_value.value_or(Attribute()));
      // Before Python 3.12, inspect drops the comma of a tuple of one.
      if (PyTuple_Check(value.ptr())) value = nb::list(value);
      absl::StrAppend(&text, "=", nb::repr(value).c_str());
    }
    text += ", ";
  }
  const bool has_own_exact = op.FindAttribute("exact") >= 0 || op.FindInput("exact") >= 0;
  return text + "out=None, backend=None, queue=None" + (has_own_exact ? ")" : ", exact=False)");
}

void BindDeclarations(nb::module_& module) {
  module.def(
      "declaration", Declaration,
      "An op's inputs as (name, optional, is_operand, is_list), its attributes as (name, type, "
      "optional, default), its number of outputs, whether it is elementwise, and whether it has a "
      "gradient.");
  module.def("infer_with_layouts", InferWithLayouts,
             "As infer, given which inputs are channels-last: each output's (shape, dtype, "
             "whether it is channels-last).");
}

}  // namespace tenon::python
