// tenon.Tensor, and its exchange with other libraries through DLPack.
#pragma once

#include "tenon/core/tensor.h"
#include "tenon/python/errors.h"

namespace tenon::python {

void BindTensor(nb::module_& module);

// The tensor inside a tenon.Tensor, or null for any other object.
Tensor* AsTensor(nb::handle object);

// A view of an object that has __dlpack__. Errors begin "<function>: <argument>".
Tensor ImportTensor(nb::handle object, std::string_view function, std::string_view argument);

nb::tuple ToTuple(IntSpan values);

}  // namespace tenon::python
