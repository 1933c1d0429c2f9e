#include "tenon/core/call.h"

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/plan_cache.h"
#include "tenon/core/internal/stride_order.h"
#include "tenon/core/internal/typed_call.h"

namespace tenon {
namespace internal {
namespace {

Device DeviceForScalars(absl::Span<Tensor* const> outputs, const CallOptions& options) {
  if (!outputs.empty() && outputs[0] != nullptr && outputs[0]->defined()) {
    return outputs[0]->device();
  }
  return options.queue != nullptr ? options.queue->device() : Device();
}

[[gnu::noinline]] absl::Status CallWithNewPlan(const Op& op, absl::Span<const Operand> inputs,
                                               absl::Span<const Attribute> attributes,
                                               absl::Span<Tensor* const> outputs,
                                               const CallOptions& options) {
  if (CallRecorder* recorder = CallRecorder::current) {
    return recorder->Record(op, inputs, attributes, outputs, options);
  }
  return Guarded(op.name(), [&]() -> absl::Status {
    const ScopedFloatMode mode(options.exact);
    Plan plan(op, attributes, options);
    TENON_RETURN_IF_ERROR(plan.Make(inputs, DeviceForScalars(outputs, options)));
    if (const int input = FirstWithoutData(inputs); input >= 0) {
      return InvalidArgument(op.InputName(input), " is a TensorMeta, but a call needs a Tensor");
    }
    if (const std::optional<Dims> order = KeptStrideOrder(plan, outputs, options)) {
      TENON_ASSIGN_OR_RETURN(Tensor out, EmptyInOrder(plan.inference.outputs[0], *order, options));
      TENON_RETURN_IF_ERROR(
          ExecuteInGeneral(plan, {plan.inference.inputs, {&out}}, options, {}, {}));
      *outputs[0] = std::move(out);
      return absl::OkStatus();
    }
    return Execute(
        plan, plan.inference.inputs, plan.output_extent, outputs.size() == 1 ? outputs[0] : nullptr,
        options, {}, [&](const Outcome& tried) {
          return ExecuteInGeneral(plan, {plan.inference.inputs, outputs}, options, {}, tried);
        });
  });
}

[[gnu::noinline]] absl::Status FinishWithCachedPlan(CachedPlan& cached, const Operand* inputs,
                                                    IntSpan shape, Tensor* out,
                                                    const CallOptions& options,
                                                    const Outcome& tried) {
  const Plan& found = cached.plan();
  if (CallRecorder::current != nullptr && out != nullptr && IsSymbolic(out->device())) {
    return CallWithNewPlan(found.op, {inputs, found.inference.inputs.size()}, found.attributes,
                           {out}, options);
  }
  return Guarded(found.op.name(), [&] {
    const Plan& plan = cached.FittedTo(inputs, shape);
    return ExecuteInGeneral(plan, {plan.inference.inputs, {&out, 1}}, options, {}, tried);
  });
}

// For an op that broadcasts kInputs inputs. Knowing how many lets every loop over them unroll.
template <size_t kInputs>
[[gnu::flatten, gnu::hot, gnu::noinline]] absl::Status CallWithCachedPlan(
    const Op& op, const Operand* inputs, const Attribute* attributes, Tensor* out,
    const CallOptions& options) {
  PlanKey key{&op};
  Extent extent;
  ShapeStorage storage;
  CachedPlan* cached = nullptr;
  if (ReadCall({inputs, kInputs}, key, extent, storage)) [[likely]] {
    cached = CachedPlan::Find(key, inputs, attributes);
    if (cached == nullptr) [[unlikely]] {
      cached = CachedPlan::Make(key, extent, {inputs, kInputs}, attributes);
    }
  }
  if (cached == nullptr) [[unlikely]] {
    return CallWithNewPlan(op, {inputs, kInputs}, {attributes, op.attributes().size()}, {out},
                           options);
  }
  const CachedPlan::Use use(*cached);
  return Execute(cached->plan(), {cached->ForKernel(inputs), kInputs}, extent, out, options, {},
                 [&](const Outcome& tried) {
                   return FinishWithCachedPlan(*cached, inputs, extent.shape, out, options, tried);
                 });
}

[[gnu::always_inline]] inline absl::Status Dispatch(const Op& op, absl::Span<const Operand> inputs,
                                                    absl::Span<const Attribute> attributes,
                                                    absl::Span<Tensor* const> outputs,
                                                    const CallOptions& options) {
  static constexpr std::array kByInputs{CallWithCachedPlan<1>, CallWithCachedPlan<2>,
                                        CallWithCachedPlan<3>,
                                        CallWithCachedPlan<kMostCachedInputs>};
  if (inputs.size() != OpEntry::Of(op).broadcast_inputs || inputs.size() - 1 >= kByInputs.size() ||
      outputs.size() != 1 || !options.backend.empty() || options.exact ||
      (options.keep_stride_order && std::ranges::any_of(inputs, IsStrided))) [[unlikely]] {
    return CallWithNewPlan(op, inputs, attributes, outputs, options);
  }
  return kByInputs[inputs.size() - 1](op, inputs.data(), attributes.data(), outputs[0], options);
}

}  // namespace

absl::Status CallBound(const Op& op, absl::Span<const Operand> inputs,
                       absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                       const CallOptions& options) {
  if (inputs.size() >= op.inputs().size() || op.inputs().size() > kMostCachedInputs) [[likely]] {
    return Dispatch(op, inputs, attributes, outputs, options);
  }
  std::array<Operand, kMostCachedInputs> all;
  std::ranges::copy(inputs, all.begin());
  return Dispatch(op, {all.data(), op.inputs().size()}, attributes, outputs, options);
}

OpHandle::OpHandle(std::string_view name) : entry_(OpEntry::Named(name)) {}

absl::Status OpHandle::Call(absl::Span<const Operand> inputs,
                            absl::Span<const Attribute> attributes,
                            absl::Span<Tensor* const> outputs, const CallOptions& options) const {
  const OpEntry& entry = entry_.BuiltIn();
  const Op* op = entry.op.load(std::memory_order_acquire);
  if (op == nullptr) [[unlikely]] {
    return entry.WhyUnusable();
  }
  return Dispatch(*op, inputs, attributes, outputs, options);
}

}  // namespace internal

absl::Status CallInto(OpName op, absl::Span<const Operand> inputs,
                      absl::Span<Tensor* const> outputs,
                      absl::Span<const NamedAttribute> attributes, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  const auto has_default = [](const AttributeSpec& spec) { return spec.default_value.has_value(); };
  if (attributes.empty() && std::ranges::all_of(found->attributes(), has_default)) {
    return internal::CallBound(*found, inputs, internal::OpEntry::Of(*found).defaults, outputs,
                               options);
  }
  internal::Attributes bound;
  TENON_RETURN_IF_ERROR(internal::Guarded(
      found->name(), [&] { return internal::BindAttributes(*found, attributes, &bound); }));
  return internal::CallBound(*found, inputs, bound, outputs, options);
}

absl::StatusOr<std::vector<Tensor>> Call(OpName op, absl::Span<const Operand> inputs,
                                         absl::Span<const NamedAttribute> attributes,
                                         const CallOptions& options) {
  return internal::NoThrow([&]() -> absl::StatusOr<std::vector<Tensor>> {
    TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
    std::vector<Tensor> outputs(found->outputs().size());
    TENON_RETURN_IF_ERROR(CallInto(*found, inputs, internal::PointersTo(absl::MakeSpan(outputs)),
                                   attributes, options));
    return outputs;
  });
}

absl::StatusOr<std::vector<TensorMeta>> Infer(OpName op, absl::Span<const Operand> inputs,
                                              absl::Span<const NamedAttribute> attributes) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::vector<TensorMeta> outputs;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    internal::Attributes bound;
    internal::Inference inference;
    TENON_RETURN_IF_ERROR(internal::BindAttributes(*found, attributes, &bound));
    TENON_RETURN_IF_ERROR(internal::InferCall(*found, inputs, bound, &inference));
    outputs.assign(inference.outputs.begin(), inference.outputs.end());
    return absl::OkStatus();
  }));
  return outputs;
}

}  // namespace tenon
