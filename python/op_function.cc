#include "tenon/python/op_function.h"

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/python/arguments.h"
#include "tenon/python/gil.h"
#include "tenon/python/streams.h"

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
    if (!tensor->device().is_host()) return false;
    if (previous == nullptr || previous->shape() != tensor->shape()) {
      most_outputs *= static_cast<double>(tensor->numel());
    }
    previous = tensor;
  }
  return op.is_elementwise() && most_outputs <= kBriefElements;
}

// A tenon.Tensor for one output: the caller's, a view of the caller's array, or an undefined one.
nb::object OutputObject(const Op& op, nb::handle given, const Queue* queue) {
  const bool is_given = given.is_valid() && !given.is_none();
  if (const BoundTensor* tensor = is_given ? AsTensor(given) : nullptr) {
    AwaitWriter(*tensor, queue);
    return nb::borrow(given);
  }
  if (is_given) return nb::cast(ImportTensor(given, op.name(), "out", queue));
  static const nb::handle type = nb::type<BoundTensor>();
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<BoundTensor>(object)) BoundTensor;
  nb::inst_mark_ready(object);
  return object;
}

nb::object CallOp(const Op& op, const Arguments& arguments) {
  const internal::Attributes attributes = arguments.Bind();
  const size_t count = op.outputs().size();
  const nb::handle out = arguments.out();
  const bool is_list = out.is_valid() && (PyTuple_Check(out.ptr()) || PyList_Check(out.ptr()));
  if (out.is_valid() && (is_list ? nb::len(out) : 1) != count) {
    Raise(PyExc_TypeError, op.name(), ": out must hold ", count, " tensors: ", op.Signature());
  }
  const Queue* queue = arguments.options().queue;
  absl::InlinedVector<nb::object, 2> results;
  internal::OutputPointers outputs;
  for (size_t i = 0; i < count; ++i) {
    results.push_back(is_list ? OutputObject(op, out[i], queue) : OutputObject(op, out, queue));
    outputs.push_back(nb::inst_ptr<BoundTensor>(results.back()));
  }

  const auto call = [&] {
    return internal::CallBound(op, arguments.inputs(), attributes, outputs, arguments.options());
  };
  Check(IsBrief(op, arguments.inputs()) ? call() : WithoutGil(call));
  for (const nb::object& result : results) {
    BoundTensor& tensor = *nb::inst_ptr<BoundTensor>(result);
    tensor.written_on.reset();
    if (queue != nullptr && queue->device() == tensor.device()) tensor.written_on = *queue;
  }

  if (count == 1) return std::move(results[0]);
  nb::list list;
  for (const nb::object& result : results) list.append(result);
  return nb::tuple(list);
}

// The raw calling convention, as packing *args and **kwargs would cost more than a small op does.
PyObject* Invoke(PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* names) {
  try {
    const Op& op = *static_cast<const Op*>(PyCapsule_GetPointer(self, nullptr));
    Arguments arguments(op, Arguments::Inputs::kTensors);
    // The queue comes first, since importing an input tells its owner the stream.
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

nb::object MakeOpFunction(const Op& op) {
  // Python keeps pointers into this for good.
  struct Definition {
    std::string name;
    std::string doc;
    PyMethodDef method;
  };
  static auto* const definitions = new std::forward_list<Definition>;
  Definition& definition = definitions->emplace_front();
  definition.name = op.name();
  definition.doc = absl::StrCat(op.Signature(), "\n\n", op.doc(),
                                "\n\nAlso takes out=None, backend=None and queue=None.");
  definition.method = {definition.name.c_str(),
                       reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Invoke)),
                       METH_FASTCALL | METH_KEYWORDS, definition.doc.c_str()};
  const nb::capsule self(&op);
  PyObject* function = PyCFunction_NewEx(&definition.method, self.ptr(), nb::str("tenon").ptr());
  if (function == nullptr) throw nb::python_error();
  return nb::steal(function);
}

}  // namespace tenon::python
