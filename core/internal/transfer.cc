#include "tenon/core/internal/transfer.h"

#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/tracing.h"

namespace tenon::internal {

absl::Status Transfer(const BoundCall& call, const Arguments& arguments,
                      const CallOptions& options) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const Tensor& from = *arguments.inputs[0].tensor();
  Tensor* to = arguments.outputs[0];
  TensorMeta expected = call.inference.outputs[0];
  expected.device = to->device();
  TENON_RETURN_IF_ERROR(CheckOutput(call.op, 0, *to, expected));

  // The caller's queue may be on either side. Without one, the side that is not the host works.
  const bool on_target =
      options.queue != nullptr ? options.queue->device() == to->device() : from.device().is_host();
  const DeviceContext ctx(on_target ? to->device() : from.device(), options);
  TENON_RETURN_IF_ERROR(ctx.status());
  TENON_RETURN_IF_ERROR(ctx.Copy(from, to));
  if (IsTracing()) {
    Trace({call.op.name(), KernelKey{"transfer", kAnyLayout, from.dtype()}, ctx.device(), start,
           std::chrono::duration<double>(Clock::now() - start).count(), 0, arguments.inputs,
           arguments.outputs, call.attributes, std::nullopt, options.queue});
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
