// The executor: runs a plan on one call's tensors. Its fast path hands them to the first kernel as
// they are. Its general path checks and allocates outputs, makes temporaries, tries each kernel in
// turn, falls back to the host and traces, and it alone words the errors.
#pragma once

#include <glog/logging.h>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/plan.h"
#include "tenon/core/internal/tracing.h"

namespace tenon::internal {

// The tensors of one run of a plan. An undefined output is allocated.
struct Arguments {
  absl::Span<const Operand> inputs;
  absl::Span<Tensor* const> outputs;
};

// What came of trying a kernel.
struct Outcome {
  absl::Status status = {};
  const Kernel* kernel = nullptr;  // Null if none took the call.
  int copies = 0;
};

// Tries the plan's kernels in order until one does not decline. `tried` has those that were asked
// already, which are not asked again, and gains those that decline.
Outcome TryInTurn(const Plan& plan, const Arguments& arguments, const CallOptions& options,
                  ScratchMemory scratch, std::vector<Outcome>& tried);

// The general path, which takes inputs in any layout. `tried` is what came of the fast path.
absl::Status ExecuteInGeneral(const Plan& plan, const Arguments& arguments,
                              const CallOptions& options, ScratchMemory scratch,
                              const Outcome& tried);

// Whether `out` can be written while the kernel reads the inputs.
inline bool LiesApart(const Op& op, absl::Span<const Operand> inputs, const Tensor& out) {
#pragma GCC unroll 4
  for (size_t i = 0; i < inputs.size(); ++i) {  // NOLINT(modernize-loop-convert): it unrolls so.
    if (inputs[i].tensor() != nullptr && WouldSpoil(op, *inputs[i].tensor(), out)) [[unlikely]] {
      return false;
    }
  }
  return true;
}

inline KernelContext ContextFor(const Plan& plan, const DeviceContext& ctx,
                                const Arguments& arguments) {
  return {plan.op,           ctx,
          arguments.inputs,  plan.attributes,
          arguments.outputs, plan.inference.geometry.data()};
}

// Runs a plan that has one output, of size `extent`, on inputs with the planned dtypes, layouts and
// device. What the fast path cannot finish goes to `general(tried)`, which calls ExecuteInGeneral.
template <typename General>
[[gnu::always_inline]] inline absl::Status Execute(
    const Plan& plan, absl::Span<const Operand> inputs, const Extent& extent, Tensor* out,
    const CallOptions& options, const ScratchMemory& scratch, const General& general) {
  // Without the hints GCC takes what follows so many tests for cold, and compiles it for size.
  if (plan.fast_kernel == nullptr || out == nullptr || options.queue != nullptr || IsTracing() ||
      VLOG_IS_ON(1)) [[unlikely]] {
    return general(Outcome());
  }
  const bool allocates = !out->defined();
  if (!allocates && (!extent.IsOf(*out) || FormatOf(out->meta()) != plan.output_format ||
                     out->read_only() || !LiesApart(plan.op, inputs, *out))) [[unlikely]] {
    return general(Outcome());
  }
  absl::Status status = NoThrow([&]() -> absl::Status {
    const ScopedFloatMode mode(options.exact);
    if (allocates) {
      TENON_RETURN_IF_ERROR(
          AllocateOnHost(plan.inference.outputs[0], extent, options.allocator, out));
    }
    const DeviceContext ctx(
        Device(), {{}, nullptr, options.allocator, options.thread_pool, options.exact}, scratch);
    Tensor* const output = out;
    return plan.fast_kernel->run.call(ContextFor(plan, ctx, {inputs, {&output, 1}}));
  });
  if (!status.ok()) [[unlikely]] {
    if (allocates) *out = Tensor();
    status = general(Outcome{std::move(status), plan.fast_kernel});
  }
  return status;
}

}  // namespace tenon::internal
