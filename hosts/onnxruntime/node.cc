#include "tenon/hosts/onnxruntime/node.h"

#include <utility>

namespace tenon::onnxruntime {
namespace {

[[noreturn]] void Refuse(std::string reason) {
  throw Ort::Exception(std::move(reason), ORT_NOT_IMPLEMENTED);
}

void ThrowUnlessOk(const Ort::Status& status) {
  if (!status.IsOK()) Refuse(status.GetErrorMessage());
}

std::vector<std::string> NamesOf(const std::vector<Ort::ConstValueInfo>& values) {
  std::vector<std::string> names;
  for (const Ort::ConstValueInfo& value : values) {
    names.push_back(value != nullptr ? value.GetName() : "");
    if (names.back().empty()) continue;
    const Ort::ConstTypeInfo type = value.TypeInfo();
    if (type.GetONNXType() != ONNX_TYPE_TENSOR ||
        !ToDLPack(type.GetTensorTypeAndShapeInfo().GetElementType())) {
      Refuse("tenon has no type for " + names.back());
    }
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

}  // namespace

TenonError* Node::Describe(const std::vector<TenonValue>& inputs, std::vector<TenonValue>& outputs,
                           const auto& use) const {
  std::vector<TenonAttribute> attributes;
  std::vector<const TenonAttribute*> pointers;
  attributes.reserve(attributes_.size());
  pointers.reserve(attributes_.size());
  for (const Attribute& each : attributes_) {
    attributes.push_back({sizeof(TenonAttribute),
                          each.name.c_str(),
                          each.type,
                          each.integer,
                          each.real,
                          {},
                          each.string.c_str(),
                          each.integers.data(),
                          each.integers.size()});
    pointers.push_back(&attributes.back());
  }
  const TenonNode node{sizeof(TenonNode), "onnx",        op_.c_str(),     name_.c_str(),
                       inputs.size(),     inputs.data(), pointers.size(), pointers.data(),
                       outputs.size(),    outputs.data()};
  return use(&node);
}

Node::Node(Ort::ConstNode node) : op_(node.GetOperatorType()), name_(node.GetName()) {
  if (const std::string domain = node.GetDomain(); !domain.empty() && domain != "ai.onnx")
    Refuse("it is of the domain " + domain);
  inputs_ = NamesOf(node.GetInputs());
  outputs_ = NamesOf(node.GetOutputs());
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) Read(attribute);

  std::vector<TenonValue> outputs(outputs_.size());
  const auto check = [&] {
    return Describe(std::vector<TenonValue>(inputs_.size()), outputs, Tenon().check_mapping);
  };
  // A version whose meaning differs from the newest has a mapping of its own.
  const std::string newest = std::exchange(op_, op_ + "." + std::to_string(node.GetSinceVersion()));
  TenonError* error = check();
  if (error != nullptr && Tenon().error_code(error) == TENON_NOT_FOUND) {
    Tenon().free_error(error);
    op_ = newest;
    error = check();
  }
  if (error != nullptr && Tenon().error_code(error) == TENON_NOT_FOUND) {
    Tenon().free_error(error);
    Refuse("it has no mapping");
  }
  Check(error);
}

void Node::Read(Ort::ConstOpAttr attribute) {
  Attribute read{attribute.GetName()};
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      read.type = TENON_ATTRIBUTE_INT64;
      ThrowUnlessOk(attribute.GetValue(read.integer));
      break;
    case ORT_OP_ATTR_FLOAT:
      read.type = TENON_ATTRIBUTE_DOUBLE;
      ThrowUnlessOk(attribute.GetValue(read.real));
      break;
    case ORT_OP_ATTR_STRING:
      read.type = TENON_ATTRIBUTE_STRING;
      ThrowUnlessOk(attribute.GetValue(read.string));
      break;
    case ORT_OP_ATTR_INTS:
      read.type = TENON_ATTRIBUTE_INT_LIST;
      ThrowUnlessOk(attribute.GetValueArray(read.integers));
      break;
    case ORT_OP_ATTR_TENSOR:
      return ThrowUnlessOk(attribute.GetTensorAttributeAsOrtValue(tensor_));
    default:
      Refuse("tenon has no type for its attribute " + read.name);
  }
  attributes_.push_back(std::move(read));
}

void Node::AddTo(TenonGraph* graph, ValuesByName& values) const {
  std::vector<TenonValue> inputs;
  inputs.reserve(inputs_.size() + 1);
  for (const std::string& name : inputs_)
    inputs.push_back(name.empty() ? TENON_ABSENT : values.at(name));
  if (tensor_ != nullptr)
    Check(Tenon().graph_constant(graph, Lent(tensor_, /*read_only=*/true).input(),
                                 &inputs.emplace_back()));
  std::vector<TenonValue> outputs(outputs_.size());
  Check(Describe(inputs, outputs,
                 [&](const TenonNode* node) { return Tenon().graph_call(graph, node); }));
  for (size_t i = 0; i < outputs.size(); ++i) values[outputs_[i]] = outputs[i];
}

}  // namespace tenon::onnxruntime
