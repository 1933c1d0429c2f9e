#pragma once

#include "tenon/python/errors.h"

namespace tenon::python {

// Binds what a host needs to mirror the registry: each op's declaration, and its outputs' layouts.
void BindDeclarations(nb::module_& module);

}  // namespace tenon::python
