// The table of device kinds. A kind gets its number when it is first named, by a kernel or by its
// runtime, so static initialisers may run in any order.
#pragma once

#include <memory>
#include <string_view>

#include "absl/types/span.h"
#include "tenon/core/device.h"
#include "tenon/core/device_runtime.h"

namespace tenon::internal {

struct DeviceAccess {
  static constexpr Device Make(int kind, int index) { return {kind, index}; }
  static constexpr int Kind(Device device) { return device.kind_; }
};

absl::StatusOr<int> DeviceKindNumber(std::string_view kind);

struct NamedRuntime {
  std::string kind;
  std::unique_ptr<DeviceRuntime> runtime;
};

bool HasRuntime(std::string_view kind);

// Takes all of them, or none.
absl::Status AddRuntimes(absl::Span<NamedRuntime> runtimes);

// A Device can only be had for a kind that has a runtime.
DeviceRuntime& RuntimeOf(Device device);

std::unique_ptr<DeviceRuntime> MakeHostRuntime();

}  // namespace tenon::internal
