// Running a device's call on the host: see FallbackPolicy.
#pragma once

#include "tenon/core/internal/execution.h"

namespace tenon::internal {

// The first host kernel that could stand in for the call's device, whatever the policy, or null.
const Kernel* HostStandIn(const BoundCall& call, std::string_view backend);

// The same, but null unless the policy lets it.
const Kernel* PermittedHostStandIn(const BoundCall& call, std::string_view backend);

// Copies the inputs to the host, runs the call there, and copies the outputs back.
Outcome RunOnHost(const BoundCall& call, const Arguments& arguments, const CallOptions& options);

}  // namespace tenon::internal
