#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

// What tenon.compile and the hosts are built on.
void BindGraphs(nanobind::module_& module);

}  // namespace tenon::python
