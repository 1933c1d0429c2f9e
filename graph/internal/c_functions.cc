// Graphs in the C interface.
#include "tenon/core/internal/host_threads.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/graph/graph.h"
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/ops/dialects/internal/registry.h"
#include "tenon/plugin/internal/c_values.h"
#include "tenon/plugin/internal/host_request.h"
#include "tenon/plugin/internal/request.h"

struct TenonGraph {
  using Value = tenon::Graph::Value;

  TenonValue Number(const Value& value) {
    values.push_back(value);
    return static_cast<TenonValue>(values.size()) - 1;
  }

  absl::StatusOr<Value> Find(TenonValue number) const {
    if (number == TENON_ABSENT) return Value();
    if (number >= 0 && std::cmp_less(number, values.size())) return values[number];
    return tenon::InvalidArgument("the graph has no value ", number);
  }

  tenon::Graph graph;
  std::vector<Value> values;
};

struct TenonPreparedGraph {
  // It holds the adapters of the host's allocator and thread pool.
  std::unique_ptr<tenon::internal::Request> request;
  tenon::PreparedGraph graph;
  std::vector<TenonTensor> outputs = {};
  std::string explanation = graph.Explain();
  int thread_count = tenon::DefaultThreadPool().NumThreads();
  std::string_view instruction_set = tenon::cpu::InstructionSet();
};

namespace tenon::internal {
namespace {

// Runs `body` unless one of `pointers` is null.
TenonError* Given(std::initializer_list<const void*> pointers, const auto& body) noexcept {
  return ForC([&]() -> absl::Status {
    if (std::ranges::count(pointers, nullptr) != 0)
      return InvalidArgument("a graph, or the place for a result, is null");
    return body();
  });
}

TenonError* WithRequest(const void* graph, const TenonRequest* request, const auto& body) noexcept {
  return Given({graph}, [&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const TenonRequest given, ReadSized(request, "the request"));
    const ScopedHostThreads threads(given.host_thread_count);
    auto arguments = std::make_unique<Request>();
    TENON_RETURN_IF_ERROR(arguments->Read(given));
    for (size_t i = 0; const Operand& input : arguments->inputs()) {
      if (input.tensor() == nullptr) return InvalidArgument("input ", i, " is not a tensor");
      ++i;
    }
    TENON_RETURN_IF_ERROR(body(arguments));
    return arguments != nullptr ? arguments->HandOver(given.outputs) : absl::OkStatus();
  });
}

absl::StatusOr<std::vector<NamedAttribute>> AttributesOf(const TenonNode& node) {
  TENON_ASSIGN_OR_RETURN(const auto given,
                         ReadArray(node.attributes, node.attribute_count, "attributes"));
  std::vector<NamedAttribute> attributes;
  for (const TenonAttribute* attribute : given) {
    TENON_ASSIGN_OR_RETURN(attributes.emplace_back(), ReadAttribute(attribute));
  }
  return attributes;
}

TenonError* CreateGraph(TenonGraph** graph) noexcept {
  return Given({static_cast<const void*>(graph)}, [&] {
    *graph = std::make_unique<TenonGraph>().release();
    return absl::OkStatus();
  });
}

TenonError* AddInput(TenonGraph* graph, TenonValue* value) noexcept {
  return Given({graph, value}, [&] {
    *value = graph->Number(graph->graph.Input());
    return absl::OkStatus();
  });
}

TenonError* AddConstant(TenonGraph* graph, const TenonInput* constant, TenonValue* value) noexcept {
  return Given({graph, value}, [&]() -> absl::Status {
    TenonRequest request{};
    request.input_count = 1;
    request.inputs = &constant;
    Request read;
    TENON_RETURN_IF_ERROR(read.Read(request));
    const Operand& given = read.inputs()[0];
    if (given.is_absent()) return InvalidArgument("a constant must be a tensor or a scalar");
    *value = graph->Number(given.is_scalar() ? Graph::Value(given.scalar())
                                             : graph->graph.Constant(*given.tensor()));
    return absl::OkStatus();
  });
}

TenonError* AddCall(TenonGraph* graph, const TenonNode* given) noexcept {
  return Given({graph}, [&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const TenonNode node, ReadSized(given, "the node"));
    TENON_ASSIGN_OR_RETURN(const auto numbers, ReadArray(node.inputs, node.input_count, "inputs"));
    TENON_RETURN_IF_ERROR(ReadArray(node.outputs, node.output_count, "outputs").status());
    TENON_ASSIGN_OR_RETURN(const std::vector<NamedAttribute> attributes, AttributesOf(node));
    std::vector<Graph::Value> inputs;
    for (const TenonValue number : numbers) {
      TENON_ASSIGN_OR_RETURN(inputs.emplace_back(), graph->Find(number));
    }
    const Graph::Value first =
        node.dialect == nullptr
            ? graph->graph.Call(ReadString(node.op), inputs, attributes)
            : graph->graph.CallAs(node.dialect, ReadString(node.op), inputs, attributes,
                                  static_cast<int>(node.output_count));
    graph->graph.Name(first, ReadString(node.name));
    for (size_t i = 0; i < node.output_count; ++i)
      node.outputs[i] = graph->Number(Graph::Result(first, i));
    return absl::OkStatus();
  });
}

TenonError* AddView(TenonGraph* graph, TenonView kind, TenonValue x, const int64_t* numbers,
                    size_t count, TenonValue* value) noexcept {
  return Given({graph, value}, [&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const IntSpan given, ReadArray(numbers, count, "numbers"));
    TENON_ASSIGN_OR_RETURN(const Graph::Value whole, graph->Find(x));
    if (kind == TENON_VIEW_SLICE && count == 3) {
      *value = graph->Number(graph->graph.Slice(whole, given[0], given[1], given[2]));
    } else if (kind == TENON_VIEW_RESHAPE) {
      *value = graph->Number(graph->graph.Reshape(whole, given));
    } else if (kind == TENON_VIEW_PERMUTE) {
      *value = graph->Number(graph->graph.Permute(whole, given));
    } else if (kind == TENON_VIEW_EXPAND) {
      *value = graph->Number(graph->graph.Expand(whole, given));
    } else {
      return InvalidArgument("there is no view ", kind, " of ", count, " numbers");
    }
    return absl::OkStatus();
  });
}

TenonError* AddOutput(TenonGraph* graph, TenonValue value) noexcept {
  return Given({graph}, [&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Graph::Value output, graph->Find(value));
    graph->graph.Output(output);
    return absl::OkStatus();
  });
}

TenonError* PrepareGraph(const TenonGraph* graph, const TenonRequest* request, const char* device,
                         TenonPreparedGraph** prepared) noexcept {
  return WithRequest(prepared != nullptr ? graph : nullptr, request,
                     [&](std::unique_ptr<Request>& given) -> absl::Status {
                       CallOptions options = given->options();
                       Queue queue;
                       if (device != nullptr && options.queue == nullptr) {
                         TENON_ASSIGN_OR_RETURN(const Device place, Device::Parse(device));
                         queue = Queue::Current(place);
                         options.queue = place.is_host() ? nullptr : &queue;
                       }
                       TENON_ASSIGN_OR_RETURN(const PreparedGraph ready,
                                              graph->graph.Prepare(given->inputs(), options));
                       auto made = std::make_unique<TenonPreparedGraph>(std::move(given), ready);
                       for (const TensorMeta& output : ready.outputs())
                         made->outputs.push_back(ToC(output));
                       *prepared = made.release();
                       return absl::OkStatus();
                     });
}

TenonError* RunGraph(const TenonPreparedGraph* prepared, const TenonRequest* request,
                     TenonBuffer memory) noexcept {
  return WithRequest(prepared, request, [&](const std::unique_ptr<Request>& given) {
    std::vector<const Tensor*> inputs;
    for (const Operand& input : given->inputs()) inputs.push_back(input.tensor());
    const ScratchMemory block{{memory.handle, memory.byte_offset},
                              memory.handle != nullptr ? prepared->graph.memory_bytes() : 0};
    return prepared->graph.Run(inputs, PointersTo(absl::MakeSpan(given->outputs())), block,
                               given->options().queue);
  });
}

TenonError* EvaluateGraph(const TenonGraph* graph, const TenonRequest* request) noexcept {
  return WithRequest(graph, request, [&](const std::unique_ptr<Request>& given) -> absl::Status {
    std::vector<Tensor> inputs;
    for (const Operand& input : given->inputs()) inputs.push_back(*input.tensor());
    TENON_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                           graph->graph.Evaluate(inputs, given->options()));
    if (results.size() != given->outputs().size() ||
        std::ranges::any_of(given->outputs(), &Tensor::defined)) {
      return InvalidArgument("the outputs must be ", results.size(), " nulls");
    }
    // A result may be a view of what the host has only lent.
    for (size_t i = 0; i < results.size(); ++i) {
      TENON_ASSIGN_OR_RETURN(given->outputs()[i], results[i].Clone(kContiguous, given->options()));
    }
    return absl::OkStatus();
  });
}

TenonError* CheckMapping(const TenonNode* given) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const TenonNode node, ReadSized(given, "the node"));
    TENON_ASSIGN_OR_RETURN(const MappingSpec* spec,
                           FindMapping(ReadString(node.dialect), ReadString(node.op)));
    TENON_ASSIGN_OR_RETURN(const std::vector<NamedAttribute> attributes, AttributesOf(node));
    return CheckAgainstMapping(*spec, node.input_count, attributes,
                               static_cast<int>(node.output_count));
  });
}

[[maybe_unused]] const bool kHasGraphFunctions = [] {
  TenonApi& api = TheApi();
  api.create_graph = CreateGraph;
  api.destroy_graph = [](TenonGraph* graph) { delete graph; };
  api.graph_input = AddInput;
  api.graph_constant = AddConstant;
  api.graph_call = AddCall;
  api.graph_view = AddView;
  api.graph_output = AddOutput;
  api.prepare_graph = PrepareGraph;
  api.destroy_prepared_graph = [](TenonPreparedGraph* prepared) { delete prepared; };
  api.graph_output_meta = [](const TenonPreparedGraph* prepared, size_t index) {
    return prepared != nullptr && index < prepared->outputs.size() ? &prepared->outputs[index]
                                                                   : nullptr;
  };
  api.graph_memory_bytes = [](const TenonPreparedGraph* prepared) {
    return prepared != nullptr ? prepared->graph.memory_bytes() : 0;
  };
  api.run_graph = RunGraph;
  api.explain_graph = [](const TenonPreparedGraph* prepared) {
    return prepared != nullptr ? prepared->explanation.c_str() : "";
  };
  api.graph_is_stale = [](const TenonPreparedGraph* prepared, int32_t host_thread_count) {
    const ScopedHostThreads threads(host_thread_count);
    return prepared == nullptr || prepared->thread_count != DefaultThreadPool().NumThreads() ||
           prepared->instruction_set != cpu::InstructionSet();
  };
  api.evaluate_graph = EvaluateGraph;
  api.check_mapping = CheckMapping;
  return true;
}();

}  // namespace
}  // namespace tenon::internal
