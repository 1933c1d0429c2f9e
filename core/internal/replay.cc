#include "tenon/core/internal/replay.h"

#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/core/views.h"

namespace tenon::internal {
namespace {

using Step = Recording::Step;

constexpr int kNeverRead = -1;

// The last step that reads each value, among those that `wanted` needs.
std::vector<int> LastReaders(const Recording& recording, absl::Span<const int32_t> wanted) {
  const absl::Span<const Step> steps = recording.steps();
  std::vector<int> last(recording.value_count(), kNeverRead);
  for (const int32_t id : wanted) last[id] = static_cast<int>(steps.size());
  for (int i = static_cast<int>(steps.size()) - 1; i >= 0; --i) {
    const auto results = absl::MakeSpan(last).subspan(steps[i].first_result, steps[i].result_count);
    if (std::ranges::max(results) == kNeverRead) continue;
    for (const Tape::Value& input : steps[i].inputs) {
      if (const int32_t id = Recording::IdOf(input); id >= 0) last[id] = std::max(last[id], i);
    }
  }
  return last;
}

absl::Status Run(const Recording& recording, const Step& step, const CallOptions& options,
                 std::vector<Tensor>& tensors) {
  Operands inputs;
  for (const Tape::Value& input : step.inputs) {
    inputs.push_back(Recording::AsOperand(input, tensors));
  }
  const auto results = absl::MakeSpan(tensors).subspan(step.first_result, step.result_count);
  if (step.kind == Step::Kind::kCall) {
    return CallBound(*step.op, inputs, step.attributes, PointersTo(results), options);
  }
  const DType dtype = recording.meta(step.first_result).dtype;
  TENON_ASSIGN_OR_RETURN(
      results[0], step.kind == Step::Kind::kConstant
                      ? ConstantTensor(inputs[0].scalar(), dtype, recording.device(), options)
                      : ApplyView(step, *inputs[0].tensor(), options));
  return absl::OkStatus();
}

}  // namespace

std::vector<Tensor> TensorsFor(const Recording& recording) {
  std::vector<Tensor> tensors(recording.value_count());
  for (size_t i = 0; const Operand& input : recording.inputs()) {
    if (input.tensor() != nullptr) tensors[i] = *input.tensor();
    ++i;
  }
  return tensors;
}

absl::StatusOr<Tensor> ConstantTensor(const Scalar& value, DType dtype, Device device,
                                      const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(Tensor on_host, Tensor::Empty({{}, dtype}));
  VisitDType(dtype, [&]<typename T>() { *on_host.mutable_data<T>() = value.To<T>(); });
  return on_host.To(device, options);
}

absl::Status Replay(const Recording& recording, absl::Span<const int32_t> wanted,
                    const CallOptions& options, std::vector<Tensor>& tensors) {
  const std::vector<int> last = LastReaders(recording, wanted);
  const auto is_read = [&](size_t first, size_t count) {
    return std::ranges::max(absl::MakeSpan(last).subspan(first, count)) != kNeverRead;
  };
  const size_t inputs = recording.inputs().size();
  const size_t outputs = recording.outputs().size();
  if (recording.purpose() == Recording::Purpose::kGradient && is_read(inputs, outputs)) {
    TENON_RETURN_IF_ERROR(
        CallBound(recording.op(), recording.given_inputs(), recording.attributes(),
                  PointersTo(absl::MakeSpan(tensors).subspan(inputs, outputs)), options));
  }
  for (int i = 0; i < std::ssize(recording.steps()); ++i) {
    const Step& step = recording.steps()[i];
    if (!is_read(step.first_result, step.result_count)) continue;
    TENON_RETURN_IF_ERROR(Run(recording, step, options, tensors));
    for (const Tape::Value& input : step.inputs) {
      if (const int32_t id = Recording::IdOf(input); id >= 0 && last[id] == i) tensors[id] = {};
    }
  }
  return absl::OkStatus();
}

absl::Status RunComposite(const Rule& rule, const KernelContext& ctx, const CallOptions& options) {
  Recording recording(ctx.op(), Recording::Purpose::kComposite, ctx.inputs(), ctx.attributes());
  TENON_RETURN_IF_ERROR(recording.Record(rule));
  std::vector<Tensor> tensors = TensorsFor(recording);
  std::vector<int32_t> results;
  for (const Tape::Value& result : recording.results()) {
    const int32_t id = Recording::IdOf(result);
    const Tensor& out = *ctx.output(results.size());
    const TensorMeta& meta = recording.meta(id);
    // A call then writes straight into the output.
    if (!tensors[id].defined() && out.shape() == meta.shape && out.dtype() == meta.dtype) {
      tensors[id] = out;
    }
    results.push_back(id);
  }
  TENON_RETURN_IF_ERROR(Replay(recording, results, options, tensors));
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor* out = ctx.output(i);
    const Tensor& result = tensors[results[i]];
    if (!out->defined()) {
      TENON_ASSIGN_OR_RETURN(
          *out, ctx.device_context().Empty(result.meta().shape, recording.outputs()[i].dtype));
    } else if (result.dtype() == out->dtype() && SameElements(result, *out)) {
      continue;
    }
    TENON_ASSIGN_OR_RETURN(const Tensor whole, Expand(result, out->shape()));
    TENON_RETURN_IF_ERROR(ctx.device_context().Copy(whole, out));
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
