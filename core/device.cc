#include "tenon/core/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/guard.h"

namespace tenon {
namespace {

constexpr int kMaxKinds = 64;

// Entries are only added, and `count` is raised last, so readers need no lock.
struct KindTable {
  struct Entry {
    std::string name;
    std::atomic<DeviceRuntime*> runtime = nullptr;
  };

  KindTable() {
    entries[0].name = "cpu";
    entries[0].runtime = internal::MakeHostRuntime().release();
  }

  std::mutex& adding = internal::ForkSafeMutex<KindTable>();
  std::array<Entry, kMaxKinds> entries;
  std::atomic<int> count = 1;
};

// Never destroyed: tensors may outlive static destructors.
KindTable& Kinds() {
  static auto* const table = new KindTable;
  return *table;
}

}  // namespace

absl::StatusOr<int> internal::DeviceKindNumber(std::string_view kind) {
  if (kind.empty() || kind.find(':') != std::string_view::npos) {
    return InvalidArgument("the device kind is '", kind, "', but must be a name with no colon");
  }
  KindTable& table = Kinds();
  const std::scoped_lock lock(table.adding);
  const int count = table.count;
  for (int number = 0; number < count; ++number) {
    if (table.entries[number].name == kind) return number;
  }
  if (count == kMaxKinds) {
    return absl::ResourceExhaustedError(absl::StrCat("at most ", kMaxKinds, " device kinds fit"));
  }
  table.entries[count].name = kind;
  table.count = count + 1;
  return count;
}

DeviceRuntime& internal::RuntimeOf(Device device) {
  return *Kinds().entries[DeviceAccess::Kind(device)].runtime;
}

bool HandlesAreAddresses(Device device) {
  return internal::RuntimeOf(device).HandlesAreAddresses();
}

bool internal::HasRuntime(std::string_view kind) {
  const KindTable& table = Kinds();
  return std::any_of(table.entries.begin(), table.entries.begin() + table.count,
                     [&](const auto& entry) { return entry.name == kind && entry.runtime; });
}

absl::Status internal::AddRuntimes(absl::Span<NamedRuntime> runtimes) {
  std::vector<int> numbers;
  for (const NamedRuntime& added : runtimes) {
    if (added.runtime == nullptr) {
      return InvalidArgument("the runtime for '", added.kind, "' is null");
    }
    TENON_ASSIGN_OR_RETURN(numbers.emplace_back(), DeviceKindNumber(added.kind));
  }
  KindTable& table = Kinds();
  const std::scoped_lock lock(table.adding);
  for (const int number : numbers) {
    if (table.entries[number].runtime != nullptr || std::ranges::count(numbers, number) > 1) {
      return absl::AlreadyExistsError(
          absl::StrCat("device kind '", table.entries[number].name, "' has a runtime already"));
    }
  }
  for (size_t i = 0; i < numbers.size(); ++i) {
    table.entries[numbers[i]].runtime = runtimes[i].runtime.release();
  }
  return absl::OkStatus();
}

absl::Status RegisterDeviceRuntime(std::string_view kind, std::unique_ptr<DeviceRuntime> runtime) {
  return internal::NoThrow([&] {
    internal::NamedRuntime added{std::string(kind), std::move(runtime)};
    return internal::AddRuntimes({&added, 1});
  });
}

std::vector<Device> Devices() {
  std::vector<Device> devices;
  const KindTable& table = Kinds();
  for (int kind = 0; kind < table.count; ++kind) {
    const DeviceRuntime* runtime = table.entries[kind].runtime;
    const int count = runtime == nullptr ? 0 : runtime->DeviceCount();
    for (int index = 0; index < count; ++index) {
      devices.push_back(internal::DeviceAccess::Make(kind, index));
    }
  }
  return devices;
}

absl::StatusOr<Device> Device::Parse(std::string_view name) {
  const size_t colon = name.find(':');
  int index = 0;
  const bool well_formed =
      colon == std::string_view::npos || absl::SimpleAtoi(name.substr(colon + 1), &index);
  const std::string_view kind = name.substr(0, colon);
  // Listing devices may start a driver, which the host does not need.
  if (well_formed && kind == "cpu" && index == 0) return Device();
  const std::vector<Device> devices = Devices();
  for (const Device device : devices) {
    if (well_formed && device.kind() == kind && device.index() == index) return device;
  }
  return absl::NotFoundError(absl::StrCat("there is no device '", name, "'; the devices are ",
                                          absl::StrJoin(devices, ", ")));
}

std::string_view Device::kind() const { return Kinds().entries[kind_].name; }

std::string Device::ToString() const {
  return is_host() ? std::string(kind()) : absl::StrCat(kind(), ":", index());
}

}  // namespace tenon
