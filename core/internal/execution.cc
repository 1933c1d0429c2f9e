#include "tenon/core/internal/execution.h"

#include <forward_list>

#include "absl/strings/strip.h"
#include "tenon/core/internal/host_fallback.h"
#include "tenon/core/internal/transfer.h"

namespace tenon::internal {
namespace {

// One kernel's go at a call. Where an argument does not suit the kernel, it gets a temporary.
class Attempt {
 public:
  Attempt(const Plan& plan, const Kernel& kernel, const DeviceContext& ctx,
          const Arguments& arguments)
      : plan_(plan), kernel_(kernel), ctx_(ctx), arguments_(arguments) {
    for (size_t i = 0; plan.inference.has_unknown_dims && i < arguments.outputs.size(); ++i) {
      may_refuse_late_ |=
          plan.inference.outputs[i].has_unknown_dims() && arguments.outputs[i]->defined();
    }
  }

  absl::Status Run() {
    if (!NeedsTemporaries()) [[likely]] {
      return RunKernel(arguments_);
    }
    Operands inputs(arguments_.inputs.begin(), arguments_.inputs.end());
    OutputPointers outputs(arguments_.outputs.begin(), arguments_.outputs.end());
    for (size_t i = 0; i < inputs.size(); ++i)
      TENON_RETURN_IF_ERROR(TemporaryForInput(i, inputs[i]));
    for (size_t i = 0; i < outputs.size(); ++i) {
      TENON_RETURN_IF_ERROR(TemporaryForOutput(i, outputs[i]));
    }
    TENON_RETURN_IF_ERROR(RunKernel({inputs, outputs}));
    return Deliver(outputs);
  }

  int copies() const { return copies_; }

 private:
  bool NeedsTemporaries() const {
    for (size_t i = 0; i < arguments_.inputs.size(); ++i) {
      if (InputTransform(kernel_, i, arguments_.inputs[i])) return true;
    }
    for (size_t i = 0; i < arguments_.outputs.size(); ++i) {
      if (!TakesOutputAsItIs(i)) return true;
    }
    return false;
  }

  bool TakesOutputAsItIs(size_t index) const {
    const TensorMeta& inferred = plan_.inference.outputs[index];
    const Tensor& out = *arguments_.outputs[index];
    if (!out.defined() || may_refuse_late_) return false;
    if (!out.meta().IsLaidOut(OutputLayout(plan_.op, kernel_, inferred))) return false;
    if (!kernel_.is_composite()) return LiesApart(plan_.op, arguments_.inputs, out);
    // Even an elementwise composite may read an input after it has written its output.
    return std::ranges::none_of(arguments_.inputs, [&](const Operand& input) {
      return input.tensor() != nullptr && MayOverlap(*input.tensor(), out);
    });
  }

  absl::Status RunKernel(const Arguments& arguments) const {
    const auto is_empty = [](const Tensor* out) { return out->defined() && out->numel() == 0; };
    if (std::ranges::all_of(arguments.outputs, is_empty)) return absl::OkStatus();
    const KernelContext call = ContextFor(plan_, ctx_, arguments);
    if (!kernel_.is_composite()) return kernel_.run.call(call);
    const Queue* queue = ctx_.device().is_host() ? nullptr : &ctx_.queue();
    return kernel_.run.call(CompositeContext{
        call, {plan_.backend, queue, &ctx_.allocator(), &ctx_.thread_pool(), plan_.exact}});
  }

  absl::Status TemporaryForInput(size_t index, Operand& input) {
    const std::optional<Transform> transform = InputTransform(kernel_, index, input);
    if (!transform) return absl::OkStatus();
    const IntSpan shape = input.is_scalar() ? IntSpan() : input.tensor()->shape();
    TENON_ASSIGN_OR_RETURN(Tensor * copy, NewTemporary(shape, transform->dtype, transform->layout));
    const Operand original = std::exchange(input, *copy);
    if (!original.is_scalar()) return ctx_.Copy(*original.tensor(), copy);
    return VisitDType(transform->dtype, [&]<typename T>() -> absl::Status {
      const T value = original.scalar().To<T>();
      return RuntimeOf(ctx_.device()).Upload(ctx_.queue(), &value, copy->buffer(), sizeof(T));
    });
  }

  absl::Status TemporaryForOutput(size_t index, Tensor*& out) {
    if (TakesOutputAsItIs(index)) return absl::OkStatus();
    const TensorMeta& inferred = plan_.inference.outputs[index];
    if (inferred.has_unknown_dims()) {
      out = &spilled_.emplace_front();
      return absl::OkStatus();
    }
    const Layout layout = OutputLayout(plan_.op, kernel_, inferred);
    TENON_ASSIGN_OR_RETURN(out, NewTemporary(inferred.shape, inferred.dtype,
                                             layout == kAnyLayout ? inferred.layout : layout));
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor*> NewTemporary(IntSpan shape, DType dtype, Layout layout) {
    TENON_ASSIGN_OR_RETURN(Tensor tensor, ctx_.ScratchTensor(shape, dtype, layout));
    ++copies_;
    if (temporaries_.size() == temporaries_.capacity())
      return &spilled_.emplace_front(std::move(tensor));
    return &temporaries_.emplace_back(std::move(tensor));
  }

  // Moves what the kernel wrote into the caller's outputs, once all of it is known to fit.
  absl::Status Deliver(absl::Span<Tensor* const> written) const {
    for (size_t i = 0; i < written.size(); ++i) {
      const Tensor& out = *arguments_.outputs[i];
      if (!written[i]->defined()) {
        return absl::InternalError(
            absl::StrCat("kernel ", kernel_.key(), " did not allocate ", plan_.op.outputs()[i]));
      }
      if (out.defined()) TENON_RETURN_IF_ERROR(CheckOutput(plan_.op, i, out, written[i]->meta()));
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

  const Plan& plan_;
  const Kernel& kernel_;
  const DeviceContext& ctx_;
  const Arguments& arguments_;
  // Temporaries must keep their addresses, so the vector never grows past its inline room.
  absl::InlinedVector<Tensor, 5> temporaries_;
  std::forward_list<Tensor> spilled_;
  // A caller's output whose size the data decides may prove wrong, and then nothing may be written.
  bool may_refuse_late_ = false;
  int copies_ = 0;
};

// Runs one kernel with a context of its own, so that one which declines leaves the scratch whole.
absl::Status TryKernel(const Plan& plan, const Kernel& kernel, const Arguments& arguments,
                       const CallOptions& options, ScratchMemory scratch, int* copies) {
  if (!kernel.fault.ok()) [[unlikely]] {
    std::string_view message = kernel.fault.message();
    absl::ConsumePrefix(&message, absl::StrCat(plan.op.name(), ": "));  // The caller adds it again.
    return absl::FailedPreconditionError(message);
  }
  const DeviceContext ctx(plan.inference.device, options, scratch);
  TENON_RETURN_IF_ERROR(ctx.status());
  const auto run = [&]() -> absl::Status {
    NewOutputs new_outputs;
    TENON_RETURN_IF_ERROR(new_outputs.Allocate(plan.inference.outputs, arguments.outputs, ctx));
    Attempt attempt(plan, kernel, ctx, arguments);
    TENON_RETURN_IF_ERROR(attempt.Run());
    new_outputs.Keep();
    *copies = attempt.copies();
    return absl::OkStatus();
  };
  return ctx.device().is_host() ? run() : RuntimeOf(ctx.device()).RunOn(ctx.device(), run);
}

}  // namespace

Outcome TryInTurn(const Plan& plan, const Arguments& arguments, const CallOptions& options,
                  ScratchMemory scratch, std::vector<Outcome>& tried) {
  for (const Kernel* kernel : plan.candidates) {
    if (const Obstacle obstacle = plan.ObstacleTo(*kernel); obstacle != Obstacle::kNone) {
      VLOG(2) << absl::StrCat(plan.op.name(), ": passed over ", kernel->key(), ": ",
                              Describe(obstacle, plan, plan.backend));
      continue;
    }
    const auto earlier = std::ranges::find(tried, kernel, &Outcome::kernel);
    const bool is_new = earlier == tried.end();
    Outcome outcome = is_new ? Outcome{.kernel = kernel} : *earlier;
    if (is_new) {
      outcome.status = NoThrow(
          [&] { return TryKernel(plan, *kernel, arguments, options, scratch, &outcome.copies); });
    }
    if (outcome.status.code() != absl::StatusCode::kUnimplemented) [[likely]] {
      VLOG(1) << absl::StrCat(plan.op.name(), ": selected ", kernel->key(), " from ",
                              kernel->location, ", with ", outcome.copies, " copies");
      return outcome;
    }
    VLOG(1) << absl::StrCat(plan.op.name(), ": ", kernel->key(),
                            " declined: ", outcome.status.message());
    if (is_new) tried.push_back(std::move(outcome));
  }
  std::string reasons;
  for (const Outcome& declined : tried) {
    absl::StrAppend(&reasons, "; ", declined.kernel->key(),
                    " declined: ", declined.status.message());
  }
  return {NoKernelError(plan, plan.backend, reasons)};
}

absl::Status ExecuteInGeneral(const Plan& plan, const Arguments& arguments,
                              const CallOptions& options, ScratchMemory scratch,
                              const Outcome& tried) {
  using Clock = std::chrono::steady_clock;
  if (IsTransfer(plan, arguments)) [[unlikely]] {
    return Transfer(plan, arguments, options);
  }
  TENON_RETURN_IF_ERROR(CheckOutputs(plan.op, arguments.outputs, plan.inference.outputs));
  const bool tracing = IsTracing();
  const Clock::time_point start = tracing ? Clock::now() : Clock::time_point();
  std::vector<Outcome> asked;
  if (tried.kernel != nullptr) asked.push_back(tried);
  Outcome outcome = TryInTurn(plan, arguments, options, scratch, asked);
  const bool falls_back = outcome.kernel == nullptr && FallbackKernelFor(plan) != nullptr;
  if (falls_back) [[unlikely]] {
    outcome = RunOnHost(plan, arguments, options);
  }
  if (tracing && outcome.status.ok()) [[unlikely]] {
    const Device device = plan.inference.device;
    Trace({plan.op.name(), outcome.kernel->key(), falls_back ? Device() : device, start,
           std::chrono::duration<double>(Clock::now() - start).count(), outcome.copies,
           arguments.inputs, arguments.outputs, plan.attributes,
           falls_back ? std::optional(device) : std::nullopt, options.queue});
  }
  return std::move(outcome.status);
}

}  // namespace tenon::internal
