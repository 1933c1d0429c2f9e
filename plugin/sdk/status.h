// Errors, inside a plug-in.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tenon/plugin/c_api.h"

// Hidden, so that each plug-in in a process has its own table and its own registrations.
#pragma GCC visibility push(hidden)
namespace tenon::sdk {
namespace internal {

inline const TenonApi* api = nullptr;

// Builds a message without the C++ library, which a plug-in need not link.
class Message {
 public:
  template <typename Part>
  void Append(const Part& part) {
    char* end = text_.data() + size_;
    const size_t room = text_.size() - size_;
    int written = 0;
    if constexpr (std::is_floating_point_v<Part>) {
      written = std::snprintf(end, room, "%.9g", static_cast<double>(part));
    } else if constexpr (std::is_unsigned_v<Part>) {
      written = std::snprintf(end, room, "%ju", static_cast<uintmax_t>(part));
    } else if constexpr (std::is_integral_v<Part>) {
      written = std::snprintf(end, room, "%jd", static_cast<intmax_t>(part));
    } else {
      const std::string_view view(part);
      written = std::snprintf(end, room, "%.*s", static_cast<int>(view.size()), view.data());
    }
    size_ += std::min<size_t>(std::max(written, 0), room - 1);
  }

  const char* c_str() const { return text_.data(); }

 private:
  std::array<char, 2048> text_{};
  size_t size_ = 0;
};

}  // namespace internal

// tenon's functions. They are there from the moment that the plug-in is loaded.
inline const TenonApi& Api() { return *internal::api; }

// Success, or an error that it owns.
class [[nodiscard]] Status {
 public:
  Status() = default;
  explicit Status(TenonError* error) : error_(error) {}
  Status(Status&& other) noexcept : error_(other.Release()) {}
  Status& operator=(Status&& other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Status() {
    if (!ok()) Api().free_error(error_);
  }

  bool ok() const { return error_ == nullptr; }
  TenonCode code() const { return ok() ? 0 : Api().error_code(error_); }
  const char* message() const { return ok() ? "" : Api().error_message(error_); }
  TenonError* Release() { return std::exchange(error_, nullptr); }

 private:
  TenonError* error_ = nullptr;
};

inline Status OkStatus() { return {}; }

// An error whose message is `parts`, strings and numbers, joined.
template <typename... Parts>
Status Error(TenonCode code, const Parts&... parts) {
  internal::Message message;
  (message.Append(parts), ...);
  return Status(Api().make_error(code, message.c_str()));
}

template <typename... Parts>
Status InvalidArgument(const Parts&... parts) {
  return Error(TENON_INVALID_ARGUMENT, parts...);
}

// What a kernel returns, before it writes anything, to pass the call to the next candidate.
template <typename... Parts>
Status Decline(const Parts&... reason) {
  return Error(TENON_DECLINED, reason...);
}

namespace internal {

// No exception may cross the C interface.
template <typename Body>
TenonError* Guarded(const Body& body) noexcept {
#ifdef __cpp_exceptions
  try {
    return body().Release();
  } catch (const std::bad_alloc&) {
    return Error(TENON_OUT_OF_MEMORY, "out of memory").Release();
  } catch (const std::exception& error) {
    return Error(TENON_INTERNAL, "an exception was thrown: ", error.what()).Release();
  } catch (...) {
    return Error(TENON_INTERNAL, "an exception of unknown type was thrown").Release();
  }
#else
  return body().Release();
#endif
}

}  // namespace internal
}  // namespace tenon::sdk
#pragma GCC visibility pop

#define TENON_SDK_RETURN_IF_ERROR(...)                                        \
  do {                                                                        \
    if (::tenon::sdk::Status tenon_status{__VA_ARGS__}; !tenon_status.ok()) { \
      return tenon_status;                                                    \
    }                                                                         \
  } while (false)
