// One unit of a prepared graph's run: a call, or several that were fused.
#pragma once

#include <functional>

#include "tenon/graph/internal/dataflow.h"
#include "tenon/graph/internal/store.h"

namespace tenon::internal {

// What steps are made for.
struct Target {
  Device device;
  const CallOptions& options;
  GraphStore& store;
  // The bytes left for packed copies of weights that run nearly as fast without one.
  mutable int64_t optional_packing = INT64_MAX;
};

// A step's tensors for one run, in the order in which it lists them.
struct StepCall {
  absl::Span<const Operand> inputs;
  absl::Span<Tensor* const> outputs;
  const CallOptions& options;
  ScratchMemory scratch;
  bool is_traced;
};

// A run keeps this many of a step's tensors on its stack.
inline constexpr size_t kMostStepTensors = 20;

struct Step {
  // Named after the nodes, of which `main` is the one whose kernel does the most.
  Step(const Dataflow& flow, const Group& nodes, int main);

  std::string ops;  // "conv2d+add+relu"
  std::string origin;
  std::shared_ptr<const OwnedPlan> call;
  // The variant, or how the nodes were fused.
  std::string how;
  // The steps that it is made of, as text.
  std::string parts;

  std::vector<OwnedOperand> inputs;
  std::vector<Tensor> outputs;
  size_t scratch_bytes = 0;
  // Whether its output may lie where an input of the same shape and strides does.
  bool works_in_place = false;
  bool traces_itself = false;
  std::function<absl::Status(const StepCall&)> run;
};

// The step for one node on its own.
absl::StatusOr<Step> CallStep(const Dataflow& flow, int node, const Target& target);

}  // namespace tenon::internal
