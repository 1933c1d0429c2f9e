#include "tenon/core/internal/guard.h"

#include <exception>
#include <new>

namespace tenon::internal {

absl::Status CurrentExceptionAsStatus() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("an exception was thrown: ", error.what()));
  } catch (...) {
    return absl::InternalError("an exception of unknown type was thrown");
  }
}

absl::Status Prefixed(std::string_view subject, const absl::Status& status) {
  return {status.code(), absl::StrCat(subject, ": ", status.message())};
}

}  // namespace tenon::internal
