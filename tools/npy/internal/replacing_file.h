#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace tenon::internal {

// The error for errno.
absl::Status CannotWrite();

absl::Status WriteAll(int file, absl::Span<const std::string_view> parts);

// New contents for a file, written beside it and renamed over it, so that a failure or a kill
// leaves the old file whole. A pipe or a device cannot be replaced, and is written directly.
class ReplacingFile {
 public:
  ReplacingFile() = default;
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  // Discards contents that were not committed.
  ~ReplacingFile();

  absl::Status Write(const std::string& path, absl::Span<const std::string_view> parts);
  absl::Status Commit();

 private:
  std::string target_;
  std::string temporary_;
};

}  // namespace tenon::internal
