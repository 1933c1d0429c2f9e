#pragma once

#include <deque>

#include "tenon/core/call.h"
#include "tenon/core/dlpack.h"
#include "tenon/core/queue.h"
#include "tenon/core/thread_pool.h"
#include "tenon/plugin/c_api.h"

namespace tenon::internal {

using Managed = DLManagedTensorVersioned;

// Leaves `tensor` undefined where `given` is null. The host keeps the memory.
absl::Status Borrow(const Managed* given, Tensor& tensor);

// A request's arguments, in C++.
class Request {
 public:
  absl::Status Read(const TenonRequest& request);

  absl::Span<const Operand> inputs() const { return inputs_; }
  absl::Span<const NamedAttribute> attributes() const { return attributes_; }
  std::vector<Tensor>& outputs() { return outputs_; }
  const CallOptions& options() const { return options_; }

  // Fills the null ones of `slots`: all of them, or none.
  absl::Status HandOver(Managed** slots) const;

 private:
  absl::Status ReadOptions(const TenonRequest& request);

  absl::Status ReadInput(const TenonInput* given, Operand& operand);

  // The same tensor, which also keeps alive the adapter that it will be freed through.
  absl::StatusOr<Tensor> WithItsAllocator(const Tensor& tensor) const;

  // The tensors come last, as they refer to the rest until they are destroyed.
  Queue queue_;
  std::shared_ptr<Allocator> allocator_;
  std::unique_ptr<ThreadPool> thread_pool_;
  CallOptions options_;
  std::vector<NamedAttribute> attributes_;
  std::vector<Operand> inputs_;
  std::deque<Tensor> input_tensors_;
  std::vector<Tensor> outputs_;
};

}  // namespace tenon::internal
