#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tenon/core/call.h"
#include "tenon/core/device_context.h"

namespace tenon {
namespace internal {
class GraphStore;
struct PreparedGraphAccess;
}  // namespace internal

// Many calls, prepared together for their inputs' shapes: fused, with constants folded and packed,
// and with their intermediate results in one block of memory. It gives the bits of the separate
// calls. Copies share their state, and several threads may run one graph at once.
class PreparedGraph {
 public:
  using Function = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(absl::Span<const Tensor>)>;

  // Calls `function` once, on tensors that have the inputs' shapes and strides but no values, and
  // prepares the calls that it makes on this thread. Any other tensor that it uses is a constant,
  // and must not change afterwards. The rest is as in Graph::Prepare.
  static absl::StatusOr<PreparedGraph> Trace(Function function, absl::Span<const Operand> inputs,
                                             const CallOptions& options = {});

  // Each is contiguous, or may be channels-last if an input is.
  absl::Span<const TensorMeta> outputs() const;

  // The size of the block that one run needs, on the graph's device.
  size_t memory_bytes() const;

  // `inputs` have the shapes and dtypes that were prepared, and an undefined output is allocated.
  // Without `memory`, the run takes a block that the graph keeps for later runs. `queue` replaces
  // the prepared one.
  //
  // Nothing else is allocated, except for copies of what does not suit the graph: an input with
  // other strides, an output with another layout or one that overlaps an input, and a host tensor
  // where the graph is on a device.
  absl::Status Run(absl::Span<const Tensor* const> inputs, absl::Span<Tensor* const> outputs,
                   const ScratchMemory& memory = {}, const Queue* queue = nullptr) const;

  // The steps, their kernels, what was fused and the memory, as text.
  std::string Explain() const;

  // A move copies, so that no PreparedGraph is ever empty.
  PreparedGraph(const PreparedGraph&) = default;
  PreparedGraph& operator=(const PreparedGraph&) = default;

 private:
  friend struct internal::PreparedGraphAccess;

  struct State;
  explicit PreparedGraph(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tenon
