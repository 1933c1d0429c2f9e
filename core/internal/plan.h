// All that is decided about a call before it runs. An eager call makes a plan or finds one in its
// thread's cache, a PreparedCall owns one, Explain prints one, and Execute runs it.
#pragma once

#include "tenon/core/internal/extent.h"
#include "tenon/core/internal/selection.h"

namespace tenon::internal {

struct Plan : BoundCall {
  // The plan refers to `attributes` and to the options' backend, which must outlive it.
  Plan(const Op& planned, absl::Span<const Attribute> attributes, const CallOptions& options)
      : BoundCall(planned, attributes), backend(options.backend) {
    exact = options.exact;
  }

  // Infers the call and selects its kernels. One that has only scalars runs on `scalar_device`.
  absl::Status Make(absl::Span<const Operand> inputs, Device scalar_device = {});

  // Selects again, for an inference that has changed.
  void Select();

  Obstacle ObstacleTo(const Kernel& kernel) const { return FindObstacle(*this, kernel, backend); }

  // Only this backend may take the call, unless it is empty.
  std::string_view backend;
  // The first candidate that nothing rules out, or null.
  const Kernel* first_kernel = nullptr;
  // The same, if the call is on the host, has one output that is not empty, and needs no temporary.
  const Kernel* fast_kernel = nullptr;
  // What Autotune found: see ScopedVariantChoice.
  int variant = -1;
  // The fast kernel's output's FormatOf, and its size.
  uint64_t output_format = 0;
  Extent output_extent;
};

}  // namespace tenon::internal
