// The edge of the public API: exceptions stop here, and errors get their op's name.
#pragma once

#include <string_view>

#include "tenon/core/status.h"

namespace tenon::internal {

// Must be called inside a catch block.
absl::Status CurrentExceptionAsStatus();

// `status`, with "subject: " before its message.
absl::Status Prefixed(std::string_view subject, const absl::Status& status);

template <typename Body>
auto NoThrow(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    return CurrentExceptionAsStatus();
  }
}

// Runs `body` on behalf of the op called `op`.
template <typename Body>
absl::Status Guarded(std::string_view op, const Body& body) {
  absl::Status status = NoThrow(body);
  if (status.ok()) [[likely]] {
    return status;
  }
  return Prefixed(op, status);
}

}  // namespace tenon::internal
