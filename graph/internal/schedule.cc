#include "tenon/graph/internal/schedule.h"

#include "absl/strings/str_format.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/tracing.h"
#include "tenon/core/views.h"
#include "tenon/graph/internal/fusion.h"
#include "tenon/graph/internal/memory_plan.h"
#include "tenon/graph/internal/tracer.h"

namespace tenon::internal {
namespace {

// Only the elements that differ are moved, and not each repeat of a broadcast.
absl::StatusOr<Tensor> MovedTo(const Tensor& constant, const Target& target) {
  Dims distinct(constant.shape().begin(), constant.shape().end());
  for (int dim = 0; dim < constant.rank(); ++dim) {
    if (constant.strides()[dim] == 0 && constant.numel() > 0) distinct[dim] = 1;
  }
  TENON_ASSIGN_OR_RETURN(const Tensor source, constant.View(distinct, constant.strides()));
  TENON_ASSIGN_OR_RETURN(
      const Tensor moved,
      target.store.Derived(target.device.ToString(), {source}, [&]() -> absl::StatusOr<Tensor> {
        TENON_ASSIGN_OR_RETURN(Tensor copy, source.To(target.device, target.options));
        // Runs may use any queue.
        TENON_RETURN_IF_ERROR(DeviceContext(target.device, target.options).queue().Synchronize());
        return copy;
      }));
  return Expand(moved, constant.shape());
}

std::string InBytes(size_t bytes) {
  if (bytes < 10 << 10) return absl::StrCat(bytes, " bytes");
  return bytes < 10 << 20 ? absl::StrCat(bytes >> 10, " KiB") : absl::StrCat(bytes >> 20, " MiB");
}

}  // namespace

absl::StatusOr<Schedule> Schedule::Of(Recorded recorded, const Target& target) {
  const Tracer::Pause pause;
  target.store.Sweep();
  Simplify(recorded);
  return Make(std::move(recorded), target, /*groups_rows=*/true);
}

absl::StatusOr<Schedule> Schedule::OfTile(Recorded recorded, const Target& target) {
  return Make(std::move(recorded), target, /*groups_rows=*/false);
}

absl::StatusOr<Schedule> Schedule::Make(Recorded recorded, const Target& target, bool groups_rows) {
  for (Node& node : recorded.nodes) {
    for (OwnedOperand& input : node.inputs) {
      Tensor& tensor = input.tensor();
      if (!tensor.defined() || StorageOf(tensor) >= 0 || tensor.device() == target.device) continue;
      TENON_ASSIGN_OR_RETURN(tensor, MovedTo(tensor, target));
    }
  }
  Schedule schedule;
  schedule.device_ = target.device;
  TENON_ASSIGN_OR_RETURN(schedule.steps_, Fuse(Dataflow(recorded), target, groups_rows));
  schedule.storages_ = std::move(recorded.storages);
  TENON_ASSIGN_OR_RETURN(MemoryPlan plan,
                         PlanMemory(schedule.steps_, absl::MakeSpan(schedule.storages_)));
  schedule.block_bytes_ = plan.bytes;
  schedule.scratch_offsets_ = std::move(plan.scratch_offsets);
  // A run copies these, and threads must not contend for a count of owners.
  const auto disown = [](Tensor& tensor) {
    if (StorageOf(tensor) >= 0) TensorAccess::Rebind(tensor.device(), tensor.buffer(), &tensor);
  };
  for (Step& step : schedule.steps_) {
    for (OwnedOperand& input : step.inputs) disown(input.tensor());
    std::ranges::for_each(step.outputs, disown);
  }
  return schedule;
}

absl::Status Schedule::Run(absl::FunctionRef<Buffer(const Storage&)> buffer_of, Buffer block,
                           const CallOptions& options, bool is_traced) const {
  using Clock = std::chrono::steady_clock;
  const uint64_t start =
      (HandlesAreAddresses(device_) ? reinterpret_cast<uintptr_t>(block.handle) : 0) +
      block.byte_offset;
  block.byte_offset += static_cast<int64_t>(-start % kAlignment);
  const auto in_block = [&](int64_t offset) {
    return Buffer{block.handle, block.byte_offset + offset};
  };

  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    absl::InlinedVector<Tensor, kMostStepTensors> tensors;
    tensors.reserve(step.inputs.size() + step.outputs.size());
    const auto bind = [&](const Tensor& symbol) {
      const Storage& storage = storages_[StorageOf(symbol)];
      Buffer buffer =
          storage.role == Storage::kTemporary ? in_block(storage.offset) : buffer_of(storage);
      buffer.byte_offset += symbol.buffer().byte_offset;
      TensorAccess::Rebind(device_, buffer, &tensors.emplace_back(symbol));
      return &tensors.back();
    };
    absl::InlinedVector<Operand, kMostStepTensors> inputs;
    for (const OwnedOperand& input : step.inputs) {
      inputs.push_back(StorageOf(input.tensor()) >= 0 ? Operand(*bind(input.tensor()))
                                                      : Operand(input));
    }
    OutputPointers outputs;
    for (const Tensor& output : step.outputs) outputs.push_back(bind(output));

    const bool traces = is_traced && !step.traces_itself;
    const Clock::time_point began = traces ? Clock::now() : Clock::time_point();
    const absl::Status status = NoThrow([&] {
      return step.run({inputs,
                       outputs,
                       options,
                       {in_block(scratch_offsets_[i]), step.scratch_bytes},
                       is_traced});
    });
    if (!status.ok()) return Prefixed(step.origin, Prefixed(step.ops, status));
    if (traces) {
      Trace({step.ops,
             step.call->kernel->key(),
             device_,
             began,
             std::chrono::duration<double>(Clock::now() - began).count(),
             0,
             inputs,
             outputs,
             {},
             std::nullopt,
             options.queue,
             /*is_fused=*/true});
    }
  }
  return absl::OkStatus();
}

std::string Schedule::PlaceOf(const Tensor& tensor) const {
  const Storage& storage = storages_[StorageOf(tensor)];
  const std::string what = Hollow(tensor, Device()).meta().ToString();
  if (storage.role == Storage::kTemporary)
    return absl::StrCat(what, " at ", storage.offset + tensor.buffer().byte_offset);
  return absl::StrCat(what, storage.role == Storage::kInput ? " in input " : " in output ",
                      storage.position);
}

std::string Schedule::Explain(std::string_view indent) const {
  std::string text = absl::StrCat(indent, steps_.size(), steps_.size() == 1 ? " step" : " steps",
                                  " and ", InBytes(memory_bytes()), " of memory\n");
  for (size_t i = 0; const Step& step : steps_) {
    absl::StrAppendFormat(&text, "%s%3d  %s ->", indent, i++, step.ops);
    for (const Tensor& output : step.outputs) absl::StrAppend(&text, " ", PlaceOf(output));
    absl::StrAppend(&text, "\n", indent, "     ", step.origin, "; kernel ",
                    step.call->kernel->key(), step.how.empty() ? "" : "; ", step.how);
    if (step.scratch_bytes != 0)
      absl::StrAppend(&text, "; ", InBytes(step.scratch_bytes), " of scratch");
    absl::StrAppend(&text, "\n", step.parts);
  }
  return text;
}

}  // namespace tenon::internal
