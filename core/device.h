#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/core/status.h"

namespace tenon {
namespace internal {
struct DeviceAccess;
}

// Where a tensor's memory is: a kind ("cpu", or a registered DeviceRuntime's) and an index.
class Device {
 public:
  // The host.
  constexpr Device() = default;

  // "cpu", "gpu" or "gpu:1". The device must exist.
  static absl::StatusOr<Device> Parse(std::string_view name);

  constexpr bool is_host() const { return kind_ == 0; }
  std::string_view kind() const;
  constexpr int index() const { return index_; }

  std::string ToString() const;

  friend constexpr bool operator==(Device, Device) = default;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, Device device) {
    sink.Append(device.ToString());
  }

 private:
  friend struct internal::DeviceAccess;
  constexpr Device(int kind, int index)
      : kind_(static_cast<int16_t>(kind)), index_(static_cast<int16_t>(index)) {}

  int16_t kind_ = 0;
  int16_t index_ = 0;
};

// Every device that exists, the host first.
std::vector<Device> Devices();

}  // namespace tenon
