#pragma once

#include "tenon/python/errors.h"

namespace tenon::python {

// What tenon.debug is built on.
void BindDebugAids(nb::module_& module);

}  // namespace tenon::python
