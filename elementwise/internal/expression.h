// What running a body records: its function calls, typed, before they are scheduled as a Program.
#pragma once

#include "absl/types/span.h"
#include "tenon/elementwise/internal/program.h"

namespace tenon::internal {

class Expression : public TenonRecorder {
 public:
  struct Node {
    enum Kind : uint8_t { kArgument, kLiteral, kConstant, kCall };

    absl::Span<const int32_t> Operands() const {
      return {operands.data(), static_cast<size_t>(kind == kCall ? InfoOf(function).arity : 0)};
    }

    Kind kind;
    DType dtype = {};  // Of its value. A literal has none until a call makes a constant of it.
    Scalar value = {};
    Function function = {};
    std::array<int32_t, 3> operands = {};
  };

  // The arguments are the first nodes. Each is a bool or of the `compute` type.
  Expression(DType compute, absl::Span<const DType> arguments);

  // Runs `body` on the nodes `arguments`, and gives the nodes that it returns.
  absl::StatusOr<std::vector<int32_t>> Run(const TenonBody& body,
                                           absl::Span<const int32_t> arguments);

  // The steps that `result` needs.
  absl::StatusOr<Program> Schedule(int32_t result);

  int32_t Literal(Scalar value);
  // Converts the operands as the function needs. A fault is kept, for Run or Schedule to return.
  int32_t Call(Function function, absl::Span<const int32_t> operands);

  // From now on, a function that is no op's is recorded as the ops that it stands for.
  void UseOpsOnly() { uses_ops_only_ = true; }

  DType compute() const { return compute_; }
  const Node& operator[](int32_t node) const { return nodes_[node]; }

 private:
  static Expression& Of(TenonRecorder* recorder) { return static_cast<Expression&>(*recorder); }

  int32_t Add(const Node& node);
  int32_t Fail(absl::Status fault);
  int32_t CallByName(const char* name, absl::Span<const int32_t> operands);
  std::optional<int32_t> AsOps(Function function, absl::Span<const int32_t> operands);
  int32_t Visible(int32_t symbol);
  DType DTypeFor(Function function, absl::Span<const int32_t> values) const;
  int32_t As(DType dtype, int32_t node);

  DType compute_;
  size_t argument_count_;
  bool uses_ops_only_ = false;
  std::vector<Node> nodes_;
  absl::Status fault_;
  // While a body runs: the node behind each of its symbols, and those that it has returned.
  std::vector<int32_t> symbols_;
  std::vector<int32_t> results_;
};

// The program of a body that returns one value.
absl::StatusOr<Program> RecordBody(const TenonBody& body, DType compute,
                                   absl::Span<const DType> arguments);

}  // namespace tenon::internal
