// Watching the calls that a process makes.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "tenon/core/attribute.h"
#include "tenon/core/kernel_key.h"
#include "tenon/core/operand.h"

namespace tenon {

// One call that a kernel took. The spans last only as long as the hook runs.
struct TraceEvent {
  std::string_view op;
  KernelKey kernel;
  Device device;
  std::chrono::steady_clock::time_point start;
  // Includes allocation and transforms. On a device it is the time to enqueue the work.
  double seconds = 0;
  // Inputs and outputs that were copied to suit the kernel.
  int copies = 0;
  absl::Span<const Operand> inputs;
  absl::Span<Tensor* const> outputs;
  // In the order of the op's declaration.
  absl::Span<const Attribute> attributes = {};
  // The inputs' device, where the call fell back from it to the host: see FallbackPolicy.
  std::optional<Device> fallback_from = std::nullopt;
  // The one that the caller named, if any.
  const Queue* queue = nullptr;
  // A graph's step that is no plain call. `op` then joins its ops' names with "+", and its inputs
  // are what the step reads, which may be packed.
  bool is_fused = false;
};

// While it lives, `hook` runs after each successful call in the process, on the thread that made
// the call. A call in flight on another thread may still reach the hook after the destructor
// returns, so a hook that such calls can reach should own what it uses. With no hook installed,
// tracing costs one branch.
class ScopedTrace {
 public:
  using Hook = std::function<void(const TraceEvent&)>;

  explicit ScopedTrace(Hook hook);
  ScopedTrace(const ScopedTrace&) = delete;
  ScopedTrace& operator=(const ScopedTrace&) = delete;
  ~ScopedTrace();

 private:
  std::shared_ptr<const Hook> hook_;
};

}  // namespace tenon
