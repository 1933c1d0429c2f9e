#include "tenon/python/op_function.h"

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/python/arguments.h"
#include "tenon/python/declarations.h"
#include "tenon/python/gil.h"
#include "tenon/python/pytorch.h"
#include "tenon/python/streams.h"
#include "tenon/python/tensor_import.h"

namespace tenon::python {
namespace {

// Winning the GIL back can take a whole switch interval, so brief calls keep it. Only an
// elementwise op's work can be bounded from its inputs.
bool IsBrief(const Op& op, absl::Span<const Operand> inputs) {
  constexpr double kBriefElements = 1 << 14;
  double most_outputs = 1;
  const Tensor* previous = nullptr;
  for (const Operand& input : inputs) {
    const Tensor* tensor = input.tensor();
    if (tensor == nullptr) continue;
    if (previous == nullptr || previous->shape() != tensor->shape()) {
      most_outputs *= static_cast<double>(tensor->numel());
    }
    previous = tensor;
  }
  return op.is_elementwise() && most_outputs <= kBriefElements;
}

// What an op's Python function points into, for good.
struct Definition {
  const Op& op;
  std::string name;
  std::string doc;
  PyMethodDef method = {};
  nb::object function = {};
  // Set for an op with two inputs and one output, whose attributes all have defaults.
  std::optional<internal::Attributes> defaults = std::nullopt;
};

// A function's `self` is a module that points to its definition. With any other kind of object,
// pickle would take the function for a method, and not save it by its name.
const Definition*& DefinitionIn(PyObject* self) {
  return *static_cast<const Definition**>(PyModule_GetState(self));
}

nb::object NewSelf(const Definition& definition) {
  static PyModuleDef kind = {.m_base = PyModuleDef_HEAD_INIT,
                             .m_name = "tenon",
                             .m_doc = nullptr,
                             .m_size = sizeof(void*),
                             .m_methods = nullptr,
                             .m_slots = nullptr,
                             .m_traverse = nullptr,
                             .m_clear = nullptr,
                             .m_free = nullptr};
  PyObject* self = PyModule_Create(&kind);
  if (self == nullptr) throw nb::python_error();
  DefinitionIn(self) = &definition;
  return nb::steal(self);
}

nb::object NewTensorObject() {
  static const nb::handle type = nb::type<BoundTensor>();
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<BoundTensor>(object)) BoundTensor;
  nb::inst_mark_ready(object);
  return object;
}

void RunOnHost(const Op& op, absl::Span<const Operand> inputs,
               absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
               const CallOptions& options) {
  const auto call = [&] { return internal::CallBound(op, inputs, attributes, outputs, options); };
  Check(IsBrief(op, inputs) ? call() : WithoutGil(call));
}

// The commonest call, f(x, y) on host tensors of tenon's own, has nothing to convert or bind. Any
// other gives no object.
nb::object TryTwoTensors(const Definition& function, PyObject* const* values) {
  const Tensor* x = AsTensor(values[0]);
  const Tensor* y = AsTensor(values[1]);
  if (!function.defaults || x == nullptr || y == nullptr || !x->device().is_host()) return {};
  nb::object result = NewTensorObject();
  RunOnHost(function.op, {*x, *y}, *function.defaults, {nb::inst_ptr<BoundTensor>(result)}, {});
  return result;
}

// A tenon.Tensor for one output: the caller's, a view of the caller's array, or an undefined one.
nb::object OutputObject(const Op& op, nb::handle given, const Queue* queue) {
  if (!given.is_valid() || given.is_none()) return NewTensorObject();
  if (AsTensor(given) != nullptr) return nb::borrow(given);
  return nb::cast(ImportTensor(given, {op.name(), "out", ImportUse::kOutput, queue}));
}

nb::object CallOp(const Op& op, const Arguments& arguments) {
  const internal::Attributes attributes = arguments.Bind();
  const size_t count = op.outputs().size();
  const nb::handle out = arguments.out();
  const bool is_list = out.is_valid() && IsSequence(out);
  if (out.is_valid() && (is_list ? nb::len(out) : 1) != count) {
    Raise(PyExc_TypeError, op.name(), ": out must hold ", count, " tensors: ", op.Signature());
  }
  const Queue* queue = arguments.options().queue;
  CallQueues queues(queue);
  arguments.AddInputsTo(queues);
  absl::InlinedVector<nb::object, 2> results;
  internal::OutputPointers outputs;
  for (size_t i = 0; i < count; ++i) {
    results.push_back(is_list ? OutputObject(op, out[i], queue) : OutputObject(op, out, queue));
    auto* output = nb::inst_ptr<BoundTensor>(results.back());
    outputs.push_back(output);
    queues.Add(*output);
  }

  if (queues.has_device_tensors()) {
    queues.Run([&](const Queue* chosen) {
      CallOptions options = arguments.options();
      options.queue = chosen;
      return internal::CallBound(op, arguments.inputs(), attributes, outputs, options);
    });
  } else {
    RunOnHost(op, arguments.inputs(), attributes, outputs, arguments.options());
  }
  for (const nb::object& result : results) {
    BoundTensor& tensor = *nb::inst_ptr<BoundTensor>(result);
    queues.MarkWritten(tensor);
    if (tensor.pytorch_base.is_valid()) pytorch::IncrementVersion(tensor.pytorch_base);
  }

  if (count == 1) return std::move(results[0]);
  nb::list list;
  for (const nb::object& result : results) list.append(result);
  return nb::tuple(list);
}

// The raw calling convention, as packing *args and **kwargs would cost more than a small op does.
PyObject* Invoke(PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* names) {
  try {
    const auto& function = *DefinitionIn(self);
    if (positional == 2 && names == nullptr) {
      if (nb::object result = TryTwoTensors(function, values)) return result.release().ptr();
    }
    const Op& op = function.op;
    Arguments arguments(op, Arguments::Inputs::kTensors);
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      if (PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, i), "queue") != 0) continue;
      arguments.AddKeyword(PyTuple_GET_ITEM(names, i), values[positional + i]);
    }
    for (Py_ssize_t i = 0; i < positional; ++i) arguments.AddPositional(values[i]);
    for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
      arguments.AddKeyword(PyTuple_GET_ITEM(names, i), values[positional + i]);
    }
    return CallOp(op, arguments).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    const absl::Status status = internal::CurrentExceptionAsStatus();
    PyErr_SetString(ExceptionFor(status.code()), std::string(status.message()).c_str());
  }
  return nullptr;
}

}  // namespace

nb::object OpFunction(const Op& op) {
  static auto* const definitions = new std::forward_list<Definition>;
  for (const Definition& known : *definitions) {
    if (&known.op == &op && known.function.is_valid()) return known.function;
  }
  Definition& definition = definitions->emplace_front(
      Definition{op, std::string(op.name()),
                 absl::StrCat(PythonSignature(op), "\n--\n\n", op.Signature(), "\n\n", op.doc(),
                              "\n\nAlso takes out=None, backend=None, queue=None, exact=False and "
                              "keep_stride_order=False.")});
  if (internal::Attributes defaults; op.inputs().size() == 2 && !op.takes_list() &&
                                     op.outputs().size() == 1 &&
                                     internal::BindAttributes(op, {}, &defaults).ok()) {
    definition.defaults = std::move(defaults);
  }
  definition.method = {definition.name.c_str(),
                       reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Invoke)),
                       METH_FASTCALL | METH_KEYWORDS, definition.doc.c_str()};
  const nb::object self = NewSelf(definition);
  PyObject* function = PyCFunction_NewEx(&definition.method, self.ptr(), nb::str("tenon").ptr());
  if (function == nullptr) throw nb::python_error();
  return definition.function = nb::steal(function);
}

}  // namespace tenon::python
