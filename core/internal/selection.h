// Which kernels may take a call, and what each would need copied.
#pragma once

#include <optional>

#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/op_entry.h"

namespace tenon::internal {

// An op with its arguments checked and resolved.
struct BoundCall {
  BoundCall(const Op& called, absl::Span<const Attribute> bound) : op(called), attributes(bound) {}

  const Op& op;
  absl::Span<const Attribute> attributes;
  bool exact = false;
  // Every kernel for the key, best first, as they stood when the call was bound.
  absl::Span<const Kernel* const> candidates;
  Inference inference;
};

enum class Obstacle : uint8_t {
  kNone,
  kDevice,
  kBackend,
  kInexact,
  kNoPrimitives,
  kNoChannels,
  kLossyCast,
  kRevision
};

// Whether every operand that `kernel` needs cast keeps the value that the op is defined on.
bool CastsKeepValues(const BoundCall& call, const Kernel& kernel);

bool HasPrerequisite(const BoundCall& call, const Kernel& composite, std::string_view backend);

// What keeps `kernel` from a call that `backend`, if not empty, must take.
inline Obstacle FindObstacle(const BoundCall& call, const Kernel& kernel,
                             std::string_view backend) {
  if (!kernel.is_composite()) {
    if (kernel.device_kind != DeviceAccess::Kind(call.inference.device)) return Obstacle::kDevice;
    if (!backend.empty() && backend != kernel.backend) return Obstacle::kBackend;
    if (call.exact && !kernel.exact) return Obstacle::kInexact;
  } else if (!kernel.prerequisite.empty() && !HasPrerequisite(call, kernel, backend)) {
    return Obstacle::kNoPrimitives;
  }
  if (kernel.layout == kChannelsLast && !call.inference.channels_last_applies) {
    return Obstacle::kNoChannels;
  }
  if (kernel.inputs_to_cast != 0 && !CastsKeepValues(call, kernel)) return Obstacle::kLossyCast;
  if (kernel.revision < call.inference.least_revision) return Obstacle::kRevision;
  return Obstacle::kNone;
}

std::string Describe(Obstacle obstacle, const BoundCall& call, std::string_view backend);

// The dtype and layout of a temporary that a kernel gets in place of an argument.
struct Transform {
  DType dtype;
  Layout layout;
};

inline std::optional<Transform> InputTransform(const Kernel& kernel, size_t index,
                                               const Operand& input) {
  const bool cast = kernel.Casts(index);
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
  return op.is_elementwise() || kernel.is_composite() ? kAnyLayout : inferred.layout;
}

// Set where that is not the inferred layout.
inline std::optional<Transform> OutputTransform(const Op& op, const Kernel& kernel,
                                                const TensorMeta& inferred) {
  const Layout written = OutputLayout(op, kernel, inferred);
  if (inferred.IsLaidOut(written)) return std::nullopt;
  return Transform{inferred.dtype, written};
}

// The error for a call that no kernel took. `declined` holds the reasons that kernels gave.
absl::Status NoKernelError(const BoundCall& call, std::string_view backend,
                           std::string_view declined);

}  // namespace tenon::internal
