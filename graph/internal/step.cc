#include "tenon/graph/internal/step.h"

#include "absl/strings/str_join.h"
#include "tenon/core/internal/autotune.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/kernel_queries.h"

namespace tenon::internal {

Step::Step(const Dataflow& flow, const Group& nodes, int main)
    : ops(absl::StrJoin(
          nodes, "+",
          [&](std::string* text, int node) { absl::StrAppend(text, flow[node].op().name()); })),
      origin(flow[main].origin),
      call(flow[main].call) {
  if (flow[nodes[0]].origin != flow[nodes.back()].origin) {
    origin = absl::StrCat(flow[nodes[0]].origin, " to ", flow[nodes.back()].origin);
  }
}

absl::StatusOr<Step> CallStep(const Dataflow& flow, int node, const Target& target) {
  Step step(flow, {node}, node);
  Plan& plan = flow[node].call->plan;
  const DeviceContext ctx(target.device, target.options);
  if (target.options.autotune) TENON_RETURN_IF_ERROR(Autotune(plan, target.options));
  const ScopedVariantChoice choice(plan.variant);
  TENON_ASSIGN_OR_RETURN(step.scratch_bytes, MostScratchBytes(plan, ctx));
  step.how = plan.first_kernel != nullptr ? VariantName(plan, *plan.first_kernel, ctx)
                                          : "falls back to the host";
  step.inputs = flow[node].inputs;
  step.outputs = flow[node].outputs;
  step.works_in_place = plan.op.is_elementwise();
  step.traces_itself = true;
  const Kernel* fast = plan.fast_kernel;
  if (fast != nullptr &&
      !step.outputs[0].meta().IsLaidOut(OutputLayout(plan.op, *fast, plan.inference.outputs[0])))
    fast = nullptr;
  step.run = [&plan, fast](const StepCall& call) {
    const ScopedVariantChoice chosen(plan.variant);
    const ScopedFloatMode mode(plan.exact);
    CallOptions options = call.options;
    options.exact = plan.exact;
    Outcome tried;
    if (fast != nullptr && !call.is_traced) {
      const DeviceContext host(Device(), options, call.scratch);
      tried = {fast->run.call(ContextFor(plan, host, {call.inputs, call.outputs})), fast};
      if (tried.status.code() != absl::StatusCode::kUnimplemented) return tried.status;
    }
    return ExecuteInGeneral(plan, {call.inputs, call.outputs}, options, call.scratch, tried);
  };
  return step;
}

}  // namespace tenon::internal
