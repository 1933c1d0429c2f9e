// The one call that crosses devices: see OpDeclaration::Transfers.
#pragma once

#include "tenon/core/internal/execution.h"

namespace tenon::internal {

inline bool IsTransfer(const BoundCall& call, const Arguments& arguments) {
  if (!call.op.transfers() || arguments.outputs.size() != 1) return false;
  const Tensor* out = arguments.outputs[0];
  return out != nullptr && out->defined() && out->device() != call.inference.device;
}

absl::Status Transfer(const BoundCall& call, const Arguments& arguments,
                      const CallOptions& options);

}  // namespace tenon::internal
