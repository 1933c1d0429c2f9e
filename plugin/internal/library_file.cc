#include "tenon/plugin/internal/library_file.h"

#include <link.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

namespace tenon::internal {
namespace {

template <typename T>
bool ReadAt(std::FILE* file, uint64_t offset, T* value) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0 &&
         std::fread(value, sizeof(T), 1, file) == 1;
}

absl::Status ErrnoAsStatus() {
  const int number = errno;
  return {number == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
          std::generic_category().message(number)};
}

}  // namespace

absl::Status CheckLibraryFile(const std::string& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return ErrnoAsStatus();
  if (!S_ISREG(facts.st_mode)) return InvalidArgument("it is not a regular file");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (file == nullptr) return ErrnoAsStatus();

  ElfW(Ehdr) header{};
  if (!ReadAt(file.get(), 0, &header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return InvalidArgument("it is not a shared library");
  }
  // A library for another word size is one that dlopen refuses, with the reason.
  if (header.e_phentsize != sizeof(ElfW(Phdr))) return absl::OkStatus();
  const auto size = static_cast<uint64_t>(facts.st_size);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!ReadAt(file.get(), header.e_phoff + i * sizeof(segment), &segment) ||
        segment.p_offset > size || segment.p_filesz > size - segment.p_offset) {
      return InvalidArgument("the file is cut short, at ", size, " bytes");
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
