#include "tenon/core/internal/host_detour.h"

#include <glog/logging.h>

#include <deque>

#include "tenon/core/fallback.h"
#include "tenon/core/internal/outputs.h"

namespace tenon::internal {
namespace {

Inference OnHost(Inference inference) {
  inference.device = Device();
  for (TensorMeta& output : inference.outputs) output.device = Device();
  return inference;
}

absl::Status CopyBack(const BoundCall& call, absl::Span<const Tensor> results,
                      absl::Span<Tensor* const> outputs, const DeviceContext& ctx) {
  std::vector<TensorMeta> metas;
  for (const Tensor& result : results) metas.emplace_back(result.meta()).device = ctx.device();
  // Only now is a size that depends on the data known.
  TENON_RETURN_IF_ERROR(CheckOutputs(call.op, outputs, metas));
  NewOutputs new_outputs;
  TENON_RETURN_IF_ERROR(new_outputs.Allocate(metas, outputs, ctx));
  for (size_t i = 0; i < results.size(); ++i) {
    TENON_RETURN_IF_ERROR(ctx.Copy(results[i], outputs[i]));
  }
  new_outputs.Keep();
  return absl::OkStatus();
}

void WarnOnce(const BoundCall& call) {
  if (GetFallbackPolicy() != FallbackPolicy::kWarn) return;
  LOG_IF(WARNING, !OpEntry::Of(call.op).warned_of_fallback.test_and_set())
      << absl::StrCat(call.op.name(), ": no kernel takes ", call.inference.key_dtype, " on ",
                      call.inference.device, ", so it falls back to cpu, through copies");
}

}  // namespace

const Kernel* HostStandIn(const BoundCall& call, std::string_view backend) {
  if (call.inference.device.is_host() || !backend.empty()) return nullptr;
  const Inference inference = OnHost(call.inference);
  for (const Kernel* kernel : call.candidates()) {
    if (FindObstacle({call.op, call.attributes, inference}, *kernel, {}) == Obstacle::kNone) {
      return kernel;
    }
  }
  return nullptr;
}

const Kernel* PermittedHostStandIn(const BoundCall& call, std::string_view backend) {
  return GetFallbackPolicy() == FallbackPolicy::kDeny ? nullptr : HostStandIn(call, backend);
}

Outcome RunOnHost(const BoundCall& call, const Arguments& arguments, const CallOptions& options) {
  Outcome outcome;
  outcome.status = [&]() -> absl::Status {
    const DeviceContext ctx(call.inference.device, options);
    TENON_RETURN_IF_ERROR(ctx.status());
    WarnOnce(call);
    Inference inference = OnHost(call.inference);
    std::deque<Tensor> copies;
    for (size_t i = 0; i < arguments.inputs.size(); ++i) {
      const Tensor* input = arguments.inputs[i].tensor();
      if (input == nullptr) continue;
      TENON_ASSIGN_OR_RETURN(copies.emplace_back(), input->To(Device(), options));
      inference.inputs[i] = copies.back();
    }
    const BoundCall host_call{call.op, call.attributes, inference};
    std::vector<Tensor> results(arguments.outputs.size());
    outcome = TryInTurn(host_call, host_call.candidates(),
                        {inference.inputs, PointersTo(absl::MakeSpan(results))},
                        {.thread_pool = options.thread_pool});
    TENON_RETURN_IF_ERROR(outcome.status);
    outcome.copies += static_cast<int>(copies.size() + results.size());
    return CopyBack(call, results, arguments.outputs, ctx);
  }();
  return outcome;
}

}  // namespace tenon::internal
