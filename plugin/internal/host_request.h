#pragma once

#include "tenon/plugin/c_api.h"

namespace tenon::internal {

// A C host's call by name: see TenonApi::call.
TenonError* Serve(const TenonRequest* request) noexcept;

}  // namespace tenon::internal
