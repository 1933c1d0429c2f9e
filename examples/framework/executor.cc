#include "executor.h"

namespace framework {
namespace {

absl::StatusOr<tenon::Tensor> Borrowed(const Array& array) {
  return tenon::Tensor::Borrow(tenon::Buffer{array.data},
                               {{array.shape.begin(), array.shape.end()}, array.dtype});
}

absl::StatusOr<tenon::Graph> Record(const std::vector<Node>& network) {
  tenon::Graph graph;
  std::vector<tenon::Graph::Value> values{graph.Input()};
  for (const Node& node : network) {
    std::vector<tenon::Graph::Value> inputs;
    for (const auto& input : node.inputs) {
      if (const auto* weight = std::get_if<Array>(&input)) {
        TENON_ASSIGN_OR_RETURN(const tenon::Tensor constant, Borrowed(*weight));
        inputs.push_back(graph.Constant(constant));
      } else if (const auto* value = std::get_if<Value>(&input)) {
        inputs.push_back(values.at(value->number));
      } else {
        inputs.emplace_back(std::get<tenon::Scalar>(input));
      }
    }
    values.push_back(graph.Call(node.op, inputs, node.attributes));
  }
  graph.Output(values.back());
  return graph;
}

}  // namespace

absl::StatusOr<Executor> Executor::Plan(const std::vector<Node>& network, const Array& input,
                                        Arena& arena, Workers& workers) {
  const tenon::CallOptions options{.allocator = &arena, .thread_pool = &workers};
  TENON_ASSIGN_OR_RETURN(const tenon::Graph graph, Record(network));
  TENON_ASSIGN_OR_RETURN(const tenon::Tensor x, Borrowed(input));
  TENON_ASSIGN_OR_RETURN(const tenon::PreparedGraph prepared, graph.Prepare({x}, options));

  Executor executor(prepared);
  executor.input_ = x;
  TENON_ASSIGN_OR_RETURN(executor.output_, tenon::Tensor::Empty(prepared.outputs()[0], options));
  TENON_ASSIGN_OR_RETURN(void* block, arena.Allocate(prepared.memory_bytes(), {}));
  executor.memory_ = {{block}, prepared.memory_bytes()};
  return executor;
}

}  // namespace framework
