// An ONNX node, copied out of ONNX Runtime's graph, as a call in tenon's ONNX dialect.
#pragma once

#include <map>

#include "tenon/hosts/onnxruntime/interfaces.h"

namespace tenon::onnxruntime {

using ValuesByName = std::map<std::string, TenonValue>;

class Node {
 public:
  // Throws, with the reason, if tenon cannot run it.
  explicit Node(Ort::ConstNode node);

  // `values` has its inputs, and gains its outputs. The node must outlive the graph.
  void AddTo(TenonGraph* graph, ValuesByName& values) const;

 private:
  struct Attribute {
    std::string name;
    TenonAttributeType type = TENON_ATTRIBUTE_NONE;
    int64_t integer = 0;
    float real = 0;
    std::string string = {};
    std::vector<int64_t> integers = {};
  };

  void Read(Ort::ConstOpAttr attribute);
  TenonError* Describe(const std::vector<TenonValue>& inputs, std::vector<TenonValue>& outputs,
                       const auto& use) const;

  std::string op_;
  std::string name_;
  // An absent one has no name.
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<Attribute> attributes_;
  // The attribute that is a tensor, if any. The dialect takes it as the last input.
  Ort::Value tensor_{nullptr};
};

}  // namespace tenon::onnxruntime
