#include "tenon/graph/graph.h"

#include <atomic>

#include "tenon/core/internal/guard.h"
#include "tenon/core/views.h"
#include "tenon/graph/internal/prepare.h"
#include "tenon/graph/internal/tracer.h"
#include "tenon/ops/dialects/call_as.h"

namespace tenon {
namespace {

using Results = absl::StatusOr<std::vector<Tensor>>;
using NodeFunction = std::function<Results(absl::Span<const Operand>, const CallOptions&)>;

class OwnedAttributes {
 public:
  explicit OwnedAttributes(absl::Span<const NamedAttribute> attributes) {
    for (const auto& [name, value] : attributes) kept_.emplace_back(name, value);
  }

  std::vector<NamedAttribute> Named() const {
    std::vector<NamedAttribute> named;
    named.reserve(kept_.size());
    for (const auto& [name, value] : kept_) named.push_back({name, value});
    return named;
  }

 private:
  std::vector<std::pair<std::string, Attribute>> kept_;
};

// `view` takes a tensor and the options.
NodeFunction Viewing(auto view) {
  return [view = std::move(view)](absl::Span<const Operand> inputs,
                                  const CallOptions& options) -> Results {
    if (inputs[0].tensor() == nullptr)
      return InvalidArgument("only a tensor has views, and this is ", inputs[0]);
    TENON_ASSIGN_OR_RETURN(Tensor result, view(*inputs[0].tensor(), options));
    return std::vector{std::move(result)};
  };
}

}  // namespace

struct Graph::Node {
  NodeFunction function;  // Null for an input.
  std::vector<Value> inputs = {};
  std::string name = {};
  // The last node that reads it, or past the end for an output's.
  size_t last_reader = 0;
};

struct Graph::State {
  // The operands refer into `results`.
  static absl::StatusOr<Operand> Read(const Value& value,
                                      absl::Span<const std::vector<Tensor>> results) {
    if (value.scalar_) return *value.scalar_;
    if (value.node_ < 0) return Operand();
    const std::vector<Tensor>& given = results[value.node_];
    if (std::cmp_less(value.result_, given.size())) return given[value.result_];
    return InvalidArgument("result ", value.result_, " of node ", value.node_,
                           " is used, but it has only ", given.size());
  }

  absl::Status Run(size_t index, const CallOptions& options,
                   absl::Span<std::vector<Tensor>> results) const {
    const Node& node = nodes[index];
    const std::string label =
        node.name.empty() ? absl::StrCat("node ", index) : absl::StrCat("node '", node.name, "'");
    if (internal::Tracer* tracer = internal::Tracer::Current()) tracer->set_origin(label);
    return internal::Guarded(label, [&]() -> absl::Status {
      internal::Operands operands;
      for (const Value& input : node.inputs) {
        TENON_ASSIGN_OR_RETURN(operands.emplace_back(), Read(input, results));
      }
      TENON_ASSIGN_OR_RETURN(results[index], node.function(operands, options));
      for (const Value& input : node.inputs) {
        if (input.node_ >= 0 && nodes[input.node_].last_reader == index)
          results[input.node_].clear();
      }
      return absl::OkStatus();
    });
  }

  static inline std::atomic<uint32_t> last_id = 0;

  const uint32_t id = ++last_id;
  std::vector<Node> nodes;
  std::vector<Value> outputs;
  size_t input_count = 0;
  absl::Status fault;
  const std::shared_ptr<internal::GraphStore> store = std::make_shared<internal::GraphStore>();
};

Graph::Graph() : state_(std::make_unique<State>()) {}
Graph::Graph(Graph&& other) noexcept : Graph() { std::swap(state_, other.state_); }
Graph& Graph::operator=(Graph&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}
Graph::~Graph() = default;

bool Graph::Check(const Value& value) {
  if (value.node_ < 0 || value.graph_ == state_->id) return value.node_ >= 0;
  state_->fault.Update(
      InvalidArgument("a value of another graph was used before node ", state_->nodes.size()));
  return false;
}

Graph::Value Graph::Add(Node node) {
  for (const Value& input : node.inputs) {
    if (!Check(input)) continue;
    size_t& last_reader = state_->nodes[input.node_].last_reader;
    last_reader = std::max(last_reader, state_->nodes.size());
  }
  Value value;
  value.graph_ = state_->id;
  value.node_ = static_cast<int32_t>(state_->nodes.size());
  state_->nodes.push_back(std::move(node));
  return value;
}

Graph::Value Graph::Input() {
  ++state_->input_count;
  return Add({nullptr});
}

Graph::Value Graph::Constant(const Tensor& tensor) {
  return Add({[tensor](absl::Span<const Operand>, const CallOptions&) -> Results {
    return std::vector{tensor};
  }});
}

Graph::Value Graph::Call(OpName op, absl::Span<const Value> inputs,
                         absl::Span<const NamedAttribute> attributes) {
  const auto call = [found = op.Resolve(), kept = OwnedAttributes(attributes)](
                        absl::Span<const Operand> operands, const CallOptions& options) -> Results {
    TENON_RETURN_IF_ERROR(found.status());
    return tenon::Call(**found, operands, kept.Named(), options);
  };
  return Add({call, {inputs.begin(), inputs.end()}});
}

Graph::Value Graph::CallAs(std::string_view dialect, std::string_view name,
                           absl::Span<const Value> inputs,
                           absl::Span<const NamedAttribute> attributes,
                           std::optional<int> num_outputs) {
  const auto call = [dialect = std::string(dialect), name = std::string(name),
                     kept = OwnedAttributes(attributes),
                     num_outputs](absl::Span<const Operand> operands, const CallOptions& options) {
    return tenon::CallAs(dialect, name, operands, kept.Named(), num_outputs, options);
  };
  return Add({call, {inputs.begin(), inputs.end()}});
}

Graph::Value Graph::Result(const Value& first, size_t index) {
  Value value = first;
  value.result_ = static_cast<int32_t>(std::min<size_t>(index, INT32_MAX));
  return value;
}

Graph::Value Graph::Reshape(const Value& x, IntSpan shape) {
  return Add({Viewing([shape = IntList(shape)](const Tensor& tensor, const CallOptions& options) {
                return tenon::Reshape(tensor, shape, options);
              }),
              {x}});
}

Graph::Value Graph::Permute(const Value& x, IntSpan axes) {
  return Add({Viewing([axes = IntList(axes)](const Tensor& tensor, const CallOptions&) {
                return tenon::Permute(tensor, axes);
              }),
              {x}});
}

Graph::Value Graph::Slice(const Value& x, int64_t axis, std::optional<int64_t> start,
                          std::optional<int64_t> stop, int64_t step) {
  return Add({Viewing([=](const Tensor& tensor, const CallOptions&) {
                return tenon::Slice(tensor, axis, start, stop, step);
              }),
              {x}});
}

Graph::Value Graph::Expand(const Value& x, IntSpan shape) {
  return Add({Viewing([shape = IntList(shape)](const Tensor& tensor, const CallOptions&) {
                return tenon::Expand(tensor, shape);
              }),
              {x}});
}

void Graph::Name(const Value& value, std::string_view name) {
  if (Check(value)) state_->nodes[value.node_].name = name;
}

void Graph::Output(const Value& value) {
  if (Check(value)) {
    state_->nodes[value.node_].last_reader = SIZE_MAX;
  } else {
    state_->fault.Update(InvalidArgument("output ", state_->outputs.size(), " is not a tensor"));
  }
  state_->outputs.push_back(value);
}

absl::StatusOr<PreparedGraph> Graph::Prepare(absl::Span<const Operand> inputs,
                                             const CallOptions& options) const {
  const auto evaluate = [&](absl::Span<const Tensor> symbols) {
    // Constants fold on the host, so the queue and the allocator are not theirs.
    return Evaluate(symbols, {.thread_pool = options.thread_pool,
                              .exact = options.exact,
                              .keep_stride_order = options.keep_stride_order});
  };
  return internal::PreparedGraphAccess::Prepare(evaluate, inputs, options, state_->store);
}

absl::StatusOr<std::vector<Tensor>> Graph::Evaluate(absl::Span<const Tensor> inputs,
                                                    const CallOptions& options) const {
  return internal::NoThrow([&]() -> Results {
    const State& state = *state_;
    TENON_RETURN_IF_ERROR(state.fault);
    if (inputs.size() != state.input_count) {
      return InvalidArgument(inputs.size(), " inputs were given, but the graph has ",
                             state.input_count);
    }
    std::vector<std::vector<Tensor>> results(state.nodes.size());
    for (size_t i = 0, input = 0; i < results.size(); ++i) {
      if (state.nodes[i].function == nullptr) {
        results[i] = {inputs[input++]};
      } else {
        TENON_RETURN_IF_ERROR(state.Run(i, options, absl::MakeSpan(results)));
      }
    }
    std::vector<Tensor> outputs;
    for (const Value& output : state.outputs) {
      TENON_ASSIGN_OR_RETURN(const Operand result, State::Read(output, results));
      outputs.push_back(*result.tensor());
    }
    return outputs;
  });
}

}  // namespace tenon
