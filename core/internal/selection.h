// Which kernels may take a call, and what each would need copied.
#pragma once

#include <optional>

#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/op_entry.h"

namespace tenon::internal {

// An op with its arguments checked and resolved.
struct BoundCall {
  absl::Span<const Kernel* const> candidates() const {
    return OpEntry::Of(op).CandidatesFor(inference.key_dtype, inference.key_layout);
  }

  const Op& op;
  absl::Span<const Attribute> attributes;
  const Inference& inference;
};

enum class Obstacle : uint8_t { kNone, kDevice, kBackend, kNoChannels, kLossyCast };

// Whether every operand that `kernel` needs cast keeps the value that the op is defined on.
bool CastsKeepValues(const BoundCall& call, const Kernel& kernel);

// What keeps `kernel` from a call that `backend`, if not empty, must take.
inline Obstacle FindObstacle(const BoundCall& call, const Kernel& kernel,
                             std::string_view backend) {
  if (kernel.device_kind != DeviceAccess::Kind(call.inference.device)) return Obstacle::kDevice;
  if (!backend.empty() && backend != kernel.backend) return Obstacle::kBackend;
  if (kernel.layout == kChannelsLast && !call.inference.channels_last_applies) {
    return Obstacle::kNoChannels;
  }
  if (kernel.inputs_to_cast != 0 && !CastsKeepValues(call, kernel)) return Obstacle::kLossyCast;
  return Obstacle::kNone;
}

std::string Describe(Obstacle obstacle, const BoundCall& call, std::string_view backend);

// The dtype and layout of a copy that a kernel gets in place of an argument.
struct Transform {
  DType dtype;
  Layout layout;
};

inline std::optional<Transform> InputTransform(const Kernel& kernel, size_t index,
                                               const Operand& input) {
  const bool cast = ((kernel.inputs_to_cast >> index) & 1) != 0;
  const TensorMeta* meta = input.meta();
  if (meta == nullptr) {
    return cast && input.is_scalar() ? std::optional(Transform{kernel.dtype, kContiguous})
                                     : std::nullopt;
  }
  const DType dtype = cast ? kernel.dtype : meta->dtype;
  if (dtype == meta->dtype && meta->IsLaidOut(kernel.layout)) return std::nullopt;
  return Transform{dtype, kernel.layout < Layout::kStrided ? kernel.layout : meta->layout};
}

// The layout in which `kernel` writes an output that was inferred as `inferred`.
inline Layout OutputLayout(const Op& op, const Kernel& kernel, const TensorMeta& inferred) {
  if (kernel.layout < Layout::kStrided) return kernel.layout;
  return op.is_elementwise() ? kAnyLayout : inferred.layout;
}

// The error for a call that no kernel took. `declined` holds the reasons that kernels gave.
absl::Status NoKernelError(const BoundCall& call, std::string_view backend,
                           std::string_view declined);

}  // namespace tenon::internal
