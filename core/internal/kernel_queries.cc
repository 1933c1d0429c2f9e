#include "tenon/core/internal/kernel_queries.h"

#include <deque>

#include "absl/functional/function_ref.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/tensor_access.h"

namespace tenon::internal {
namespace {

// No memory backs a prepared call's sizes, so this is what keeps a kernel's planning from overflow.
constexpr int64_t kMostPreparedBytes = int64_t{1} << 56;

// Shows `ask` the call as the kernel would get it, unless it would not. Returns the bytes that its
// transforms take.
absl::StatusOr<size_t> Ask(const BoundCall& call, const Kernel& kernel, const DeviceContext& ctx,
                           absl::FunctionRef<void(const KernelContext&)> ask) {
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
    // A tensor stays, as its strides may matter.
    if ((inputs[i].meta() == nullptr || inputs[i].tensor() != nullptr) && !transform) continue;
    TensorMeta meta =
        inputs[i].is_scalar() ? TensorMeta{.shape = {}, .device = ctx.device()} : *inputs[i].meta();
    if (transform) meta = {meta.shape, transform->dtype, transform->layout, meta.device};
    TENON_ASSIGN_OR_RETURN(const Tensor* input, add_hollow(meta, transform.has_value()));
    inputs[i] = *input;
  }

  OutputPointers outputs;
  bool all_empty = true;
  for (TensorMeta meta : call.inference.outputs) {
    const std::optional<Transform> transform = OutputTransform(call.op, kernel, meta);
    const bool is_copy = transform.has_value();
    if (is_copy) meta.layout = transform->layout;
    TENON_ASSIGN_OR_RETURN(Tensor * output, meta.has_unknown_dims() ? &hollow.emplace_back()
                                                                    : add_hollow(meta, is_copy));
    outputs.push_back(output);
    all_empty &= output->defined() && output->numel() == 0;
  }
  if (!all_empty && kernel.fault.ok()) {
    ask(KernelContext(call.op, ctx, inputs, call.attributes, outputs,
                      call.inference.geometry.data()));
  }
  return bytes;
}

}  // namespace

absl::StatusOr<size_t> ScratchBytes(const BoundCall& call, const Kernel& kernel,
                                    const DeviceContext& ctx) {
  size_t own = 0;
  TENON_ASSIGN_OR_RETURN(const size_t copies,
                         Ask(call, kernel, ctx, [&](const KernelContext& hollow) {
                           if (kernel.scratch_bytes.call) own = kernel.scratch_bytes.call(hollow);
                         }));
  return copies + own;
}

absl::StatusOr<size_t> MostScratchBytes(const Plan& plan, const DeviceContext& ctx) {
  size_t most = 0;
  Candidates earlier;
  for (const Kernel* kernel : plan.candidates) {
    if (plan.ObstacleTo(*kernel) != Obstacle::kNone) continue;
    // A backend that declined once seldom takes the call through a transform, so those copies are
    // left to the allocator and do not swell the scratch size.
    const bool transforms =
        kernel->layout != plan.inference.key_layout && kernel->layout != kAnyLayout;
    const bool is_shielded = std::ranges::any_of(earlier, [&](const Kernel* other) {
      return other->backend == kernel->backend ? transforms : other->takes_every_call;
    });
    earlier.push_back(kernel);
    if (is_shielded) continue;
    TENON_ASSIGN_OR_RETURN(const size_t bytes, ScratchBytes(plan, *kernel, ctx));
    most = std::max(most, bytes);
  }
  return most;
}

std::string_view VariantName(const BoundCall& call, const Kernel& kernel,
                             const DeviceContext& ctx) {
  std::string_view name;
  if (!kernel.variant.call) return name;
  Ask(call, kernel, ctx, [&](const KernelContext& hollow) {
    name = kernel.variant.call(hollow);
  }).IgnoreError();
  return name;
}

}  // namespace tenon::internal
