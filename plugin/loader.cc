#include "tenon/plugin/loader.h"

#include <dirent.h>
#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tenon/core/internal/guard.h"
#include "tenon/plugin/internal/c_values.h"
#include "tenon/plugin/internal/library_file.h"
#include "tenon/plugin/internal/registrar.h"

namespace tenon {
namespace {

absl::Status Register(void* library) {
  const auto entry = reinterpret_cast<const TenonPlugin* (*)()>(dlsym(library, "TenonGetPlugin"));
  if (entry == nullptr) {
    return InvalidArgument("it has no entry point TenonGetPlugin, which TENON_PLUGIN defines");
  }
  TENON_ASSIGN_OR_RETURN(const TenonPlugin plugin, internal::ReadSized(entry(), "its TenonPlugin"));
  if (plugin.interface_version < 1 || plugin.interface_version > TENON_INTERFACE_VERSION) {
    return InvalidArgument("it was built for interface version ", plugin.interface_version,
                           ", but this tenon has version ", TENON_INTERFACE_VERSION,
                           " and loads none newer");
  }
  if (plugin.load == nullptr) return InvalidArgument("its load function is null");
  TenonRegistrar registrar;
  const absl::Status loaded = internal::ToStatus(plugin.load(TenonGetApi(), &registrar));
  TENON_RETURN_IF_ERROR(registrar.status);
  TENON_RETURN_IF_ERROR(loaded);
  return internal::OpEntry::AddAll(std::move(registrar.additions));
}

absl::Status Load(const std::string& path) {
  if (path.find('\0') != std::string::npos) return InvalidArgument("its path holds a null byte");
  if (path.find('/') == std::string::npos) {
    return InvalidArgument(
        "its path must have a slash, as no folder is searched; for a file in "
        "the working directory, write ./",
        path);
  }
  TENON_RETURN_IF_ERROR(internal::CheckLibraryFile(path));

  // Recursive, as a plug-in may load another that it builds on.
  static auto* const mutex = new std::recursive_mutex;
  static auto* const loaded = new std::set<void*>;
  const std::scoped_lock lock(*mutex);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return InvalidArgument(dlerror());
  if (!loaded->insert(library).second) {
    dlclose(library);
    return absl::OkStatus();
  }
  absl::Status status = internal::NoThrow([&] { return Register(library); });
  if (!status.ok()) {
    loaded->erase(library);
    dlclose(library);
  }
  return status;
}

// `entry` itself, unless it is a folder.
std::set<std::string> LibrariesAt(const std::string& entry) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(entry.c_str()), closedir);
  if (folder == nullptr) return {entry};
  std::set<std::string> libraries;
  while (const dirent* file = readdir(folder.get())) {
    const std::string_view name = file->d_name;
    if (name.ends_with(".so")) libraries.insert(absl::StrCat(entry, "/", name));
  }
  return libraries;
}

}  // namespace

absl::Status LoadPlugin(std::string_view path) {
  return internal::Guarded(absl::StrCat("cannot load plug-in '", path, "'"),
                           [&] { return Load(std::string(path)); });
}

absl::Status LoadPluginsFromEnvironment() {
  // Null in a set-user-ID program, which must not run what its caller names.
  const char* list = secure_getenv("TENON_PLUGIN_PATH");
  if (list == nullptr) return absl::OkStatus();
  return internal::Guarded("TENON_PLUGIN_PATH", [&] {
    std::vector<std::string> errors;
    // In other search paths an empty entry means the working directory; here it means nothing.
    for (const std::string_view entry : absl::StrSplit(list, ':', absl::SkipEmpty())) {
      for (const std::string& library : LibrariesAt(std::string(entry))) {
        const absl::Status status = LoadPlugin(library);
        if (!status.ok()) errors.emplace_back(status.message());
      }
    }
    return errors.empty() ? absl::OkStatus() : InvalidArgument(absl::StrJoin(errors, "; "));
  });
}

}  // namespace tenon
