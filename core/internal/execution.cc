#include "tenon/core/internal/execution.h"

#include <glog/logging.h>

#include <forward_list>

#include "absl/strings/strip.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/host_detour.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/tracing.h"
#include "tenon/core/internal/transfer.h"

namespace tenon::internal {
namespace {

// One kernel's go at a call. Where an argument does not suit the kernel, it gets a stand-in.
class Attempt {
 public:
  Attempt(const BoundCall& call, const Kernel& kernel, const DeviceContext& ctx,
          const Arguments& arguments)
      : call_(call), kernel_(kernel), ctx_(ctx), arguments_(arguments) {
    for (size_t i = 0; call.inference.has_unknown_dims && i < arguments.outputs.size(); ++i) {
      may_refuse_late_ |=
          call.inference.outputs[i].has_unknown_dims() && arguments.outputs[i]->defined();
    }
  }

  absl::Status Run() {
    if (!NeedsStandIns()) [[likely]] {
      return RunKernel(arguments_);
    }
    Operands inputs(arguments_.inputs.begin(), arguments_.inputs.end());
    OutputPointers outputs(arguments_.outputs.begin(), arguments_.outputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) TENON_RETURN_IF_ERROR(StandInForInput(i, inputs[i]));
    for (size_t i = 0; i < outputs.size(); ++i) {
      TENON_RETURN_IF_ERROR(StandInForOutput(i, outputs[i]));
    }
    TENON_RETURN_IF_ERROR(RunKernel({inputs, outputs}));
    return Deliver(outputs);
  }

  int copies() const { return copies_; }

 private:
  bool NeedsStandIns() const {
    for (size_t i = 0; i < arguments_.inputs.size(); ++i) {
      if (InputTransform(kernel_, i, arguments_.inputs[i])) return true;
    }
    for (size_t i = 0; i < arguments_.outputs.size(); ++i) {
      if (!WritesDirectly(i)) return true;
    }
    return false;
  }

  bool WritesDirectly(size_t index) const {
    const TensorMeta& inferred = call_.inference.outputs[index];
    const Tensor& out = *arguments_.outputs[index];
    if (!out.defined() || may_refuse_late_) return false;
    if (!out.meta().IsLaidOut(OutputLayout(call_.op, kernel_, inferred))) return false;
    return std::ranges::none_of(arguments_.inputs, [&](const Operand& input) {
      return input.tensor() != nullptr && WouldSpoil(call_.op, *input.tensor(), out);
    });
  }

  absl::Status RunKernel(const Arguments& arguments) const {
    const auto is_empty = [](const Tensor* out) { return out->defined() && out->numel() == 0; };
    if (std::ranges::all_of(arguments.outputs, is_empty)) return absl::OkStatus();
    return kernel_.run.call(KernelContext(call_.op, ctx_, arguments.inputs, call_.attributes,
                                          arguments.outputs, call_.inference.geometry.data()));
  }

  absl::Status StandInForInput(size_t index, Operand& input) {
    const std::optional<Transform> transform = InputTransform(kernel_, index, input);
    if (!transform) return absl::OkStatus();
    const IntSpan shape = input.is_scalar() ? IntSpan() : input.tensor()->shape();
    TENON_ASSIGN_OR_RETURN(Tensor * copy, NewStandIn(shape, transform->dtype, transform->layout));
    const Operand original = std::exchange(input, *copy);
    if (!original.is_scalar()) return ctx_.Copy(*original.tensor(), copy);
    return VisitDType(transform->dtype, [&]<typename T>() -> absl::Status {
      const T value = original.scalar().To<T>();
      return RuntimeOf(ctx_.device()).Upload(ctx_.queue(), &value, copy->buffer(), sizeof(T));
    });
  }

  absl::Status StandInForOutput(size_t index, Tensor*& out) {
    if (WritesDirectly(index)) return absl::OkStatus();
    const TensorMeta& inferred = call_.inference.outputs[index];
    if (inferred.has_unknown_dims()) {
      out = &spilled_.emplace_front();
      return absl::OkStatus();
    }
    const Layout layout = OutputLayout(call_.op, kernel_, inferred);
    TENON_ASSIGN_OR_RETURN(out, NewStandIn(inferred.shape, inferred.dtype,
                                           layout == kAnyLayout ? inferred.layout : layout));
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor*> NewStandIn(IntSpan shape, DType dtype, Layout layout) {
    TENON_ASSIGN_OR_RETURN(Tensor tensor, ctx_.ScratchTensor(shape, dtype, layout));
    ++copies_;
    if (stand_ins_.size() == stand_ins_.capacity())
      return &spilled_.emplace_front(std::move(tensor));
    return &stand_ins_.emplace_back(std::move(tensor));
  }

  // Moves what the kernel wrote into the caller's outputs, once all of it is known to fit.
  absl::Status Deliver(absl::Span<Tensor* const> written) const {
    for (size_t i = 0; i < written.size(); ++i) {
      const Tensor& out = *arguments_.outputs[i];
      if (!written[i]->defined()) {
        return absl::InternalError(
            absl::StrCat("kernel ", kernel_.key(), " did not allocate ", call_.op.outputs()[i]));
      }
      if (out.defined()) TENON_RETURN_IF_ERROR(CheckOutput(call_.op, i, out, written[i]->meta()));
    }
    for (size_t i = 0; i < written.size(); ++i) {
      Tensor* out = arguments_.outputs[i];
      if (!out->defined()) {
        *out = std::move(*written[i]);
      } else if (out != written[i]) {
        TENON_RETURN_IF_ERROR(ctx_.Copy(*written[i], out));
      }
    }
    return absl::OkStatus();
  }

  const BoundCall& call_;
  const Kernel& kernel_;
  const DeviceContext& ctx_;
  const Arguments& arguments_;
  // Stand-ins must keep their addresses, so the vector never grows past its inline room.
  absl::InlinedVector<Tensor, 5> stand_ins_;
  std::forward_list<Tensor> spilled_;
  // A caller's output whose size the data decides may prove wrong, and then nothing may be written.
  bool may_refuse_late_ = false;
  int copies_ = 0;
};

// Runs one kernel with a context of its own, so that one which declines leaves the scratch whole.
absl::Status TryKernel(const BoundCall& call, const Kernel& kernel, const Arguments& arguments,
                       const CallOptions& options, ScratchMemory scratch, int* copies) {
  if (!kernel.fault.ok()) [[unlikely]] {
    std::string_view message = kernel.fault.message();
    absl::ConsumePrefix(&message, absl::StrCat(call.op.name(), ": "));  // The caller adds it again.
    return absl::FailedPreconditionError(message);
  }
  const DeviceContext ctx(call.inference.device, options, scratch);
  TENON_RETURN_IF_ERROR(ctx.status());
  const auto run = [&]() -> absl::Status {
    NewOutputs new_outputs;
    TENON_RETURN_IF_ERROR(new_outputs.Allocate(call.inference.outputs, arguments.outputs, ctx));
    Attempt attempt(call, kernel, ctx, arguments);
    TENON_RETURN_IF_ERROR(attempt.Run());
    new_outputs.Keep();
    *copies = attempt.copies();
    return absl::OkStatus();
  };
  return ctx.device().is_host() ? run() : RuntimeOf(ctx.device()).RunOn(ctx.device(), run);
}

}  // namespace

Outcome TryInTurn(const BoundCall& call, absl::Span<const Kernel* const> candidates,
                  const Arguments& arguments, const CallOptions& options, ScratchMemory scratch,
                  const Outcome& declined) {
  std::string reasons;
  for (const Kernel* kernel : candidates) {
    if (const Obstacle obstacle = FindObstacle(call, *kernel, options.backend);
        obstacle != Obstacle::kNone) {
      VLOG(2) << absl::StrCat(call.op.name(), ": passed over ", kernel->key(), ": ",
                              Describe(obstacle, call, options.backend));
      continue;
    }
    int copies = 0;
    absl::Status status = kernel == declined.kernel
                              ? declined.status
                              : TryKernel(call, *kernel, arguments, options, scratch, &copies);
    if (status.code() == absl::StatusCode::kUnimplemented) [[unlikely]] {
      VLOG(1) << absl::StrCat(call.op.name(), ": ", kernel->key(), " declined: ", status.message());
      absl::StrAppend(&reasons, "; ", kernel->key(), " declined: ", status.message());
      continue;
    }
    VLOG(1) << absl::StrCat(call.op.name(), ": selected ", kernel->key(), " from ",
                            kernel->location, ", with ", copies, " copies");
    return {std::move(status), kernel, copies};
  }
  return {NoKernelError(call, options.backend, reasons)};
}

absl::Status Execute(const BoundCall& call, absl::Span<const Kernel* const> candidates,
                     const Arguments& arguments, const CallOptions& options, ScratchMemory scratch,
                     const Outcome& declined) {
  using Clock = std::chrono::steady_clock;
  if (IsTransfer(call, arguments)) [[unlikely]] {
    return Transfer(call, arguments, options);
  }
  TENON_RETURN_IF_ERROR(CheckOutputs(call.op, arguments.outputs, call.inference.outputs));
  const bool tracing = IsTracing();
  const Clock::time_point start = tracing ? Clock::now() : Clock::time_point();
  Outcome outcome = TryInTurn(call, candidates, arguments, options, scratch, declined);
  const bool falls_back =
      outcome.kernel == nullptr && PermittedHostStandIn(call, options.backend) != nullptr;
  if (falls_back) [[unlikely]] {
    outcome = RunOnHost(call, arguments, options);
  }
  if (tracing && outcome.status.ok()) [[unlikely]] {
    const Device device = call.inference.device;
    Trace({call.op.name(), outcome.kernel->key(), falls_back ? Device() : device, start,
           std::chrono::duration<double>(Clock::now() - start).count(), outcome.copies,
           arguments.inputs, arguments.outputs, call.attributes,
           falls_back ? std::optional(device) : std::nullopt, options.queue});
  }
  return std::move(outcome.status);
}

absl::Status Rehearse(const BoundCall& call, const Kernel& kernel, const CallOptions& options) {
  std::vector<Tensor> outputs(call.op.outputs().size());
  int copies = 0;
  return NoThrow([&] {
    return TryKernel(call, kernel, {call.inference.inputs, PointersTo(absl::MakeSpan(outputs))},
                     options, {}, &copies);
  });
}

}  // namespace tenon::internal
