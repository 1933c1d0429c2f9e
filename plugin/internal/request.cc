#include "tenon/plugin/internal/request.h"

#include "tenon/plugin/internal/adapters.h"
#include "tenon/plugin/internal/c_values.h"

namespace tenon::internal {

absl::Status Borrow(const Managed* given, Tensor& tensor) {
  if (given == nullptr) return absl::OkStatus();
  auto* borrowed = new Managed(*given);
  borrowed->deleter = [](Managed* self) { delete self; };
  TENON_ASSIGN_OR_RETURN(tensor, FromDLPack(borrowed));
  return absl::OkStatus();
}

absl::Status Request::Read(const TenonRequest& request) {
  TENON_RETURN_IF_ERROR(ReadOptions(request));
  TENON_ASSIGN_OR_RETURN(const auto inputs,
                         ReadArray(request.inputs, request.input_count, "inputs"));
  for (const TenonInput* input : inputs) {
    TENON_RETURN_IF_ERROR(Guarded(absl::StrCat("input ", inputs_.size()),
                                  [&] { return ReadInput(input, inputs_.emplace_back()); }));
  }
  TENON_ASSIGN_OR_RETURN(const auto attributes,
                         ReadArray(request.attributes, request.attribute_count, "attributes"));
  for (const TenonAttribute* attribute : attributes) {
    TENON_ASSIGN_OR_RETURN(attributes_.emplace_back(), ReadAttribute(attribute));
  }
  TENON_ASSIGN_OR_RETURN(const auto outputs,
                         ReadArray(request.outputs, request.output_count, "outputs"));
  for (const Managed* output : outputs) {
    TENON_RETURN_IF_ERROR(Guarded(absl::StrCat("output ", outputs_.size()),
                                  [&] { return Borrow(output, outputs_.emplace_back()); }));
  }
  return absl::OkStatus();
}

absl::Status Request::HandOver(Managed** slots) const {
  const auto release = [](Managed* managed) { managed->deleter(managed); };
  std::vector<std::unique_ptr<Managed, decltype(release)>> exported(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (slots[i] != nullptr || !outputs_[i].defined()) continue;
    TENON_ASSIGN_OR_RETURN(const Tensor output, WithItsAllocator(outputs_[i]));
    TENON_ASSIGN_OR_RETURN(Managed * managed, ToDLPack(output));
    exported[i].reset(managed);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (slots[i] == nullptr) slots[i] = exported[i].release();
  }
  return absl::OkStatus();
}

absl::Status Request::ReadOptions(const TenonRequest& request) {
  options_.backend = ReadString(request.backend);
  options_.exact = request.exact;
  options_.keep_stride_order = request.keep_stride_order;
  options_.autotune = request.autotune;
  if (request.queue != nullptr) {
    TENON_ASSIGN_OR_RETURN(queue_, ReadQueue(request.queue));
    options_.queue = &queue_;
  }
  if (request.allocator != nullptr) {
    TENON_ASSIGN_OR_RETURN(allocator_, Adapt(request.allocator));
    options_.allocator = allocator_.get();
  }
  if (request.thread_pool != nullptr) {
    TENON_ASSIGN_OR_RETURN(thread_pool_, Adapt(request.thread_pool));
    options_.thread_pool = thread_pool_.get();
  }
  return absl::OkStatus();
}

absl::Status Request::ReadInput(const TenonInput* given, Operand& operand) {
  if (given == nullptr) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const TenonInput input, ReadSized(given, "it"));
  if (input.tensor != nullptr && input.scalar != nullptr) {
    return InvalidArgument("it has a tensor and a scalar, but may have only one");
  }
  if (input.scalar != nullptr) {
    TENON_ASSIGN_OR_RETURN(operand, ReadScalar(input.scalar));
  } else if (input.tensor != nullptr) {
    TENON_RETURN_IF_ERROR(Borrow(input.tensor, input_tensors_.emplace_back()));
    operand = input_tensors_.back();
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Request::WithItsAllocator(const Tensor& tensor) const {
  struct Owner {
    std::shared_ptr<Allocator> allocator;
    Tensor tensor;
  };
  if (allocator_ == nullptr) return tensor;
  return Tensor::Borrow(tensor.buffer(), tensor.meta(),
                        {.owner = std::make_shared<Owner>(Owner{allocator_, tensor})});
}

}  // namespace tenon::internal
