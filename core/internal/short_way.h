// What plain and prepared calls share: handing host tensors to a kernel as they are.
#pragma once

#include <glog/logging.h>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/op_entry.h"
#include "tenon/core/internal/tracing.h"

namespace tenon::internal {

// Whether calls are traced or logged, which only the long way does.
inline bool IsWatched() { return IsTracing() || VLOG_IS_ON(1); }

// `shape` has `numel` elements, and is not empty.
inline bool IsOnHostAs(const Tensor& tensor, IntSpan shape, int64_t numel, DType dtype,
                       Layout layout) {
  const IntSpan own = tensor.shape();
  // Without the hint GCC takes what follows so many tests for cold, and compiles it for size.
  if (tensor.numel() != numel || tensor.dtype() != dtype || tensor.layout() != layout ||
      !tensor.device().is_host() || own.size() != shape.size()) [[unlikely]] {
    return false;
  }
  // The first size follows from the others. A loop beats the call that comparing spans makes.
  for (size_t i = 1; i < shape.size(); ++i) {
    if (own[i] != shape[i]) [[unlikely]] {
      return false;
    }
  }
  return true;
}

// Runs a host kernel that has one output. Nothing is checked, copied or traced.
inline absl::Status RunAsGiven(const Op& op, const Kernel& kernel, absl::Span<const Operand> inputs,
                               absl::Span<const Attribute> attributes, const Inference& inference,
                               Tensor* out, const CallOptions& options,
                               const ScratchMemory& scratch = {}) {
  return NoThrow([&] {
    const DeviceContext ctx(
        Device(), {.allocator = options.allocator, .thread_pool = options.thread_pool}, scratch);
    return kernel.run.call(
        KernelContext(op, ctx, inputs, attributes, {&out, 1}, inference.geometry.data()));
  });
}

}  // namespace tenon::internal
