#pragma once

#include "absl/strings/str_cat.h"

namespace tenon {

// Where something was registered. As a default argument, Here() is the caller's line.
struct SourceLocation {
  static constexpr SourceLocation Here(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  int line;  // 0 where it is not known.

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const SourceLocation& location) {
    sink.Append(location.file);
    if (location.line != 0) sink.Append(absl::StrCat(":", location.line));
  }
};

}  // namespace tenon
