#include "tenon/python/arguments.h"

#include "absl/strings/strip.h"
#include "tenon/python/lookup.h"

namespace tenon::python {

std::string_view ViewOf(nb::handle text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

bool IsNumPyScalar(nb::handle value) { return DerivesFrom(value.type(), "numpy.generic"); }

namespace {

Scalar IntegerOf(PyObject* integer) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return value;
  const uint64_t large = PyLong_AsUnsignedLongLong(integer);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  const double nearest = PyLong_AsDouble(integer);
  if (PyErr_Occurred() == nullptr) return Scalar::HugeInteger(nearest);
  PyErr_Clear();
  return Scalar::HugeInteger(overflow * std::numeric_limits<double>::infinity());
}

std::optional<Scalar> PlainScalar(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_Check(object)) return IntegerOf(object);
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  return std::nullopt;
}

}  // namespace

std::optional<Scalar> ToScalar(nb::handle value) {
  const std::optional<Scalar> scalar = PlainScalar(value);
  return scalar || !IsNumPyScalar(value) ? scalar : PlainScalar(value.attr("item")());
}

bool IsSequence(nb::handle value) {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

std::optional<Dims> ToIntegers(nb::handle value, bool none_is_unknown) {
  if (!IsSequence(value)) return std::nullopt;
  Dims integers;
  for (const nb::handle item : value) {
    const std::optional<Scalar> number =
        none_is_unknown && item.is_none() ? kUnknownDim : ToScalar(item);
    if (!number || !number->is_integer() || !number->IsExactIn(DType::kInt64)) return std::nullopt;
    integers.push_back(number->To<int64_t>());
  }
  return integers;
}

std::string DTypeName(nb::handle value) {
  const nb::str text(PyType_Check(value.ptr()) ? nb::object(value.attr("__name__"))
                                               : nb::borrow(value));
  return std::string(absl::StripPrefix(ViewOf(text), "torch."));
}

Arguments::Arguments(const Op& op, Inputs kind) : op_(op), kind_(kind) {
  for (size_t i = 0; i < op.inputs().size(); ++i) inputs_.emplace_back();
}

void RaiseWrongType(std::string_view op, std::string_view name, nb::handle value,
                    std::string_view wanted) {
  constexpr size_t kLongestShown = 80;
  const nb::str text = nb::repr(value);
  Raise(PyExc_TypeError, op, ": ", name, " is ", ViewOf(text).substr(0, kLongestShown),
        ", but must be ", wanted);
}

void Arguments::AddPositional(nb::handle value) {
  if (positional_ == op_.inputs().size()) {
    Raise(PyExc_TypeError, op_.name(), ": it takes ", op_.inputs().size(),
          " inputs by position, and attributes by name: ", op_.Signature());
  }
  SetInput(positional_++, value);
}

void Arguments::AddKeyword(nb::handle name, nb::handle value) {
  const std::string_view key = ViewOf(name);
  if (const int input = op_.FindInput(key); input >= 0) {
    if (std::cmp_less(input, positional_)) {
      Raise(PyExc_TypeError, op_.name(), ": ", key, " is given both by position and by name");
    }
    SetInput(input, value);
  } else if ((key == "exact" || key == "keep_stride_order") && kind_ == Inputs::kTensors &&
             op_.FindAttribute(key) < 0) {
    const std::optional<Scalar> flag = value.is_none() ? false : ToScalar(value);
    if (!flag || !flag->is_bool()) RaiseWrongType(op_.name(), key, value, "True or False");
    (key == "exact" ? options_.exact : options_.keep_stride_order) = flag->To<bool>();
  } else if (kind_ == Inputs::kMetadata || (key != "out" && key != "backend" && key != "queue")) {
    attributes_.push_back({key, ToAttribute(key, value)});
  } else if (value.is_none()) {
    return;
  } else if (key == "out") {
    out_ = value;
  } else if (key == "backend") {
    if (!PyUnicode_Check(value.ptr())) RaiseWrongType(op_.name(), key, value, "a string");
    options_.backend = ViewOf(value);
  } else if (!nb::try_cast(value, options_.queue)) {
    RaiseWrongType(op_.name(), key, value, "a tenon.Queue");
  }
}

internal::Attributes Arguments::AddAll(nb::handle inputs, const nb::dict& keywords) {
  if (const nb::str queue("queue"); keywords.contains(queue) && kind_ == Inputs::kTensors) {
    AddKeyword(queue, keywords[queue]);
  }
  for (const nb::handle input : inputs) AddPositional(input);
  for (const auto& [name, value] : keywords) AddKeyword(name, value);
  return Bind();
}

void Arguments::SetInput(size_t index, nb::handle value) {
  const InputSpec& input = op_.inputs()[index];
  if (!input.is_list) [[likely]] {
    inputs_[index] = ToOperand(input.name, value);
    return;
  }
  if (!IsSequence(value) || nb::len(value) == 0) {
    RaiseWrongType(op_.name(), input.name, value, "a list or tuple of one or more arrays");
  }
  // Another thread could empty a list while the call runs.
  list_ = nb::tuple(value);
  inputs_.resize(index);
  for (const nb::handle item : list_) inputs_.push_back(ToOperand(input.name, item));
}

Operand Arguments::ToOperand(std::string_view name, nb::handle value) {
  if (const BoundTensor* tensor = AsTensor(value)) return *tensor;
  if (value.is_none()) return {};
  if (const std::optional<Scalar> scalar = ToScalar(value)) return *scalar;
  if (kind_ == Inputs::kMetadata) return metas_.emplace_front(ToMeta(name, value));
  const ImportRequest request{op_.name(), name, ImportUse::kInput, options_.queue};
  return imported_.emplace_front(value, request).tensor;
}

void Arguments::AddInputsTo(CallQueues& queues) const {
  for (const Operand& input : inputs_) {
    // ToOperand gives an operand no other kind of tensor.
    if (input.tensor() != nullptr) queues.Add(*static_cast<const BoundTensor*>(input.tensor()));
  }
}

TensorMeta Arguments::ToMeta(std::string_view name, nb::handle value) const {
  const bool is_pair = IsSequence(value) && nb::len(value) == 2;
  const std::optional<Dims> shape =
      is_pair ? ToIntegers(value[0], /*none_is_unknown=*/true) : std::nullopt;
  if (!shape) RaiseWrongType(op_.name(), name, value, "a (shape, dtype) pair or a scalar");
  const absl::StatusOr<DType> dtype = ParseDType(DTypeName(value[1]));
  if (!dtype.ok()) Raise(PyExc_ValueError, op_.name(), ": ", name, ": ", dtype.status().message());
  return {*shape, *dtype};
}

Attribute Arguments::ToAttribute(std::string_view name, nb::handle value) const {
  const int index = op_.FindAttribute(name);
  if (index < 0 || value.is_none()) return {};  // Binding reports an unknown name.
  const AttributeType type = op_.attributes()[index].type;
  if (type == AttributeType::kDType) return DTypeName(value);
  if (const std::optional<Scalar> scalar = PlainScalar(value)) return *scalar;
  if (PyUnicode_Check(value.ptr())) return ViewOf(value);
  // As in PyTorch, None in an adaptive pool's output_size keeps the input's size.
  if (const std::optional<Dims> integers = ToIntegers(value, name == "output_size")) {
    return IntList(*integers);
  }
  // NumPy's scalars and arrays, and PyTorch's tensors: min=x.min().
  if (nb::hasattr(value, "tolist")) {
    const nb::object plain = value.attr("tolist")();
    // A masked value gives None, which must not pass for the default.
    if (!plain.is_none() && !nb::hasattr(plain, "tolist")) return ToAttribute(name, plain);
  }
  RaiseWrongType(op_.name(), absl::StrCat("attribute ", name), value,
                 absl::StrCat("of type ", Name(type)));
}

internal::Attributes Arguments::Bind() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].is_absent() && !op_.InputAt(i).optional) {
      Raise(PyExc_TypeError, op_.name(), ": input ", op_.InputName(i), " is missing");
    }
  }
  internal::Attributes bound;
  if (const absl::Status status = internal::BindAttributes(op_, attributes_, &bound);
      !status.ok()) {
    Raise(PyExc_TypeError, op_.name(), ": ", status.message());
  }
  return bound;
}

}  // namespace tenon::python
