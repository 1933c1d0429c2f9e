#include "tenon/python/tensor_binding.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "tenon/core/dlpack.h"
#include "tenon/python/gil.h"
#include "tenon/python/streams.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;
using IntPair = std::pair<int, int>;

PyTypeObject* tensor_type = nullptr;

// A consumer renames the capsule that it takes, so an unclaimed one is known by its name.
template <typename Managed>
constexpr const char* kFreshName =
    std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
template <typename Managed>
constexpr const char* kUsedName =
    std::is_same_v<Managed, DLManagedTensor> ? "used_dltensor" : "used_dltensor_versioned";

template <typename Managed>
Managed* Claim(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFreshName<Managed>) == 0) return nullptr;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFreshName<Managed>));
  PyCapsule_SetName(capsule, kUsedName<Managed>);
  return managed;
}

template <typename Managed>
nb::object ToCapsule(const absl::StatusOr<Managed*>& managed) {
  if (!managed.ok()) Raise(PyExc_BufferError, managed.status().message());
  PyObject* capsule = PyCapsule_New(*managed, kFreshName<Managed>, [](PyObject* self) {
    const nb::error_scope pending;
    if (auto* unclaimed = Claim<Managed>(self)) unclaimed->deleter(unclaimed);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  (*managed)->deleter(*managed);
  throw nb::python_error();
}

nb::object AskForCapsule(nb::handle method, nb::handle stream) {
  const auto name = [](const char* text) { return nb::steal(PyUnicode_InternFromString(text)); };
  // Made once and never released: they are needed until the interpreter is gone.
  static PyObject* const version =
      nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION).release().ptr();
  static PyObject* const names =
      nb::make_tuple(name("stream"), name("max_version")).release().ptr();
  // Even None is spelled out: left out, PyTorch takes it that no stream needs to wait.
  const std::array values{stream.ptr(), version};
  if (PyObject* capsule = PyObject_Vectorcall(method.ptr(), values.data(), 0, names))
    return nb::steal(capsule);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();  // A producer from before DLPack 1.0 takes no max_version.
  return stream.is_none() ? method() : method("stream"_a = stream);
}

nb::object CapsuleOf(nb::handle object, std::string_view function, std::string_view argument,
                     const Queue* queue) {
  if (PyCapsule_CheckExact(object.ptr())) return nb::borrow(object);
  static PyObject* const method_name = PyUnicode_InternFromString("__dlpack__");
  const nb::object method = nb::getattr(object, method_name, nb::none());
  if (method.is_none()) {
    Raise(
        PyExc_TypeError, function, ": ", argument, " is a ", Py_TYPE(object.ptr())->tp_name,
        ", but must be a tenon.Tensor or have __dlpack__, as NumPy arrays and PyTorch tensors do");
  }
  try {
    return AskForCapsule(method, StreamArgument(object, queue));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_RuntimeError)) throw;
    Raise(PyExc_ValueError, function, ": ", argument,
          " cannot be shared through DLPack: ", nb::str(error.value()).c_str());
  }
}

IntPair DLPackDevice(const BoundTensor& tensor) {
  const DLDevice device = Unwrap(ToDLDevice(tensor.device()));
  return {device.device_type, device.device_id};
}

nb::object ExportTensor(const BoundTensor& tensor, const nb::object& stream,
                        std::optional<IntPair> max_version, std::optional<IntPair> device,
                        std::optional<bool> copy) {
  const std::optional<Queue> consumer = ConsumerQueue(tensor.device(), stream);
  if (device && *device != DLPackDevice(tensor)) {
    Raise(PyExc_BufferError, "the tensor is on ", tensor.device(), "; move it with .to() first");
  }
  const bool copies = copy.value_or(false);
  const Queue queue = tensor.queue();
  const Tensor exported =
      copies ? Unwrap(tensor.Clone(tensor.layout(), {.queue = &queue})) : Tensor(tensor);
  if (consumer) HandOver(queue, *consumer);
  if (!max_version || max_version->first < 1) return ToCapsule(ToLegacyDLPack(exported));
  const absl::StatusOr<DLManagedTensorVersioned*> managed = ToDLPack(exported);
  if (managed.ok() && copies) (*managed)->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return ToCapsule(managed);
}

nb::object ToArray(nb::handle_t<BoundTensor> self, const nb::object& dtype,
                   const nb::object& copy) {
  const Tensor& tensor = *AsTensor(self);
  if (tensor.dtype() == DType::kBFloat16) {
    Raise(PyExc_TypeError,
          "NumPy has no bfloat16; use torch.from_dlpack, or another DLPack consumer");
  }
  if (!tensor.device().is_host()) {
    Raise(PyExc_TypeError, "the tensor is on ", tensor.device(), "; move it with .to('cpu') first");
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object view = numpy.attr("from_dlpack")(self);
  // NumPy 1 has no copy=None.
  if (copy.is_none()) return numpy.attr("asarray")(view, "dtype"_a = dtype);
  return numpy.attr("array")(view, "dtype"_a = dtype, "copy"_a = copy);
}

BoundTensor MoveTo(const BoundTensor& tensor, std::string_view device) {
  const Device target = Unwrap(Device::Parse(device));
  if (target == tensor.device()) return tensor;
  // So the copy also meets any error that the tensor's own queue has recorded.
  if (tensor.written_on)
    Check(WithoutGil([queue = tensor.queue()] { return queue.Synchronize(); }));
  return {Unwrap(WithoutGil([&] { return tensor.To(target); }))};
}

}  // namespace

BoundTensor* AsTensor(nb::handle object) {
  const bool is_tensor = Py_TYPE(object.ptr()) == tensor_type && nb::inst_ready(object);
  return is_tensor ? nb::inst_ptr<BoundTensor>(object) : nullptr;
}

BoundTensor ImportTensor(nb::handle object, std::string_view function, std::string_view argument,
                         const Queue* queue) {
  if (const BoundTensor* tensor = AsTensor(object)) return *tensor;
  const nb::object capsule = CapsuleOf(object, function, argument, queue);
  absl::StatusOr<Tensor> tensor;
  if (auto* versioned = Claim<DLManagedTensorVersioned>(capsule.ptr())) {
    tensor = FromDLPack(versioned);
  } else if (auto* legacy = Claim<DLManagedTensor>(capsule.ptr())) {
    tensor = FromDLPack(legacy);
  } else {
    tensor = InvalidArgument(capsule.is(object) ? "it is not" : "its __dlpack__ did not return",
                             " an unused DLPack capsule");
  }
  if (!tensor.ok()) {
    Raise(ExceptionFor(tensor.status().code()), function, ": ", argument, ": ",
          tensor.status().message());
  }
  return {*std::move(tensor)};
}

nb::tuple ToTuple(IntSpan values) {
  nb::list list;
  for (const int64_t value : values) list.append(value);
  return nb::tuple(list);
}

void BindTensor(nb::module_& module) {
  nb::class_<BoundTensor> type(module, "Tensor", "A strided view of memory on one device.",
                               nb::is_final());
  type.def_prop_ro("shape", [](const BoundTensor& self) { return ToTuple(self.shape()); })
      .def_prop_ro(
          "strides", [](const BoundTensor& self) { return ToTuple(self.strides()); },
          "In elements, not bytes.")
      .def_prop_ro("dtype", [](const BoundTensor& self) { return Name(self.dtype()); })
      .def_prop_ro("layout", [](const BoundTensor& self) { return Name(self.layout()); })
      .def_prop_ro("device", [](const BoundTensor& self) { return self.device().ToString(); })
      .def("to", MoveTo, "device"_a, "A tensor on `device`: a copy, unless this one is there.")
      .def("__dlpack__", ExportTensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", DLPackDevice)
      .def("__array__", ToArray, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__", [](const BoundTensor& self) {
        return absl::StrCat("<tenon.Tensor ", self.meta(), ">");
      });
  type.attr("__module__") = "tenon";
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());

  module.def(
      "from_dlpack",
      [](nb::handle array) { return ImportTensor(array, "from_dlpack", "its argument"); },
      "array"_a.none(),
      "A Tensor on the memory of anything that has __dlpack__. Nothing is copied.");
}

}  // namespace tenon::python
