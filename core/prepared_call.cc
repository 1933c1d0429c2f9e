#include "tenon/core/prepared_call.h"

#include <deque>

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/host_detour.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/plain_call.h"

namespace tenon {
namespace internal {
namespace {

// No memory backs a prepared call's sizes, so this is what keeps a kernel's planning from overflow.
constexpr int64_t kMostPreparedBytes = int64_t{1} << 56;

// What `kernel` and its transforms take. Its scratch function sees tensors with no memory.
absl::StatusOr<size_t> ScratchBytes(const BoundCall& call, const Kernel& kernel,
                                    const DeviceContext& ctx) {
  size_t bytes = 0;
  std::deque<Tensor> hollow;
  const auto add_hollow = [&](const TensorMeta& meta, bool is_copy) -> absl::StatusOr<Tensor*> {
    TENON_ASSIGN_OR_RETURN(const int64_t size, meta.ByteSize());
    if (size > kMostPreparedBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat(meta, " is ", size, " bytes, but a prepared call takes at most 2^56"));
    }
    if (is_copy) bytes += ScratchFootprint(size);
    TensorAccess::InitDense(meta, {}, &hollow.emplace_back());
    return &hollow.back();
  };

  Operands inputs = call.inference.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Transform> transform = InputTransform(kernel, i, inputs[i]);
    if (inputs[i].meta() == nullptr && !transform) continue;
    TensorMeta meta =
        inputs[i].is_scalar() ? TensorMeta{.shape = {}, .device = ctx.device()} : *inputs[i].meta();
    if (transform) meta = {meta.shape, transform->dtype, transform->layout, meta.device};
    TENON_ASSIGN_OR_RETURN(const Tensor* input, add_hollow(meta, transform.has_value()));
    inputs[i] = *input;
  }

  OutputPointers outputs;
  bool all_empty = true;
  for (TensorMeta meta : call.inference.outputs) {
    const Layout written = OutputLayout(call.op, kernel, meta);
    const bool is_copy = !meta.IsLaidOut(written);
    if (is_copy) meta.layout = written;
    TENON_ASSIGN_OR_RETURN(Tensor * output, meta.has_unknown_dims() ? &hollow.emplace_back()
                                                                    : add_hollow(meta, is_copy));
    outputs.push_back(output);
    all_empty &= output->defined() && output->numel() == 0;
  }
  if (all_empty || !kernel.scratch_bytes.call || !kernel.fault.ok()) return bytes;
  return bytes + kernel.scratch_bytes.call(KernelContext(call.op, ctx, inputs, call.attributes,
                                                         outputs, call.inference.geometry.data()));
}

}  // namespace
}  // namespace internal

struct PreparedCall::State {
  static constexpr size_t kMostDirectInputs = 3;

  struct Expected {
    IntSpan shape;
    DType dtype;
    Layout layout;
    size_t place;  // Among the op's inputs.
  };

  explicit State(const Op& prepared) : op(prepared) {}

  internal::BoundCall call() const { return {op, attributes, inference}; }

  absl::Status Bind(absl::Span<const Operand> inputs, absl::Span<const NamedAttribute> named) {
    TENON_RETURN_IF_ERROR(internal::BindAttributes(op, named, &attributes));
    TENON_RETURN_IF_ERROR(internal::InferCall(op, inputs, attributes, &inference,
                                              queue ? queue->device() : Device()));
    for (size_t i = 0; i < inference.inputs.size(); ++i) {
      const TensorMeta* meta = inference.inputs[i].meta();
      if (meta == nullptr) continue;
      if (meta->has_unknown_dims()) {
        return InvalidArgument(op.inputs()[i].name, " is ", *meta,
                               ", but a prepared call needs every size");
      }
      inference.inputs[i] = input_metas.emplace_back(*meta);
      ++tensor_count;
    }
    return absl::OkStatus();
  }

  absl::Status Select(const CallOptions& given) {
    const DeviceContext ctx(inference.device, given);
    TENON_RETURN_IF_ERROR(ctx.status());
    for (const internal::Kernel* kernel : call().candidates()) {
      if (FindObstacle(call(), *kernel, given.backend) != internal::Obstacle::kNone) continue;
      // A backend that declined once seldom takes the call through a transform, so those copies
      // are left to the allocator and do not swell the scratch size.
      const bool transforms =
          kernel->layout != inference.key_layout && kernel->layout != kAnyLayout;
      const auto same_backend = [&](const auto* other) {
        return other->backend == kernel->backend;
      };
      const auto shields = [&](const auto* other) {
        return other->takes_every_call && !same_backend(other);
      };
      const bool counted = (!transforms || std::ranges::none_of(candidates, same_backend)) &&
                           std::ranges::none_of(candidates, shields);
      candidates.push_back(kernel);
      if (!counted) continue;
      TENON_ASSIGN_OR_RETURN(const size_t bytes, internal::ScratchBytes(call(), *kernel, ctx));
      scratch_bytes = std::max(scratch_bytes, bytes);
    }
    if (candidates.empty()) {
      const internal::Kernel* stand_in = PermittedHostStandIn(call(), given.backend);
      if (stand_in == nullptr) return NoKernelError(call(), given.backend, "");
      candidates.push_back(stand_in);
    }
    if (NeedsNoCopies(*candidates.front()) && !queue) PlanDirectRuns();
    return absl::OkStatus();
  }

  void PlanDirectRuns() {
    const auto expect = [](const TensorMeta& meta, size_t place) {
      return Expected{meta.shape, meta.dtype, meta.layout, place};
    };
    direct.kernel = candidates.front();
    direct.output = expect(inference.outputs[0], 0);
    for (size_t i = 0, next = 0; i < inference.inputs.size(); ++i) {
      direct.inputs[i] = inference.inputs[i];
      if (const TensorMeta* meta = inference.inputs[i].meta())
        direct.tensors[next++] = expect(*meta, i);
    }
  }

  // Whether `kernel` takes host tensors with exactly the prepared metas as they are.
  bool NeedsNoCopies(const internal::Kernel& kernel) const {
    bool as_they_are = inference.device.is_host() && !inference.has_unknown_dims &&
                       kernel.fault.ok() && inference.outputs.size() == 1 &&
                       inference.inputs.size() <= kMostDirectInputs;
    for (size_t i = 0; i < inference.inputs.size(); ++i) {
      as_they_are &= !InputTransform(kernel, i, inference.inputs[i]);
    }
    const TensorMeta& out = inference.outputs.front();
    return as_they_are && out.IsLaidOut(OutputLayout(op, kernel, out)) &&
           out.ByteSize().value_or(0) != 0;
  }

  // False, with nothing written, unless the tensors have just those metas, `out` is safe to write,
  // and the first kernel takes the call.
  [[gnu::flatten, gnu::hot, gnu::noinline]] bool TryDirectly(
      absl::Span<const Tensor* const> tensors, Tensor* out, const ScratchMemory& scratch,
      internal::Outcome* outcome) const {
    const auto fits = [](const Tensor* tensor, const Expected& meta) {
      return tensor != nullptr &&
             internal::IsOnHostAs(*tensor, meta.shape, meta.dtype, meta.layout);
    };
    if (!fits(out, direct.output) || out->read_only()) [[unlikely]] {
      return false;
    }
    std::array<Operand, kMostDirectInputs> inputs = direct.inputs;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Expected& expected = direct.tensors[i];
      if (!fits(tensors[i], expected) || internal::WouldSpoil(op, *tensors[i], *out)) [[unlikely]] {
        return false;
      }
      inputs[expected.place] = *tensors[i];
    }
    const DeviceContext ctx(
        Device(), {.allocator = options.allocator, .thread_pool = options.thread_pool}, scratch);
    outcome->kernel = direct.kernel;
    outcome->status =
        direct.kernel->run.call(KernelContext(op, ctx, {inputs.data(), inference.inputs.size()},
                                              attributes, {&out, 1}, inference.geometry.data()));
    return outcome->status.ok() || !absl::IsUnimplemented(outcome->status);
  }

  [[gnu::noinline]] absl::Status RunTheLongWay(absl::Span<const Tensor* const> tensors,
                                               absl::Span<Tensor* const> outputs,
                                               const ScratchMemory& scratch, const Queue* named,
                                               const internal::Outcome& declined) const {
    internal::Operands inputs;
    TENON_RETURN_IF_ERROR(FillIn(tensors, inputs));
    CallOptions own = options;
    if (named != nullptr) own.queue = named;
    return Execute(call(), candidates, {inputs, outputs}, own, scratch, declined);
  }

  // Puts `tensors` in the places of the prepared metas.
  absl::Status FillIn(absl::Span<const Tensor* const> tensors, internal::Operands& inputs) const {
    if (tensors.size() != tensor_count) {
      return InvalidArgument(tensors.size(), " tensors were given, but the call was prepared for ",
                             tensor_count);
    }
    for (size_t i = 0, next = 0; i < inference.inputs.size(); ++i) {
      const TensorMeta* meta = inference.inputs[i].meta();
      if (meta == nullptr) {
        inputs.push_back(inference.inputs[i]);
        continue;
      }
      const Tensor* tensor = tensors[next++];
      if (tensor == nullptr || !tensor->defined()) {
        return InvalidArgument(op.inputs()[i].name, " is null or undefined");
      }
      if (tensor->dtype() != meta->dtype || tensor->device() != meta->device ||
          !internal::HasShape(*tensor, meta->shape)) {
        return InvalidArgument(op.inputs()[i].name, " is ", tensor->meta(),
                               ", but the call was prepared for ", *meta);
      }
      inputs.emplace_back(*tensor);
    }
    return absl::OkStatus();
  }

  const Op& op;
  internal::Attributes attributes;
  internal::Inference inference;
  std::deque<TensorMeta> input_metas;  // What the inference's inputs point at.
  size_t tensor_count = 0;
  internal::Candidates candidates;
  size_t scratch_bytes = 0;
  // All that the short way reads, in one place. It has no kernel where every run takes the long
  // way.
  struct {
    const internal::Kernel* kernel = nullptr;
    Expected output;
    std::array<Expected, kMostDirectInputs> tensors;
    std::array<Operand, kMostDirectInputs> inputs;
  } direct;
  std::string backend;
  std::optional<Queue> queue;
  CallOptions options;
};

absl::StatusOr<PreparedCall> PreparedCall::Create(OpName op, absl::Span<const Operand> inputs,
                                                  absl::Span<const NamedAttribute> attributes,
                                                  const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::shared_ptr<State> state;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    state = std::make_shared<State>(*found);
    state->options = options;
    state->options.backend = state->backend = options.backend;
    if (options.queue != nullptr) state->options.queue = &state->queue.emplace(*options.queue);
    TENON_RETURN_IF_ERROR(state->Bind(inputs, attributes));
    return state->Select(options);
  }));
  return PreparedCall(std::move(state));
}

absl::Span<const TensorMeta> PreparedCall::outputs() const { return state_->inference.outputs; }
KernelKey PreparedCall::kernel() const { return state_->candidates.front()->key(); }
size_t PreparedCall::scratch_bytes() const { return state_->scratch_bytes; }

absl::Status PreparedCall::Run(absl::Span<const Tensor* const> tensors,
                               absl::Span<Tensor* const> outputs, const ScratchMemory& scratch,
                               const Queue* queue) const {
  return internal::Guarded(state_->op.name(), [&]() -> absl::Status {
    if (scratch.buffer.handle == nullptr && scratch.bytes != 0) {
      return InvalidArgument("the scratch memory is null, but claims ", scratch.bytes, " bytes");
    }
    internal::Outcome first;
    if (state_->direct.kernel != nullptr && queue == nullptr && !internal::IsWatched() &&
        tensors.size() == state_->tensor_count && outputs.size() == 1 &&
        state_->TryDirectly(tensors, outputs[0], scratch, &first)) [[likely]] {
      return std::move(first.status);
    }
    return state_->RunTheLongWay(tensors, outputs, scratch, queue, first);
  });
}

}  // namespace tenon
