#include "tenon/python/call_as.h"

#include <nanobind/stl/string_view.h>

#include "tenon/ops/dialects/call_as.h"
#include "tenon/ops/dialects/internal/registry.h"
#include "tenon/python/arguments.h"
#include "tenon/python/streams.h"
#include "tenon/python/tensor_import.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;

std::optional<Attribute> ToAttribute(nb::handle value) {
  if (value.is_none()) return Attribute();
  if (PyUnicode_Check(value.ptr())) return ViewOf(value);
  if (PyBytes_Check(value.ptr())) {  // As ONNX holds a string.
    return std::string(PyBytes_AS_STRING(value.ptr()), PyBytes_GET_SIZE(value.ptr()));
  }
  if (const std::optional<Scalar> scalar = ToScalar(value)) return *scalar;
  if (const std::optional<Dims> integers = ToIntegers(value, /*none_is_unknown=*/false)) {
    return IntList(*integers);
  }
  if (!nb::hasattr(value, "tolist")) return std::nullopt;
  const nb::object plain = value.attr("tolist")();
  return nb::hasattr(plain, "tolist") ? std::nullopt : ToAttribute(plain);
}

// A host's arguments, converted. It keeps alive all that they refer to.
class HostArguments {
 public:
  HostArguments(const internal::MappingSpec& spec, std::string_view op) : spec_(spec), op_(op) {}

  void AddInput(nb::handle value) {
    const internal::HostInput* declared = spec_.InputAt(inputs_.size());
    if (declared == nullptr || value.is_none()) {  // CallAs reports one too many.
      inputs_.emplace_back();
    } else if (IsNumPyScalar(value) && !declared->or_attribute) {
      // Where the host has only tensors, this is one of rank 0, and its dtype counts.
      AddTensor(value.attr("__array__")());
    } else if (const std::optional<Scalar> scalar = ToScalar(value)) {
      inputs_.emplace_back(*scalar);
    } else {
      AddTensor(value);
    }
  }

  void AddAttribute(nb::handle key, nb::handle value) {
    if (!PyUnicode_Check(key.ptr())) RaiseWrongType(op_, "an attribute's name", key, "a string");
    const std::string_view name = names_.emplace_front(ViewOf(key));
    const int attribute = spec_.FindAttribute(name);
    const int input = spec_.FindInput(name);
    if (input >= 0 && !value.is_none() && spec_.inputs[input].or_attribute &&
        !spec_.inputs[input].is_operand) {
      return SetTensorAttribute(input, value);
    }
    if (attribute >= 0 && !value.is_none() &&
        spec_.attributes[attribute].type == AttributeType::kDType) {
      return attributes_.push_back({name, DTypeName(value)});
    }
    // Any other is ignored or refused by its name, whatever it holds.
    std::optional<Attribute> converted =
        attribute >= 0 || input >= 0 ? ToAttribute(value) : Attribute();
    if (!converted) {
      RaiseWrongType(op_, absl::StrCat("attribute ", name), value,
                     "a number, a string or a list of integers");
    }
    attributes_.push_back({name, *std::move(converted)});
  }

  absl::Span<const Operand> inputs() const { return inputs_; }
  absl::Span<const NamedAttribute> attributes() const { return attributes_; }
  CallQueues& queues() { return queues_; }

 private:
  Operand Imported(nb::handle value, size_t input) {
    const BoundTensor& tensor =
        tensors_.emplace_front(ImportTensor(value, {op_, spec_.InputName(input)}));
    queues_.Add(tensor);
    return tensor;
  }

  void AddTensor(nb::handle value) { inputs_.push_back(Imported(value, inputs_.size())); }

  void SetTensorAttribute(size_t input, nb::handle value) {
    const bool is_onnx_proto = nb::hasattr(value, "raw_data");
    const nb::object array = is_onnx_proto
                                 ? nb::module_::import_("onnx.numpy_helper").attr("to_array")(value)
                                 : nb::borrow(value);
    inputs_.resize(std::max(inputs_.size(), input + 1));
    inputs_[input] = Imported(array, input);
  }

  const internal::MappingSpec& spec_;
  std::string_view op_;
  std::vector<Operand> inputs_;
  std::vector<NamedAttribute> attributes_;
  std::forward_list<BoundTensor> tensors_;
  CallQueues queues_{nullptr};
  std::forward_list<std::string> names_;
};

std::optional<int> ToCount(std::string_view op, nb::handle value) {
  if (value.is_none()) return std::nullopt;
  const std::optional<Scalar> number = ToScalar(value);
  if (!number || !number->is_integer() || !number->IsExactIn(DType::kInt32)) {
    RaiseWrongType(op, "num_outputs", value, "a small integer or None");
  }
  return number->To<int>();
}

nb::list CallAsHost(std::string_view dialect, std::string_view name, nb::handle inputs,
                    nb::handle attributes, nb::handle num_outputs, bool exact) {
  HostArguments arguments(*Unwrap(internal::FindMapping(dialect, name)), name);
  if (!IsSequence(inputs)) RaiseWrongType(name, "inputs", inputs, "a list");
  if (!nb::hasattr(attributes, "items")) RaiseWrongType(name, "attributes", attributes, "a dict");
  for (const nb::handle input : inputs) arguments.AddInput(input);
  for (const nb::handle item : attributes.attr("items")()) {
    arguments.AddAttribute(nb::object(item[0]), nb::object(item[1]));
  }
  const std::optional<int> count = ToCount(name, num_outputs);
  std::vector<Tensor> outputs;
  arguments.queues().Run([&](const Queue* queue) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(outputs,
                           CallAs(dialect, name, arguments.inputs(), arguments.attributes(), count,
                                  {.queue = queue, .exact = exact}));
    return absl::OkStatus();
  });
  nb::list list;
  for (Tensor& output : outputs) {
    BoundTensor result{std::move(output)};
    arguments.queues().MarkWritten(result);
    list.append(std::move(result));
  }
  return list;
}

}  // namespace

void BindCallAs(nb::module_& module) {
  module.def(
      "call_as", CallAsHost, "dialect"_a, "name"_a, "inputs"_a.none(), "attributes"_a.none(),
      "num_outputs"_a = nb::none(), nb::kw_only(), "exact"_a = false,
      "Runs an op of 'onnx', 'paddle' or 'aten' under that host's own name and attributes.\n\n"
      "`inputs` go in the host's order, with None for an absent one. It returns a list of\n"
      "outputs, the optional ones only where `num_outputs` asks for them.");
}

}  // namespace tenon::python
