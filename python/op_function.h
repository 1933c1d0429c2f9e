#pragma once

#include "tenon/core/op.h"
#include "tenon/python/errors.h"

namespace tenon::python {

// The Python function `tenon.<op>`, made from the op's declaration.
nb::object MakeOpFunction(const Op& op);

}  // namespace tenon::python
