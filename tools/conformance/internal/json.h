#pragma once

#include <string>

#include "absl/strings/str_format.h"

namespace tenon::conformance::internal {

// As a JSON string.
inline std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_plain = c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' ';
    quoted += is_plain ? std::string(1, c) : absl::StrFormat("\\u%04x", c);
  }
  return quoted + '"';
}

}  // namespace tenon::conformance::internal
