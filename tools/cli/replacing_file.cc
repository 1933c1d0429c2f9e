#include "tenon/tools/cli/replacing_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "tenon/core/status.h"

namespace tenon::cli {
namespace {

absl::Status CannotWrite() { return InvalidArgument("cannot write it: ", std::strerror(errno)); }

absl::Status WriteAll(int file, absl::Span<const std::string_view> parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(file, part.data(), part.size());
      if (written < 0 && errno != EINTR) return CannotWrite();
      if (written > 0) part.remove_prefix(written);
    }
  }
  return absl::OkStatus();
}

// The file that a link names is replaced, and not the link.
std::filesystem::path FollowLinks(std::filesystem::path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && std::filesystem::is_symlink(path, error); ++depth) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path;
}

mode_t ModeOfNewFiles() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

ReplacingFile::~ReplacingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status ReplacingFile::Write(const std::string& path,
                                  absl::Span<const std::string_view> parts) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  // A rename would get round the old file's permissions.
  if (exists && access(path.c_str(), W_OK) != 0) return CannotWrite();
  const bool replaces = !exists || S_ISREG(old.st_mode);
  const std::filesystem::path target = FollowLinks(path);
  std::string temporary = target.parent_path() / ".tenon-XXXXXX";
  const int file = replaces ? mkstemp(temporary.data()) : open(path.c_str(), O_WRONLY);
  if (file < 0) return CannotWrite();
  if (replaces) {
    target_ = target;
    temporary_ = temporary;
    fchmod(file, exists ? old.st_mode & 0777 : ModeOfNewFiles());
  }
  absl::Status status = WriteAll(file, parts);
  if (status.ok() && replaces && fsync(file) != 0) status = CannotWrite();
  if (close(file) != 0) status.Update(CannotWrite());
  return status;
}

absl::Status ReplacingFile::Commit() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0)
    return CannotWrite();
  temporary_.clear();
  return absl::OkStatus();
}

}  // namespace tenon::cli
