#pragma once

#include "tenon/python/errors.h"

namespace tenon::python {

// Defines `call_as`.
void BindCallAs(nb::module_& module);

}  // namespace tenon::python
