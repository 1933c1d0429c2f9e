// Running a chain: in the CPU's block interpreter, or as one program on a device.
#include <set>

#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/graph/internal/chain.h"
#include "tenon/kernels/cpu/internal/elementwise/elementwise_driver.h"
#include "tenon/kernels/cpu/internal/elementwise/program_loop.h"

namespace tenon::internal {
namespace {

// A backend may keep what it compiled by the program's address, so equal programs share one that
// lasts as long as the process.
const Program& Interned(const Program& program) {
  static auto* const known = new std::map<std::vector<uint64_t>, Program>;
  std::vector<uint64_t> key{static_cast<uint64_t>(program.compute), program.arguments.size(),
                            program.constants.size()};
  for (const DType dtype : program.arguments) key.push_back(static_cast<uint64_t>(dtype));
  for (const Program::Constant& constant : program.constants) key.push_back(constant.bits);
  for (const Program::Step& step : program.steps) {
    key.insert(key.end(), {static_cast<uint64_t>(step.function), static_cast<uint64_t>(step.dtype),
                           step.temporary});
    for (const auto [kind, index] : step.operands) key.push_back(kind << 8 | index);
  }
  const std::scoped_lock lock(ForkSafeMutex<Program>());
  return known->try_emplace(std::move(key), program).first->second;
}

absl::Status RunOnCpu(const Program& program, const StepCall& call) {
  std::array<LoopInput, kMaxArguments> inputs;
  for (size_t i = 0; i < call.inputs.size(); ++i)
    inputs[i] = {call.inputs[i].tensor(), 0, program.arguments[i]};
  const DeviceContext ctx(Device(), call.options);
  const auto loop = [&] { return ProgramLoop(program); };
  RunElementwise(CpuContext(ctx), loop(), loop, {inputs.data(), call.inputs.size()},
                 program.ResultDType(), call.outputs[0]);
  return absl::OkStatus();
}

void GiveToDevice(const Program& program, const ProgramBackend& backend, const Target& target,
                  Step& step) {
  const Plan& plan = step.call->plan;
  const auto with_call = [&plan, &program](const DeviceContext& ctx, const Arguments& arguments,
                                           const auto& use) {
    const KernelContext kernel_ctx = ContextFor(plan, ctx, arguments);
    return use(ProgramCall{kernel_ctx, program, arguments.inputs, arguments.outputs[0],
                           plan.inference.key_dtype, false});
  };
  if (backend.scratch_bytes) {
    std::vector<Tensor> hollow;
    hollow.reserve(step.inputs.size());
    for (const OwnedOperand& input : step.inputs)
      hollow.push_back(Hollow(input.tensor(), target.device));
    Tensor out = Hollow(step.outputs[0], target.device);
    step.scratch_bytes =
        with_call(DeviceContext(target.device, target.options),
                  {Operands(hollow.begin(), hollow.end()), {&out}}, backend.scratch_bytes);
  }
  step.run = [with_call, &backend, device = target.device](const StepCall& call) {
    const DeviceContext ctx(device, call.options, call.scratch);
    return RuntimeOf(device).RunOn(
        device, [&] { return with_call(ctx, {call.inputs, call.outputs}, backend.run); });
  };
}

}  // namespace

absl::StatusOr<Step> ChainStep(const Dataflow& flow, const Group& nodes, const Target& target) {
  const Chain chain = Join(flow, nodes);
  const Walk written(chain.out, chain.out);
  Dims cuts;
  written.AddCuts(cuts);
  for (const Chain::Leaf& leaf : chain.leaves) leaf.walk.AddCuts(cuts);

  Step step(flow, nodes, nodes.back());
  step.how = absl::StrCat("fused into one program of ", chain.program.steps.size(), " steps");
  step.works_in_place = true;
  TENON_ASSIGN_OR_RETURN(step.outputs.emplace_back(), written.Lay(chain.out, cuts));
  for (const Chain::Leaf& leaf : chain.leaves) {
    TENON_ASSIGN_OR_RETURN(step.inputs.emplace_back(), leaf.walk.Lay(leaf.tensor, cuts));
  }
  if (target.device.is_host()) {
    step.run = std::bind_front(RunOnCpu, chain.program);
  } else {
    GiveToDevice(Interned(chain.program), *NodeProgram::OfChained(flow[nodes.back()]).backend,
                 target, step);
  }
  return step;
}

}  // namespace tenon::internal
