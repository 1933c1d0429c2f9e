// A matmul or a convolution on the CPU, with its constant weights packed once and the elementwise
// nodes that follow it run on each tile of its results.
#pragma once

#include "tenon/graph/internal/chain.h"
#include "tenon/kernels/cpu/internal/matmul/microkernel_simd.h"

namespace tenon::internal {

class Product {
 public:
  // Unset for any other node.
  static std::optional<Product> At(const Dataflow& flow, int node);

  bool has_constant_weights() const;

  // Takes in the nodes that the microkernel can apply in its registers, and marks them `claimed`.
  void AbsorbSimpleNodes(std::vector<bool>& claimed);

  // The node whose output is the result so far.
  int last() const { return nodes_.back(); }

  // Takes in a chain that alone reads that result, if its operands suit a tile.
  bool AbsorbChain(const Group& nodes);

  absl::StatusOr<Step> ToStep(const Target& target) const;

 private:
  using Kind = TileStep<float>::Kind;

  // A TileStep, whose operand is a scalar or a tensor.
  struct SimpleStep {
    Kind kind;
    OwnedOperand operand;
    MatrixSteps steps = {};
  };

  Product(const Dataflow& flow, int node, int64_t columns);

  const Node& main() const { return (*flow_)[nodes_[0]]; }
  bool is_matmul() const { return !main().IsConvolutionOnCpu(); }
  std::optional<MatrixSteps> StepsOf(const Walk& walk) const;
  std::optional<std::vector<SimpleStep>> AsSimpleSteps(const Node& node) const;
  // `operands` are those after the product's result.
  std::optional<std::vector<SimpleStep>> StepsFor(Function function,
                                                  absl::Span<const OwnedOperand> operands,
                                                  const Tensor& out) const;

  template <typename C>
  absl::Status Lower(const Target& target, Step& step) const;

  const Dataflow* flow_;
  Group nodes_;
  DType sums_;
  int64_t columns_;  // 0 where the result's rows are not dense.
  std::vector<SimpleStep> simple_steps_;
  Tensor result_;  // Of the simple steps, in the product's shape.
  std::optional<Chain> chain_;
};

// For Target::optional_packing. A host keeps its own weights, so packing all of a large model would
// double its memory.
int64_t PackingAllowance(const Recorded& recorded);

}  // namespace tenon::internal
