// What the kernel factory holds. To add to it, see kernel_registration.h.
#pragma once

#include <vector>

#include "tenon/core/kernel_key.h"
#include "tenon/core/source_location.h"

namespace tenon {

struct KernelInfo {
  std::string_view op;
  KernelKey key;
  SourceLocation location;
  // The kind of device that its backend runs on.
  std::string_view device_kind;
  bool exact = false;
};

// Every kernel in force, ordered by op, backend, layout and dtype.
std::vector<KernelInfo> Kernels();

// What went wrong in the macros that declare ops, kernels and dialect mappings, which run before
// main: duplicates, signatures that do not fit, kernels of undeclared ops. A call that needs one of
// them fails with the same message; a host can ask here at start-up instead.
absl::Status RegistrationStatus();

}  // namespace tenon
