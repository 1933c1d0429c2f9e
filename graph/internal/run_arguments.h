#pragma once

#include <forward_list>

#include "tenon/core/internal/outputs.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/graph/internal/recorded.h"
#include "tenon/ops/movement.h"

namespace tenon::internal {

// The tensors of one run. Those that do not suit the graph are replaced by copies.
class RunArguments {
 public:
  RunArguments(Device device, const CallOptions& options, absl::Span<const Tensor* const> inputs,
               absl::Span<Tensor* const> outputs)
      : device_(device), options_(options), inputs_(inputs), outputs_(outputs) {}
  RunArguments(const RunArguments&) = delete;
  RunArguments& operator=(const RunArguments&) = delete;

  // Outputs that were allocated for a run that failed become undefined again.
  ~RunArguments() {
    for (Tensor* out : allocated_) *out = Tensor();
  }

  absl::Status CheckInput(int index, const Tensor& prepared, bool is_written) {
    const Tensor* given = inputs_[index];
    TENON_RETURN_IF_ERROR(CheckAlike("input ", index, given, prepared.meta(), is_written));
    for (int other = 0; is_written && other < std::ssize(inputs_); ++other) {
      if (other == index || inputs_[other] == nullptr || !MayOverlap(*given, *inputs_[other]))
        continue;
      return InvalidArgument("input ", index, " overlaps input ", other,
                             ", but the graph writes it");
    }
    if (given->numel() == 0 ||
        (given->device() == device_ && given->strides() == prepared.strides()))
      return absl::OkStatus();
    if (given->strides() != prepared.strides() && OverlapsItself(prepared)) {
      return InvalidArgument("input ", index, " has strides ", ToString(given->strides()),
                             ", but the graph was prepared for the overlapping strides ",
                             ToString(prepared.strides()));
    }
    TENON_ASSIGN_OR_RETURN(Tensor copy, EmptyWithStrides(prepared));
    copies_.push_front({Storage::kInput, index, copy, is_written ? *given : Tensor()});
    if (given->strides() != prepared.strides()) return CopyInto(*given, &copy, Moving());
    TENON_ASSIGN_OR_RETURN(const Tensor from, SpanOf(*given));
    TENON_ASSIGN_OR_RETURN(Tensor to, SpanOf(copy));
    return CopyInto(from, &to, Moving());
  }

  absl::Status CheckOutput(int index, const TensorMeta& prepared) {
    Tensor* given = outputs_[index];
    if (given != nullptr && !given->defined()) {
      TENON_ASSIGN_OR_RETURN(*given, Tensor::Empty(prepared, options_));
      allocated_.push_back(given);
      return absl::OkStatus();
    }
    TENON_RETURN_IF_ERROR(CheckAlike("output ", index, given, prepared, /*is_written=*/true));
    const auto overlaps = [&](const Tensor* other) { return MayOverlap(*other, *given); };
    const bool is_apart = std::ranges::none_of(inputs_, overlaps) &&
                          std::ranges::none_of(outputs_.first(index), overlaps);
    if (is_apart && given->device() == device_ && given->meta().IsLaidOut(prepared.layout))
      return absl::OkStatus();
    TENON_ASSIGN_OR_RETURN(Tensor copy, Tensor::Empty(prepared, options_));
    copies_.push_front({Storage::kOutput, index, std::move(copy), *given});
    return absl::OkStatus();
  }

  Buffer BufferOf(const Storage& storage) const {
    for (const Replacement& each : copies_) {
      if (each.role == storage.role && each.position == storage.position) return each.copy.buffer();
    }
    return (storage.role == Storage::kInput ? inputs_[storage.position]
                                            : outputs_[storage.position])
        ->buffer();
  }

  absl::Status Deliver() {
    copies_.reverse();
    for (Replacement& each : copies_) {
      if (each.destination.defined())
        TENON_RETURN_IF_ERROR(CopyInto(each.copy, &each.destination, Moving()));
    }
    allocated_.clear();
    return absl::OkStatus();
  }

 private:
  struct Replacement {
    Storage::Role role;
    int position;
    Tensor copy;
    Tensor destination;  // Where the graph writes the copy.
  };

  absl::Status CheckAlike(std::string_view kind, int index, const Tensor* given,
                          const TensorMeta& prepared, bool is_written) const {
    if (given == nullptr || !given->defined())
      return InvalidArgument(kind, index, " is null or undefined");
    if (given->dtype() != prepared.dtype || given->shape() != IntSpan(prepared.shape) ||
        (given->device() != device_ && !given->device().is_host())) {
      return InvalidArgument(kind, index, " is ", given->meta(),
                             ", but the graph was prepared for ", prepared);
    }
    if (is_written && given->read_only())
      return InvalidArgument(kind, index, " is read-only, but the graph writes it");
    return absl::OkStatus();
  }

  // All the elements that it spans, as one list.
  static absl::StatusOr<Tensor> SpanOf(const Tensor& tensor) {
    const int64_t begin = TensorAccess::SpanBegin(tensor) / SizeOf(tensor.dtype());
    return tensor.View({TensorAccess::SpanEnd(tensor) / SizeOf(tensor.dtype()) - begin}, {1},
                       begin);
  }

  absl::StatusOr<Tensor> EmptyWithStrides(const Tensor& like) const {
    const int size = SizeOf(like.dtype());
    const int64_t begin = TensorAccess::SpanBegin(like) / size;
    const TensorMeta span{
        {TensorAccess::SpanEnd(like) / size - begin}, like.dtype(), kContiguous, device_};
    TENON_ASSIGN_OR_RETURN(const Tensor memory, Tensor::Empty(span, options_));
    return memory.View(like.shape(), like.strides(), -begin);
  }

  CallOptions Moving() const {
    return {.queue = options_.queue, .thread_pool = options_.thread_pool};
  }

  Device device_;
  const CallOptions& options_;
  absl::Span<const Tensor* const> inputs_;
  absl::Span<Tensor* const> outputs_;
  OutputPointers allocated_;
  std::forward_list<Replacement> copies_;
};

}  // namespace tenon::internal
