// Running a bound call: checking and allocating outputs, transforms, and the kernels in turn.
#pragma once

#include "tenon/core/internal/selection.h"

namespace tenon::internal {

// The tensors of one run of a BoundCall. An undefined output is allocated.
struct Arguments {
  absl::Span<const Operand> inputs;
  absl::Span<Tensor* const> outputs;
};

// Tries `candidates` in order until one does not decline.
absl::Status Execute(const BoundCall& call, absl::Span<const Kernel* const> candidates,
                     const Arguments& arguments, const CallOptions& options,
                     ScratchMemory scratch = {});

// Tries one kernel on new outputs, untraced, to learn whether it takes the call.
absl::Status Rehearse(const BoundCall& call, const Kernel& kernel, const CallOptions& options);

}  // namespace tenon::internal
