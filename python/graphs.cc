#include "tenon/python/graphs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "tenon/core/fallback.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/host_threads.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/thread_pool.h"
#include "tenon/graph/internal/prepare.h"
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/ops/dialects/internal/registry.h"
#include "tenon/plugin/c_api.h"
#include "tenon/python/pytorch.h"
#include "tenon/python/streams.h"
#include "tenon/python/tensor_import.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;

// The arrays of one call of a compiled function.
class GraphInputs {
 public:
  GraphInputs(const nb::list& arrays, int host_threads) : host_threads_(host_threads) {
    tensors_.reserve(arrays.size());
    for (const nb::handle array : arrays)
      tensors_.push_back(ImportTensor(array, {"compile", "an argument"}));
  }

  // All that a prepared graph depends on.
  nb::bytes Key() const {
    const internal::ScopedHostThreads threads(host_threads_);
    std::vector<int64_t> key{DefaultThreadPool().NumThreads(),
                             reinterpret_cast<intptr_t>(cpu::InstructionSet().data()),
                             static_cast<int64_t>(GetFallbackPolicy())};
    for (const Tensor& tensor : tensors_) {
      key.insert(key.end(), {static_cast<int64_t>(tensor.dtype()),
                             internal::DeviceAccess::Kind(tensor.device()), tensor.device().index(),
                             tensor.rank()});
      key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
      key.insert(key.end(), tensor.strides().begin(), tensor.strides().end());
    }
    return nb::bytes(key.data(), key.size() * sizeof(int64_t));
  }

  PreparedGraph Trace(const nb::callable& function, std::shared_ptr<internal::GraphStore> store,
                      std::optional<std::string_view> device, bool exact, bool autotune) const {
    const internal::ScopedHostThreads threads(host_threads_);
    const Queue queue = Queue::Current(device ? Unwrap(Device::Parse(*device)) : Device());
    std::exception_ptr raised;
    const auto traced =
        [&](absl::Span<const Tensor> symbols) -> absl::StatusOr<std::vector<Tensor>> {
      try {
        return CallOnSymbols(function, symbols);
      } catch (...) {
        raised = std::current_exception();
        return absl::CancelledError();
      }
    };
    auto prepared = internal::PreparedGraphAccess::Prepare(
        traced, std::vector<Operand>(tensors_.begin(), tensors_.end()),
        {.queue = queue.device().is_host() ? nullptr : &queue,
         .exact = exact,
         .autotune = autotune},
        std::move(store));
    if (raised) std::rethrow_exception(raised);
    return Unwrap(std::move(prepared));
  }

  nb::list Run(const PreparedGraph& graph, bool gives_host_tensors) const {
    CallQueues queues(nullptr);
    absl::InlinedVector<const Tensor*, 8> inputs;
    for (const BoundTensor& tensor : tensors_) {
      queues.Add(tensor);
      inputs.push_back(&tensor);
    }
    absl::InlinedVector<Tensor, 2> outputs(graph.outputs().size());
    queues.Run([&](const Queue* queue) -> absl::Status {
      const internal::ScopedHostThreads threads(host_threads_);
      for (size_t i = 0; gives_host_tensors && i < outputs.size(); ++i) {
        TensorMeta meta = graph.outputs()[i];
        meta.device = Device();
        TENON_ASSIGN_OR_RETURN(outputs[i], Tensor::Empty(meta));
      }
      return graph.Run(inputs, internal::PointersTo(absl::MakeSpan(outputs)), {}, queue);
    });
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (tensors_[i].pytorch_base.is_valid() && internal::PreparedGraphAccess::Writes(graph, i)) {
        pytorch::IncrementVersion(tensors_[i].pytorch_base);
      }
    }
    return ToBound(outputs, queues);
  }

 private:
  static nb::list ToBound(absl::Span<const Tensor> tensors, const CallQueues& queues) {
    nb::list list;
    for (const Tensor& tensor : tensors) {
      BoundTensor bound{tensor};
      queues.MarkWritten(bound);
      list.append(std::move(bound));
    }
    return list;
  }

  static std::vector<Tensor> CallOnSymbols(const nb::callable& function,
                                           absl::Span<const Tensor> symbols) {
    std::vector<Tensor> results;
    for (const nb::handle result : function(ToBound(symbols, CallQueues(nullptr)))) {
      results.push_back(ImportTensor(result, {"compile", "a result"}));
    }
    return results;
  }

  int host_threads_;
  std::vector<BoundTensor> tensors_;
};

// For each tensor of bytes, a hash of a few of them. It notices an update of a whole tensor that
// was made behind its framework's back.
nb::list SampledHashes(const nb::list& tensors) {
  constexpr int64_t kSamples = 4;
  nb::list hashes;
  for (const nb::handle item : tensors) {
    const auto& bytes = nb::cast<const BoundTensor&>(item);
    uint64_t hash = 0;
    for (int64_t i = 0; i < kSamples && bytes.numel() > 0; ++i) {
      const int64_t offset = bytes.numel() * i / kSamples;
      uint64_t word = 0;
      std::memcpy(&word, bytes.data<uint8_t>() + offset,
                  std::min<int64_t>(sizeof(word), bytes.numel() - offset));
      hash = (std::rotl(hash, 29) ^ word) * 0x9E3779B97F4A7C15;
    }
    hashes.append(hash);
  }
  return hashes;
}

// The names of a mapping's inputs, and whether its output is variadic. None if there is no mapping.
nb::object DescribeMapping(std::string_view dialect, std::string_view name) {
  const absl::StatusOr<const internal::MappingSpec*> spec = internal::FindMapping(dialect, name);
  if (!spec.ok()) return nb::none();
  nb::list inputs;
  for (const internal::HostInput& input : (*spec)->inputs) inputs.append(input.name);
  return nb::make_tuple(inputs, (*spec)->has_variadic_output);
}

}  // namespace

void BindGraphs(nb::module_& module) {
  nb::class_<internal::GraphStore>(module, "GraphStore").def(nb::init<>());
  nb::class_<PreparedGraph>(module, "PreparedGraph").def("explain", &PreparedGraph::Explain);
  nb::class_<GraphInputs>(module, "GraphInputs")
      .def(nb::init<const nb::list&, int>(), "arrays"_a, "host_threads"_a)
      .def("key", &GraphInputs::Key)
      .def("trace", &GraphInputs::Trace, "function"_a, "store"_a, "device"_a.none(), "exact"_a,
           "autotune"_a)
      .def("run", &GraphInputs::Run, "graph"_a, "gives_host_tensors"_a);
  module.def("is_tracing", [] { return internal::CallRecorder::current != nullptr; });
  module.def(
      "as_input", [](nb::handle array) { return ImportTensor(array, {"compile", "a weight"}); },
      "array"_a);
  module.def("sampled_hashes", SampledHashes, "tensors"_a);
  module.def("describe_mapping", DescribeMapping, "dialect"_a, "name"_a);
  module.def("c_interface_address", [] { return reinterpret_cast<uintptr_t>(TenonGetApi()); });
}

}  // namespace tenon::python
