// Elementwise nodes, joined into one program that crosses memory once.
#pragma once

#include "tenon/elementwise/internal/registry.h"
#include "tenon/graph/internal/step.h"
#include "tenon/graph/internal/walk.h"

namespace tenon::internal {

// An elementwise node as a program on arguments.
struct NodeProgram {
  // Unset for a node that cannot be part of a chain.
  static std::optional<NodeProgram> Of(const Node& node);
  // For a node that FindChains has put in a chain.
  static NodeProgram OfChained(const Node& node) {
    return *Of(node);  // NOLINT(bugprone-unchecked-optional-access)
  }

  // A scalar, where `source` is a constant or a scalar argument, and otherwise a tensor.
  OwnedOperand Read(Program::Source source) const;

  const Program* program;  // Null for a copy or a cast.
  const ProgramBackend* backend;
  // On the host, a constant with one element is a scalar here.
  std::vector<OwnedOperand> arguments;
  std::vector<DType> dtypes;  // What each is converted to.
};

struct Chain {
  // A tensor that the chain reads from memory.
  struct Leaf {
    bool IsSameAs(const Leaf& other) const;

    Tensor tensor;
    Walk walk;
    DType dtype;  // What the program gets it as.
  };

  Program program;
  std::vector<Leaf> leaves;  // The program's arguments.
  Tensor out;
};

// The chains among the nodes that are not yet `claimed`. A node on its own is one too.
std::vector<Group> FindChains(const Dataflow& flow, const std::vector<bool>& claimed);

// The caller converts the leaves and the result, as the program lists them.
Chain Join(const Dataflow& flow, const Group& nodes);

// The program converts everything itself. Its first argument is the sums of the product `source`,
// in `sums`, not yet rounded to their tensor's dtype.
Chain JoinAfter(const Dataflow& flow, int source, DType sums, const Group& nodes);

absl::StatusOr<Step> ChainStep(const Dataflow& flow, const Group& nodes, const Target& target);

}  // namespace tenon::internal
