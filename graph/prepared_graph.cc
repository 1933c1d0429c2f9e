#include "tenon/graph/prepared_graph.h"

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/tracing.h"
#include "tenon/graph/internal/prepare.h"
#include "tenon/graph/internal/product.h"
#include "tenon/graph/internal/run_arguments.h"
#include "tenon/graph/internal/schedule.h"
#include "tenon/graph/internal/whole_reduction.h"

namespace tenon {
namespace {

// The device of the inputs that are not the host's, or else the queue's.
absl::StatusOr<Device> DeviceFor(absl::Span<const Operand> inputs, const CallOptions& options) {
  Device device = options.queue != nullptr ? options.queue->device() : Device();
  for (size_t i = 0; const Operand& input : inputs) {
    if (input.meta() == nullptr || (input.tensor() != nullptr && !input.tensor()->defined())) {
      return InvalidArgument("input ", i, " is not a tensor");
    }
    const Device own = input.meta()->device;
    if (!own.is_host() && !device.is_host() && own != device) {
      return InvalidArgument("input ", i, " is on ", own, ", but the graph is on ", device);
    }
    if (!own.is_host()) device = own;
    ++i;
  }
  if (internal::IsSymbolic(device))
    return InvalidArgument("a graph cannot be prepared for the values of one that is being traced");
  return device;
}

}  // namespace

struct PreparedGraph::State {
  absl::Status Run(absl::Span<const Tensor* const> given, absl::Span<Tensor* const> results,
                   ScratchMemory memory, const CallOptions& own) const {
    if (given.size() != inputs.size() || results.size() != outputs.size()) {
      return InvalidArgument(given.size(), " inputs and ", results.size(),
                             " outputs were given, but the graph has ", inputs.size(), " and ",
                             outputs.size());
    }
    const DeviceContext ctx(device, own);
    TENON_RETURN_IF_ERROR(ctx.status());
    const bool has_memory = memory.buffer.handle != nullptr || memory.bytes != 0;
    if (has_memory && (memory.buffer.handle == nullptr || memory.bytes < schedule.memory_bytes())) {
      return InvalidArgument("the memory is null or has ", memory.bytes,
                             " bytes, but the graph needs ", schedule.memory_bytes());
    }
    internal::RunArguments arguments(device, own, given, results);
    for (int i = 0; i < std::ssize(inputs); ++i) {
      TENON_RETURN_IF_ERROR(arguments.CheckInput(i, inputs[i], writes_input[i]));
    }
    for (int i = 0; i < std::ssize(outputs); ++i)
      TENON_RETURN_IF_ERROR(arguments.CheckOutput(i, outputs[i]));
    internal::GraphStore::Block block;
    if (!has_memory && schedule.memory_bytes() > 0) {
      TENON_RETURN_IF_ERROR(store->Lend(schedule.memory_bytes(), ctx, block));
      memory.buffer = block.buffer();
    }
    TENON_RETURN_IF_ERROR(
        schedule.Run([&](const internal::Storage& storage) { return arguments.BufferOf(storage); },
                     memory.buffer, own, internal::IsTracing()));
    return arguments.Deliver();
  }

  Device device;
  std::string backend;
  std::optional<Queue> queue;
  CallOptions options;
  std::shared_ptr<internal::GraphStore> store;
  std::vector<Tensor> inputs;  // With no memory.
  std::vector<bool> writes_input;
  std::vector<TensorMeta> outputs;
  size_t call_count = 0;
  internal::Schedule schedule;
};

absl::StatusOr<PreparedGraph> internal::PreparedGraphAccess::Prepare(
    PreparedGraph::Function function, absl::Span<const Operand> inputs, const CallOptions& options,
    std::shared_ptr<GraphStore> store) {
  return NoThrow([&]() -> absl::StatusOr<PreparedGraph> {
    const ScopedFloatMode mode(options.exact);
    const auto state = std::make_shared<PreparedGraph::State>();
    TENON_ASSIGN_OR_RETURN(state->device, DeviceFor(inputs, options));
    state->options = options;
    state->options.backend = state->backend = options.backend;
    if (options.queue != nullptr) state->options.queue = &state->queue.emplace(*options.queue);
    // What a caller's allocator gave must not outlive the graphs that were prepared with it.
    state->store = options.allocator == nullptr ? std::move(store) : std::make_shared<GraphStore>();

    Recorded recorded;
    {
      Tracer tracer(state->device, state->options);
      std::vector<Tensor> symbols;
      for (const Operand& input : inputs) {
        TENON_ASSIGN_OR_RETURN(symbols.emplace_back(), tracer.Declare(Storage::kInput, input));
        state->inputs.push_back(Hollow(symbols.back(), state->device));
      }
      TENON_ASSIGN_OR_RETURN(const std::vector<Tensor> results, function(symbols));
      state->call_count = tracer.recorded().nodes.size();
      TENON_ASSIGN_OR_RETURN(state->outputs, tracer.Return(results));
      TENON_RETURN_IF_ERROR(SplitWholeReductions(tracer));
      recorded = std::move(tracer.recorded());
    }
    state->writes_input = recorded.WrittenInputs();
    const Target target{state->device, state->options, *state->store, PackingAllowance(recorded)};
    TENON_ASSIGN_OR_RETURN(state->schedule, Schedule::Of(std::move(recorded), target));
    return PreparedGraph(state);
  });
}

bool internal::PreparedGraphAccess::Writes(const PreparedGraph& graph, size_t input) {
  return graph.state_->writes_input[input];
}

absl::StatusOr<PreparedGraph> PreparedGraph::Trace(Function function,
                                                   absl::Span<const Operand> inputs,
                                                   const CallOptions& options) {
  return internal::NoThrow([&] {
    return internal::PreparedGraphAccess::Prepare(function, inputs, options,
                                                  std::make_shared<internal::GraphStore>());
  });
}

absl::Span<const TensorMeta> PreparedGraph::outputs() const { return state_->outputs; }
size_t PreparedGraph::memory_bytes() const { return state_->schedule.memory_bytes(); }

absl::Status PreparedGraph::Run(absl::Span<const Tensor* const> inputs,
                                absl::Span<Tensor* const> outputs, const ScratchMemory& memory,
                                const Queue* queue) const {
  return internal::NoThrow([&] {
    const internal::ScopedFloatMode mode(state_->options.exact);
    const internal::Tracer::Pause pause;
    CallOptions own = state_->options;
    if (queue != nullptr) own.queue = queue;
    return state_->Run(inputs, outputs, memory, own);
  });
}

std::string PreparedGraph::Explain() const {
  return absl::StrCat(state_->call_count, " calls on ", state_->device,
                      state_->options.exact ? ", exact" : "", ", in ",
                      state_->schedule.Explain(""));
}

}  // namespace tenon
