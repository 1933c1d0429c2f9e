// What tracing gives: calls in order, on views of storages. A storage is memory that a run will
// have. A symbolic tensor is a view of one, and any other tensor is a constant.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tenon/core/internal/binding.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/internal/owned_operand.h"
#include "tenon/core/internal/plan.h"

namespace tenon::internal {

struct Storage {
  enum Role : uint8_t { kTemporary, kInput, kOutput };

  Role role = kTemporary;
  int position = 0;    // Among the inputs or the outputs.
  int64_t bytes = 0;   // A temporary's size,
  int64_t offset = 0;  // and its place in the block.
};

// The device of every symbolic tensor. No kernel runs on it.
Device SymbolicDevice();

// A symbolic tensor's handle holds a number for its trace, and then its storage's index.
void* SymbolicHandle(uint32_t trace, int storage);
uint32_t TraceOf(const Tensor& symbol);
// -1 for a constant, or an undefined tensor.
int StorageOf(const Tensor& tensor);

// A tensor that a kernel can be asked about, as if it were on `device`. It has no memory.
Tensor Hollow(Tensor tensor, Device device);

// Whether `op` is tenon's own op of that name.
bool IsBuiltIn(const Op& op, std::string_view name);

// A plan, with all that it refers to.
struct OwnedPlan {
  OwnedPlan(const Op& op, absl::Span<const Attribute> given, std::string_view named_backend,
            bool exact)
      : attributes(given.begin(), given.end()),
        backend(named_backend),
        plan(op, attributes, {.backend = backend, .exact = exact}) {}

  const Attributes attributes;
  const std::string backend;
  std::vector<OwnedOperand> hollow_inputs;
  Plan plan;
  const Kernel* kernel = nullptr;  // The plan's first, or the host's for a call that falls back.
};

struct Node {
  const Op& op() const { return call->plan.op; }
  const Inference& inference() const { return call->plan.inference; }
  const Attribute& attribute(std::string_view name) const {
    return call->attributes[op().FindAttribute(name)];
  }
  const Tensor& input(size_t index) const { return inputs[index].tensor(); }

  // Whether it is tenon's op of that name, and runs on tenon's own CPU kernel.
  bool IsOnCpu(std::string_view name) const;
  bool IsConvolutionOnCpu() const {
    return IsOnCpu("conv1d") || IsOnCpu("conv2d") || IsOnCpu("conv3d");
  }
  // A copy or a cast.
  bool Moves() const { return IsBuiltIn(op(), "copy") || IsBuiltIn(op(), "cast"); }

  std::shared_ptr<OwnedPlan> call;
  std::vector<OwnedOperand> inputs;  // With the scalars as inference left them.
  std::vector<Tensor> outputs;
  std::string origin;  // What an error calls it.
};

struct Recorded {
  std::vector<bool> WrittenInputs() const;

  std::vector<Storage> storages;
  std::vector<Node> nodes;
};

}  // namespace tenon::internal
