#include "absl/strings/str_join.h"
#include "tenon/core/call.h"
#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/host_fallback.h"
#include "tenon/core/internal/kernel_queries.h"

namespace tenon {
namespace {

using internal::BoundCall;
using internal::Kernel;
using internal::Outcome;
using internal::Plan;

std::string DescribeCall(const BoundCall& call) {
  const internal::Inference& inference = call.inference;
  std::vector<std::string> arguments;
  for (size_t i = 0; i < inference.inputs.size(); ++i) {
    if (inference.inputs[i].is_absent()) continue;
    arguments.push_back(absl::StrCat(call.op.InputName(i), ": ", inference.inputs[i]));
  }
  for (size_t i = 0; i < call.attributes.size(); ++i) {
    arguments.push_back(
        absl::StrCat(call.op.attributes()[i].name, "=", call.attributes[i].ToString()));
  }
  return absl::StrCat(call.op.name(), "(", absl::StrJoin(arguments, ", "), ") -> ",
                      absl::StrJoin(inference.outputs, ", "), "\nkey: ", inference.key_layout, " ",
                      inference.key_dtype, " on ", inference.device, "\n");
}

std::string DescribeCopies(const BoundCall& call, const Kernel& kernel) {
  std::string text;
  for (size_t i = 0; i < call.inference.inputs.size(); ++i) {
    if (const auto copy = InputTransform(kernel, i, call.inference.inputs[i])) {
      absl::StrAppend(&text, "      copies ", call.op.InputName(i), " to ",
                      copy->layout == kChannelsLast ? kChannelsLast : kContiguous, " ", copy->dtype,
                      "\n");
    }
  }
  for (size_t i = 0; i < call.inference.outputs.size(); ++i) {
    const TensorMeta& output = call.inference.outputs[i];
    if (const auto copy = OutputTransform(call.op, kernel, output)) {
      absl::StrAppend(&text, "      copies ", call.op.outputs()[i], " from ", copy->layout, " to ",
                      output.layout, "\n");
    }
  }
  return text.empty() ? "      copies nothing\n" : text;
}

std::string DescribeVariant(const BoundCall& call, const Kernel& kernel,
                            const CallOptions& options) {
  const DeviceContext ctx(call.inference.device, options);
  const std::string_view name = VariantName(call, kernel, ctx);
  return name.empty() ? "" : absl::StrCat("      uses the variant ", name, "\n");
}

// Runs the kernels on outputs of its own, untraced, to learn which decline.
Outcome Rehearse(const Plan& plan, const CallOptions& options, std::vector<Outcome>& declined) {
  std::vector<Tensor> outputs(plan.op.outputs().size());
  return TryInTurn(plan, {plan.inference.inputs, internal::PointersTo(absl::MakeSpan(outputs))},
                   options, {}, declined);
}

std::string DescribeSelection(const Plan& plan, const CallOptions& options) {
  const bool has_data = internal::FirstWithoutData(plan.inference.inputs) < 0;
  std::vector<Outcome> declined;
  Outcome chosen{.kernel = plan.first_kernel};
  if (chosen.kernel != nullptr) chosen.status = chosen.kernel->fault;
  if (has_data) chosen = Rehearse(plan, options, declined);

  std::string text;
  int number = 0;
  for (const Kernel* kernel : plan.candidates) {
    absl::StrAppend(&text, "  ", ++number, ". ", kernel->key(), " from ", kernel->location, ": ");
    const internal::Obstacle obstacle = plan.ObstacleTo(*kernel);
    const auto decline = std::ranges::find(declined, kernel, &Outcome::kernel);
    if (obstacle != internal::Obstacle::kNone) {
      absl::StrAppend(&text, "passed over: ", Describe(obstacle, plan, plan.backend), "\n");
    } else if (decline != declined.end()) {
      absl::StrAppend(&text, "declined: ", decline->status.message(), "\n");
    } else if (kernel != chosen.kernel) {
      absl::StrAppend(&text, "passed over: an earlier kernel takes the call\n");
    } else {
      absl::StrAppend(&text, "chosen", has_data ? "" : ", unless it declines",
                      chosen.status.ok() ? "" : ", and fails: ", chosen.status.message(), "\n",
                      DescribeVariant(plan, *kernel, options), DescribeCopies(plan, *kernel));
    }
  }
  if (chosen.kernel != nullptr) return text;
  if (const Kernel* kernel = FallbackKernelFor(plan)) {
    return absl::StrCat(text, "falls back to cpu, where ", kernel->key(),
                        " is tried first\n      copies each tensor to cpu and each output back\n");
  }
  return absl::StrCat(text, NoKernelError(plan, plan.backend, "").message(), "\n");
}

}  // namespace

absl::StatusOr<std::string> Explain(OpName op, absl::Span<const Operand> inputs,
                                    absl::Span<const NamedAttribute> attributes,
                                    const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Op* found, op.Resolve());
  std::string text;
  TENON_RETURN_IF_ERROR(internal::Guarded(found->name(), [&]() -> absl::Status {
    const internal::ScopedFloatMode mode(options.exact);
    internal::Attributes bound;
    TENON_RETURN_IF_ERROR(internal::BindAttributes(*found, attributes, &bound));
    Plan plan(*found, bound, options);
    TENON_RETURN_IF_ERROR(plan.Make(inputs));
    text = DescribeCall(plan) + DescribeSelection(plan, options);
    return absl::OkStatus();
  }));
  return text;
}

}  // namespace tenon
