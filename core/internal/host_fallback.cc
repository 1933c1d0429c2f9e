#include "tenon/core/internal/host_fallback.h"

#include <glog/logging.h>

#include <deque>

#include "tenon/core/fallback.h"

namespace tenon::internal {
namespace {

Plan OnHost(const BoundCall& call) {
  Plan plan(call.op, call.attributes, {.exact = call.exact});
  plan.inference = call.inference;
  plan.inference.device = Device();
  for (TensorMeta& output : plan.inference.outputs) output.device = Device();
  plan.Select();
  return plan;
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

const Kernel* HostKernelFor(const BoundCall& call, std::string_view backend) {
  return call.inference.device.is_host() || !backend.empty() ? nullptr : OnHost(call).first_kernel;
}

const Kernel* FallbackKernelFor(const Plan& plan) {
  return GetFallbackPolicy() == FallbackPolicy::kDeny ? nullptr : HostKernelFor(plan, plan.backend);
}

Outcome RunOnHost(const Plan& plan, const Arguments& arguments, const CallOptions& options) {
  Outcome outcome;
  outcome.status = [&]() -> absl::Status {
    const DeviceContext ctx(plan.inference.device, options);
    TENON_RETURN_IF_ERROR(ctx.status());
    WarnOnce(plan);
    Plan on_host = OnHost(plan);
    std::deque<Tensor> copies;
    for (size_t i = 0; i < arguments.inputs.size(); ++i) {
      const Tensor* input = arguments.inputs[i].tensor();
      if (input == nullptr) continue;
      TENON_ASSIGN_OR_RETURN(copies.emplace_back(), input->To(Device(), options));
      on_host.inference.inputs[i] = copies.back();
    }
    std::vector<Tensor> results(arguments.outputs.size());
    std::vector<Outcome> declined;
    outcome = TryInTurn(on_host, {on_host.inference.inputs, PointersTo(absl::MakeSpan(results))},
                        {.thread_pool = options.thread_pool, .exact = options.exact}, {}, declined);
    TENON_RETURN_IF_ERROR(outcome.status);
    outcome.copies += static_cast<int>(copies.size() + results.size());
    return CopyBack(plan, results, arguments.outputs, ctx);
  }();
  return outcome;
}

}  // namespace tenon::internal
