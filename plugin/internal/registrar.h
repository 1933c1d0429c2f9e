// Collects what a plug-in adds while it loads, in the registry's own terms.
#pragma once

#include "tenon/core/internal/op_entry.h"
#include "tenon/plugin/c_api.h"

struct TenonRegistrar {
  tenon::internal::Additions additions;
  absl::Status status;  // The first fault.
};

namespace tenon::internal {

// See TenonApi.
void AddDeviceRuntime(TenonRegistrar* registrar, const TenonDeviceRuntime* runtime) noexcept;
void AddOp(TenonRegistrar* registrar, const TenonOp* op) noexcept;
void AddKernel(TenonRegistrar* registrar, const TenonKernel* kernel) noexcept;

}  // namespace tenon::internal
