#pragma once

#include "tenon/plugin/c_api.h"

namespace tenon::internal {

// What TenonGetApi gives. A build that has graphs fills in their functions before main.
TenonApi& TheApi();

// A C host's call by name: see TenonApi::call and TenonApi::vjp.
TenonError* Serve(const TenonRequest* request) noexcept;
TenonError* ServeVjp(const TenonRequest* request, const DLManagedTensorVersioned* grad) noexcept;

}  // namespace tenon::internal
