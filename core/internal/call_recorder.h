// Lets a graph see the calls that are made on symbolic tensors. Those have shapes and strides but
// no memory, so typed functions, composites, dialects and views all record as they are.
#pragma once

#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon::internal {

inline constexpr std::string_view kSymbolicDeviceKind = "symbolic";

inline bool IsSymbolic(Device device) {
  return !device.is_host() && device.kind() == kSymbolicDeviceKind;
}

class CallRecorder {
 public:
  virtual ~CallRecorder() = default;

  // As CallBound.
  virtual absl::Status Record(const Op& op, absl::Span<const Operand> inputs,
                              absl::Span<const Attribute> attributes,
                              absl::Span<Tensor* const> outputs, const CallOptions& options) = 0;

  // Set while this thread records.
  static inline constinit thread_local CallRecorder* current = nullptr;
};

}  // namespace tenon::internal
