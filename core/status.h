// Every call that can fail returns an absl::Status. The codes in use:
//
//   kInvalidArgument     a bad argument or bad data
//   kUnimplemented       no kernel takes the call
//   kResourceExhausted   an allocation failed
//   kNotFound            no op or device has that name
//   kAlreadyExists       a duplicate registration
//   kFailedPrecondition  the op or kernel that the call needs was registered wrongly
//   kInternal            a kernel or an injected object threw
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace tenon {

// An error whose message is `parts`, joined. Dispatch puts the op's name in front.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] absl::Status InvalidArgument(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// What a kernel returns, before it writes anything, to pass the call to the next candidate.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] absl::Status Decline(const Parts&... reason) {
  return absl::UnimplementedError(absl::StrCat(reason...));
}

}  // namespace tenon

#define TENON_INTERNAL_PASTE(a, b) a##b
#define TENON_INTERNAL_CONCAT(a, b) TENON_INTERNAL_PASTE(a, b)

#define TENON_RETURN_IF_ERROR(...)                                                  \
  do {                                                                              \
    if (absl::Status tenon_status = (__VA_ARGS__); !tenon_status.ok()) [[unlikely]] \
      return tenon_status;                                                          \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TENON_INTERNAL_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                               \
  if (!result.ok()) [[unlikely]]                             \
    return std::move(result).status();                       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

// TENON_ASSIGN_OR_RETURN(Tensor sum, Add(x, y));
#define TENON_ASSIGN_OR_RETURN(target, ...)                                               \
  TENON_INTERNAL_ASSIGN_OR_RETURN(TENON_INTERNAL_CONCAT(tenon_result_, __LINE__), target, \
                                  __VA_ARGS__)
