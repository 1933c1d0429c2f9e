// The extension module tenon._tenon. The package's __init__.py is its public face.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/python/arguments.h"
#include "tenon/python/call_as.h"
#include "tenon/python/debug_binding.h"
#include "tenon/python/declarations.h"
#include "tenon/python/gil.h"
#include "tenon/python/gradients.h"
#include "tenon/python/graphs.h"
#include "tenon/python/op_function.h"
#include "tenon/python/tensor_binding.h"
#include "tenon/tenon.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;

nb::list InferShapes(std::string_view name, const nb::args& inputs, const nb::kwargs& keywords) {
  const Op& op = *Unwrap(FindOp(name));
  Arguments arguments(op, Arguments::Inputs::kMetadata);
  arguments.AddAll(inputs, keywords);
  nb::list outputs;
  for (const TensorMeta& meta : Unwrap(Infer(op, arguments.inputs(), arguments.attributes()))) {
    outputs.append(nb::make_tuple(ToTuple(meta.shape), Name(meta.dtype)));
  }
  return outputs;
}

std::string ExplainCall(std::string_view name, const nb::args& inputs, const nb::kwargs& keywords) {
  const Op& op = *Unwrap(FindOp(name));
  Arguments arguments(op, Arguments::Inputs::kTensors);
  arguments.AddAll(inputs, keywords);
  if (arguments.out().is_valid())
    Raise(PyExc_TypeError, "explain: it writes nothing, so it takes no out");
  CallOptions options = arguments.options();
  CallQueues queues(options.queue);
  arguments.AddInputsTo(queues);
  std::string text;
  queues.Run([&](const Queue* queue) -> absl::Status {
    options.queue = queue;
    TENON_ASSIGN_OR_RETURN(text, Explain(op, arguments.inputs(), arguments.attributes(), options));
    return absl::OkStatus();
  });
  return text;
}

template <typename Items, typename Convert = std::identity>
nb::list ToList(const Items& items, Convert convert = {}) {
  nb::list list;
  for (const auto& item : items) list.append(std::invoke(convert, item));
  return list;
}

// Builds a tenon.TraceRecord without running any Python code. That would also run the handler of a
// pending signal, and a hook's exception never reaches the caller.
nb::object NewRecord(nb::handle type, const TraceEvent& event) {
  nb::object record = type.attr("__new__")(type);
  const nb::object fields = record.attr("__dict__");
  fields["op"] = event.op;
  fields["backend"] = event.kernel.backend;
  fields["layout"] = Name(event.kernel.layout);
  fields["dtype"] = Name(event.kernel.dtype);
  fields["device"] = event.device.ToString();
  fields["copies"] = event.copies;
  fields["seconds"] = event.seconds;
  fields["fallback_from"] =
      event.fallback_from ? std::optional(event.fallback_from->ToString()) : std::nullopt;
  return record;
}

// Appends a record to a list after each op, until it is closed.
class Tracer {
 public:
  Tracer(const nb::list& records, const nb::type_object& record_type) {
    struct Target {
      nb::list records;
      nb::object record_type;
    };
    // Hooks run, and may be released, on threads that do not hold the GIL.
    const std::shared_ptr<Target> target(new Target{records, record_type}, [](Target* released) {
      const nb::gil_scoped_acquire locked;
      delete released;
    });
    trace_.emplace([target](const TraceEvent& event) {
      const nb::gil_scoped_acquire locked;
      target->records.append(NewRecord(target->record_type, event));
    });
  }

  void Close() { trace_.reset(); }

 private:
  std::optional<ScopedTrace> trace_;
};

void Synchronize(const Queue& queue) {
  Check(WithoutGil([&] { return queue.Synchronize(); }));
}

void BindQueue(nb::module_& module) {
  nb::class_<Queue>(module, "Queue", "A new queue on `device`, or the host's own stream `handle`.")
      .def(
          "__init__",
          [](Queue* self, std::string_view name, std::optional<uintptr_t> handle) {
            const Device device = Unwrap(Device::Parse(name));
            new (self) Queue(handle ? Queue(device, std::bit_cast<void*>(*handle))
                                    : Unwrap(Queue::Create(device)));
          },
          "device"_a, "handle"_a = nb::none())
      .def_prop_ro("device", [](const Queue& self) { return self.device().ToString(); })
      .def_prop_ro("handle",
                   [](const Queue& self) { return std::bit_cast<uintptr_t>(self.handle()); })
      .def("synchronize", Synchronize,
           "Waits for the queue, and raises any error that it recorded.")
      .attr("__module__") = "tenon";
  module.def(
      "synchronize",
      [](std::string_view device) { SynchronizeDevice(Unwrap(Device::Parse(device))); },
      "device"_a = "cpu",
      "Waits for the device's current queue, and for PyTorch's current stream.");
}

void BindRegistry(nb::module_& module) {
  module.def("op_function",
             [](std::string_view name) { return OpFunction(*Unwrap(FindOp(name))); });
  module.def(
      "load_plugin",
      [](nb::handle path) {
        const auto encoded = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(path));
        const std::string_view name(encoded.c_str(), encoded.size());
        Check(WithoutGil([&] { return LoadPlugin(name); }));
      },
      "path"_a);
  module.def("load_plugins_from_environment", [] { Check(LoadPluginsFromEnvironment()); });
  module.def("ops", [] { return ToList(Ops(), &Op::name); }, "The names of the ops.");
  module.def(
      "devices", [] { return ToList(Devices(), &Device::ToString); }, "The names of the devices.");
  module.def(
      "kernels",
      [] {
        return ToList(Kernels(), [](const KernelInfo& kernel) {
          return nb::make_tuple(kernel.op, kernel.key.backend, Name(kernel.key.layout),
                                Name(kernel.key.dtype));
        });
      },
      "A tuple (op, backend, layout, dtype) for each kernel.");
  module.def(
      "infer", InferShapes,
      "infer(op, *[(shape, dtype)], **attributes): each output's (shape, dtype). -1 is unknown.");
  module.def("explain", ExplainCall,
             "explain(op, *inputs, **attributes): how a kernel is chosen for the call, as text.");
}

void BindSettings(nb::module_& module) {
  module.def(
      "set_backend_preference",
      [](const std::vector<std::string>& backends) { Check(SetBackendPreference(backends)); },
      "backends"_a, "Tries these backends first, in order. An empty list restores the default.");
  module.def("get_backend_preference", BackendPreference,
             "Every backend, in the order they are tried.");
  module.def(
      "set_fallback_policy",
      [](std::string_view policy) { SetFallbackPolicy(Unwrap(ParseFallbackPolicy(policy))); },
      "policy"_a, "'deny', 'warn' or 'allow' running a call on the host when its device cannot.");
  module.def(
      "get_fallback_policy", [] { return Name(GetFallbackPolicy()); }, "It starts as 'deny'.");
  module.def(
      "set_num_threads", [](int count) { Check(SetNumThreads(count)); }, "count"_a,
      "Sets the number of threads for CPU kernels; 0 restores the default.");
  module.def(
      "get_num_threads", [] { return DefaultThreadPool().NumThreads(); },
      "The threads that a call from here may use.");
  module.def(
      "instruction_sets", [] { return ToList(cpu::InstructionSets()); },
      "The vector instruction sets that this machine can use, best first.");
  module.def("get_instruction_set", cpu::InstructionSet, "The one that CPU kernels use.");
  module.def(
      "set_instruction_set", [](std::string_view name) { Check(cpu::SetInstructionSet(name)); },
      "name"_a, "Chooses one of instruction_sets(). Results do not change.");
}

void BindModule(nb::module_& module) {
  // Tensors that are alive at exit are the user's business.
  nb::set_leak_warnings(false);
  BindTensor(module);
  BindQueue(module);
  BindRegistry(module);
  BindDeclarations(module);
  BindGradients(module);
  BindSettings(module);
  BindDebugAids(module);
  BindCallAs(module);
#ifndef TENON_INTERNAL_WITHOUT_GRAPHS
  BindGraphs(module);
#endif
  nb::class_<Tracer>(module, "Tracer")
      .def(nb::init<const nb::list&, const nb::type_object&>())
      .def("close", &Tracer::Close);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_tenon, module) { tenon::python::BindModule(module); }
