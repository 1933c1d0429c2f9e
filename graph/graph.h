// Many calls, recorded once and then prepared for any shapes:
//
//   Graph graph;
//   const Graph::Value sum = graph.Call("add", {graph.Input(), graph.Constant(bias)});
//   graph.Output(graph.Call("gelu", {sum}));
//   TENON_ASSIGN_OR_RETURN(const PreparedGraph prepared, graph.Prepare({x}));
//   TENON_RETURN_IF_ERROR(prepared.Run({&x}, {&y}));
//
// Recording returns no errors. Prepare and Evaluate report them, with the node's name.
#pragma once

#include "tenon/graph/prepared_graph.h"  // IWYU pragma: export

namespace tenon {

class Graph {
 public:
  // A tensor that is yet to be computed, a scalar, or an absent input.
  class Value {
   public:
    Value() = default;
    template <typename T>
      requires std::is_constructible_v<Scalar, T>
    Value(T number) : scalar_(number) {}

   private:
    friend class Graph;

    uint32_t graph_ = 0;
    int32_t node_ = -1;
    int32_t result_ = 0;
    std::optional<Scalar> scalar_;
  };

  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  // The next of the tensors that a run is given.
  Value Input();

  // The tensor is shared, and must not change. It may be on the host whatever the graph's device.
  Value Constant(const Tensor& tensor);

  // Each gives the op's first output, and Result(first, 1) is its second.
  Value Call(OpName op, absl::Span<const Value> inputs,
             absl::Span<const NamedAttribute> attributes = {});
  Value CallAs(std::string_view dialect, std::string_view name, absl::Span<const Value> inputs,
               absl::Span<const NamedAttribute> attributes = {},
               std::optional<int> num_outputs = std::nullopt);
  static Value Result(const Value& first, size_t index);

  // As in views.h.
  Value Reshape(const Value& x, IntSpan shape);
  Value Permute(const Value& x, IntSpan axes);
  Value Slice(const Value& x, int64_t axis, std::optional<int64_t> start,
              std::optional<int64_t> stop, int64_t step = 1);
  Value Expand(const Value& x, IntSpan shape);

  // What errors and Explain call the node that gives `value`. By default that is its number.
  void Name(const Value& value, std::string_view name);

  // The next of the tensors that a run gives.
  void Output(const Value& value);

  // Inputs are tensors or TensorMetas with known sizes; no data is read. The graph runs on their
  // device. Graphs prepared from this one share their packed weights, and may outlive it. The
  // allocator and the thread pool in `options` must outlive them.
  //
  // It gives kFailedPrecondition where a shape depends on an input's values.
  absl::StatusOr<PreparedGraph> Prepare(absl::Span<const Operand> inputs,
                                        const CallOptions& options = {}) const;

  // Makes the calls one by one, with no preparation.
  absl::StatusOr<std::vector<Tensor>> Evaluate(absl::Span<const Tensor> inputs,
                                               const CallOptions& options = {}) const;

 private:
  struct Node;
  struct State;

  Value Add(Node node);
  bool Check(const Value& value);

  std::unique_ptr<State> state_;
};

}  // namespace tenon
