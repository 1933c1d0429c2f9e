#include "tenon/tools/npy/internal/replacing_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "tenon/core/status.h"

namespace tenon::internal {
namespace {

// The file that a link names is replaced, and not the link.
std::filesystem::path FollowLinks(std::filesystem::path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && std::filesystem::is_symlink(path, error); ++depth) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path;
}

// As mkstemp, but with a new file's usual permissions.
int CreateBeside(const std::filesystem::path& target, std::string* path) {
  std::random_device random;
  int file = -1;
  do {
    *path = target.parent_path() / absl::StrCat(".tenon-", random());
    file = open(path->c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file < 0 && errno == EEXIST);
  return file;
}

}  // namespace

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
  std::string temporary;
  const int file =
      replaces ? CreateBeside(target, &temporary) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return CannotWrite();
  if (replaces) {
    target_ = target;
    temporary_ = temporary;
    if (exists) fchmod(file, old.st_mode & 0777);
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

}  // namespace tenon::internal
