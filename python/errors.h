// Statuses as Python exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include "tenon/core/status.h"

namespace tenon::python {

namespace nb = nanobind;

template <typename... Parts>
[[noreturn]] void Raise(PyObject* type, const Parts&... parts) {
  const std::string message = absl::StrCat(parts...);
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  if (text.is_valid()) PyErr_SetObject(type, text.ptr());
  throw nb::python_error();
}

inline PyObject* ExceptionFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
      return PyExc_ValueError;
    case absl::StatusCode::kUnimplemented:
      return PyExc_NotImplementedError;
    case absl::StatusCode::kResourceExhausted:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(ExceptionFor(status.code()), status.message());
}

template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace tenon::python
