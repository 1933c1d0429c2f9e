// Running a bound call: checking and allocating outputs, transforms, and the kernels in turn.
#pragma once

#include "tenon/core/internal/selection.h"

namespace tenon::internal {

// The tensors of one run of a BoundCall. An undefined output is allocated.
struct Arguments {
  absl::Span<const Operand> inputs;
  absl::Span<Tensor* const> outputs;
};

// What came of trying kernels.
struct Outcome {
  absl::Status status = {};
  // The one that took the call, or the one that declined it. Null if none was found.
  const Kernel* kernel = nullptr;
  int copies = 0;
};

// Checks the outputs, runs the call by TryInTurn or else on the host, and traces it.
absl::Status Execute(const BoundCall& call, absl::Span<const Kernel* const> candidates,
                     const Arguments& arguments, const CallOptions& options,
                     ScratchMemory scratch = {}, const Outcome& declined = {});

// Tries `candidates` in order until one does not decline. The kernel in `declined` is not asked
// again.
Outcome TryInTurn(const BoundCall& call, absl::Span<const Kernel* const> candidates,
                  const Arguments& arguments, const CallOptions& options,
                  ScratchMemory scratch = {}, const Outcome& declined = {});

// Tries one kernel on new outputs, untraced, to learn whether it takes the call.
absl::Status Rehearse(const BoundCall& call, const Kernel& kernel, const CallOptions& options);

}  // namespace tenon::internal
