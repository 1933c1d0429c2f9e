#include "tenon/core/prepared_call.h"

#include <forward_list>

#include "tenon/core/internal/autotune.h"
#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/host_fallback.h"
#include "tenon/core/internal/kernel_queries.h"

namespace tenon {

struct PreparedCall::State {
  static constexpr size_t kMostGuards = 4;

  // What an input must be for the fast path.
  struct Guard {
    bool is_tensor = false;
    uint64_t format = 0;
    internal::Extent extent;
  };

  State(const Op& op, internal::Attributes bound, const CallOptions& given)
      : attributes(std::move(bound)),
        backend(given.backend),
        options{backend, given.queue, given.allocator, given.thread_pool, given.exact},
        plan(op, attributes, options) {
    if (given.queue != nullptr) options.queue = &queue.emplace(*given.queue);
  }

  absl::Status Prepare(absl::Span<const Operand> inputs, bool tunes) {
    TENON_RETURN_IF_ERROR(plan.Make(inputs, queue ? queue->device() : Device()));
    for (size_t i = 0; i < plan.inference.inputs.size(); ++i) {
      const TensorMeta* meta = plan.inference.inputs[i].meta();
      if (meta == nullptr) continue;
      if (meta->has_unknown_dims()) {
        return InvalidArgument(plan.op.InputName(i), " is ", *meta,
                               ", but a prepared call needs every size");
      }
      const TensorMeta& kept = input_metas.emplace_front(*meta);
      plan.inference.inputs[i] = kept;
      if (i < guards.size()) {
        guards[i] = {true,
                     internal::FormatOf(kept),
                     {kept.shape, kept.ByteSize().value_or(0) / SizeOf(kept.dtype)}};
      }
      ++tensor_count;
    }
    const DeviceContext ctx(plan.inference.device, options);
    TENON_RETURN_IF_ERROR(ctx.status());
    if (tunes) TENON_RETURN_IF_ERROR(internal::Autotune(plan, options));
    const internal::ScopedVariantChoice choice(plan.variant);
    TENON_ASSIGN_OR_RETURN(scratch_bytes, internal::MostScratchBytes(plan, ctx));
    constexpr std::array kByInputs{RunGuarded<1>, RunGuarded<2>, RunGuarded<3>,
                                   RunGuarded<kMostGuards>};
    const size_t count = plan.inference.inputs.size();
    const bool has_empty = std::ranges::any_of(
        guards, [](const Guard& guard) { return guard.is_tensor && guard.extent.numel == 0; });
    if (count != 0 && count <= kMostGuards && !has_empty && plan.fast_kernel != nullptr &&
        plan.variant < 0)
      run_guarded = kByInputs[count - 1];
    kernel = plan.first_kernel != nullptr ? plan.first_kernel : FallbackKernelFor(plan);
    return kernel != nullptr ? absl::OkStatus() : NoKernelError(plan, backend, "");
  }

  // For an op with kInputs inputs and one output. Knowing how many lets the loops unroll.
  template <size_t kInputs>
  [[gnu::flatten, gnu::hot]] static absl::Status RunGuarded(const State& state,
                                                            const Tensor* const* tensors,
                                                            Tensor* out,
                                                            const ScratchMemory& scratch) {
    const auto general = [&](const internal::Outcome& tried) {
      return state.RunInGeneral({tensors, state.tensor_count}, {out}, scratch, nullptr, tried);
    };
    std::array<Operand, kInputs> inputs;
    const Tensor* const* next = tensors;
#pragma GCC unroll 4
    for (size_t i = 0; i < kInputs; ++i) {
      const Guard& guard = state.guards[i];
      if (!guard.is_tensor) [[unlikely]] {
        inputs[i] = state.plan.inference.inputs[i];
        continue;
      }
      const Tensor* tensor = *next++;
      if (tensor == nullptr || !guard.extent.IsOf(*tensor) ||
          internal::FormatOf(tensor->meta()) != guard.format) [[unlikely]] {
        return general({});
      }
      inputs[i] = *tensor;
    }
    return Execute(state.plan, inputs, state.plan.output_extent, out, state.options, scratch,
                   general);
  }

  [[gnu::noinline]] absl::Status RunInGeneral(absl::Span<const Tensor* const> tensors,
                                              absl::Span<Tensor* const> outputs,
                                              const ScratchMemory& scratch, const Queue* named,
                                              const internal::Outcome& tried) const {
    return internal::Guarded(plan.op.name(), [&]() -> absl::Status {
      if (!IsValid(scratch)) {
        return InvalidArgument("the scratch memory is null, but claims ", scratch.bytes, " bytes");
      }
      const internal::ScopedFloatMode mode(options.exact);
      const internal::ScopedVariantChoice choice(plan.variant);
      internal::Operands inputs = plan.inference.inputs;
      TENON_RETURN_IF_ERROR(FillIn(tensors, inputs));
      CallOptions own = options;
      if (named != nullptr) own.queue = named;
      return ExecuteInGeneral(plan, {inputs, outputs}, own, scratch, tried);
    });
  }

  static bool IsValid(const ScratchMemory& scratch) {
    return scratch.buffer.handle != nullptr || scratch.bytes == 0;
  }

  // Puts `tensors` in the places of the prepared metas.
  absl::Status FillIn(absl::Span<const Tensor* const> tensors, internal::Operands& inputs) const {
    if (tensors.size() != tensor_count) {
      return InvalidArgument(tensors.size(), " tensors were given, but the call was prepared for ",
                             tensor_count);
    }
    for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
      const TensorMeta* meta = inputs[i].meta();
      if (meta == nullptr) continue;
      const Tensor* tensor = tensors[next++];
      if (tensor == nullptr || !tensor->defined()) {
        return InvalidArgument(plan.op.InputName(i), " is null or undefined");
      }
      if (tensor->dtype() != meta->dtype || tensor->device() != meta->device ||
          tensor->shape() != IntSpan(meta->shape)) {
        return InvalidArgument(plan.op.InputName(i), " is ", tensor->meta(),
                               ", but the call was prepared for ", *meta);
      }
      inputs[i] = *tensor;
    }
    return absl::OkStatus();
  }

  // What the plan refers to.
  const internal::Attributes attributes;
  const std::string backend;
  std::forward_list<TensorMeta> input_metas;

  std::optional<Queue> queue;
  CallOptions options;
  internal::Plan plan;
  const internal::Kernel* kernel = nullptr;
  size_t tensor_count = 0;
  size_t scratch_bytes = 0;
  std::array<Guard, kMostGuards> guards;
  decltype(&RunGuarded<1>) run_guarded = nullptr;
};

absl::StatusOr<PreparedCall> PreparedCall::Create(OpName op, absl::Span<const Operand> inputs,
                                                  absl::Span<const NamedAttribute> attributes,
                                                  const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::shared_ptr<State> state;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    const internal::ScopedFloatMode mode(options.exact);
    internal::Attributes bound;
    TENON_RETURN_IF_ERROR(internal::BindAttributes(*found, attributes, &bound));
    state = std::make_shared<State>(*found, std::move(bound), options);
    return state->Prepare(inputs, options.autotune);
  }));
  return PreparedCall(std::move(state));
}

absl::Span<const TensorMeta> PreparedCall::outputs() const {
  return state_->plan.inference.outputs;
}
KernelKey PreparedCall::kernel() const { return state_->kernel->key(); }
size_t PreparedCall::scratch_bytes() const { return state_->scratch_bytes; }

absl::Status PreparedCall::Run(absl::Span<const Tensor* const> tensors,
                               absl::Span<Tensor* const> outputs, const ScratchMemory& scratch,
                               const Queue* queue) const {
  const State& state = *state_;
  if (state.run_guarded != nullptr && queue == nullptr && tensors.size() == state.tensor_count &&
      outputs.size() == 1 && State::IsValid(scratch)) [[likely]] {
    return state.run_guarded(state, tensors.data(), outputs[0], scratch);
  }
  return state.RunInGeneral(tensors, outputs, scratch, queue, {});
}

}  // namespace tenon
