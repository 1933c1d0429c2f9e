#include "tenon/python/debug_binding.h"

#include <nanobind/stl/string.h>

#include "tenon/tools/debug/chrome_trace.h"
#include "tenon/tools/debug/finite_check.h"
#include "tenon/tools/debug/shadow_check.h"

namespace tenon::python {
namespace {

// An aid that Python stops at a known moment, and not when its last reference goes.
template <typename Aid>
struct Running {
  std::unique_ptr<Aid> Stop() {
    if (aid == nullptr) Raise(PyExc_RuntimeError, "it has been stopped already");
    return std::move(aid);
  }

  std::unique_ptr<Aid> aid;
};

using Finite = Running<debug::FiniteCheck>;
using Shadow = Running<debug::ShadowCheck>;
using Chrome = Running<debug::ChromeTrace>;

}  // namespace

void BindDebugAids(nb::module_& module) {
  nb::class_<Finite>(module, "FiniteCheck")
      .def("__init__",
           [](Finite* self) { new (self) Finite{std::make_unique<debug::FiniteCheck>()}; })
      .def("stop",
           [](Finite& self) { return self.Stop()->first().value_or(debug::NonFinite{}).message; });
  nb::class_<Shadow>(module, "ShadowCheck")
      .def("__init__",
           [](Shadow* self, const std::string& folder, double rate, int most,
              const std::string& command) {
             new (self) Shadow{Unwrap(debug::ShadowCheck::Start({folder, rate, most, command}))};
           })
      .def("stop", [](Shadow& self) {
        const std::unique_ptr<debug::ShadowCheck> check = self.Stop();
        nb::list mismatches;
        for (const debug::Mismatch& each : check->mismatches()) {
          mismatches.append(nb::make_tuple(each.op, each.message, each.folder, each.replay));
        }
        return nb::make_tuple(check->calls_checked(), mismatches);
      });
  nb::class_<Chrome>(module, "ChromeTrace")
      .def("__init__",
           [](Chrome* self, const std::string& path) {
             new (self) Chrome{Unwrap(debug::ChromeTrace::Start(path))};
           })
      .def("stop", [](Chrome& self) { Check(self.Stop()->Finish()); });
}

}  // namespace tenon::python
