// A network of ops, prepared once as a tenon graph and then run with no allocation.
#pragma once

#include <string>
#include <variant>

#include "resources.h"

namespace framework {

// Values are numbered: 0 is the network's input, and i + 1 is the output of node i.
struct Value {
  size_t number;
};

struct Node {
  std::string op;
  std::vector<std::variant<Value, tenon::Scalar, Array>> inputs;  // An Array is a weight.
  std::vector<tenon::NamedAttribute> attributes = {};
};

class Executor {
 public:
  // Each run reads `input` where it lies. It must outlive the executor, as must the weights,
  // `arena` and `workers`.
  static absl::StatusOr<Executor> Plan(const std::vector<Node>& network, const Array& input,
                                       Arena& arena, Workers& workers);

  absl::Status Run() { return graph_.Run({&input_}, {&output_}, memory_); }

  // The last node's output, which each run overwrites.
  const tenon::Tensor& output() const { return output_; }
  const tenon::PreparedGraph& graph() const { return graph_; }

 private:
  explicit Executor(const tenon::PreparedGraph& graph) : graph_(graph) {}

  tenon::PreparedGraph graph_;
  tenon::Tensor input_;
  tenon::Tensor output_;
  tenon::ScratchMemory memory_;
};

}  // namespace framework
