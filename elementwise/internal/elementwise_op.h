// An elementwise op as it is registered: its definition, checked, and its recorded programs.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tenon/core/op_declaration.h"
#include "tenon/elementwise/internal/program.h"

namespace tenon::internal {

struct Body {
  TenonBody forward;
  TenonBody gradient = {};
};

// Which of an op's bodies a call runs. `geometry` is what infermeta resolved, or null.
using BodyChooser = size_t (*)(absl::Span<const Operand> inputs,
                               absl::Span<const Attribute> attributes, const void* geometry);

// What only tenon's own ops have.
struct BuiltInParts {
  // Adds the arguments, for an op that has others than operands and doubles.
  void (*declare)(OpDeclaration&) = nullptr;
  // Adds to the declaration, or replaces its infermeta function.
  std::function<void(OpDeclaration&)> extend = nullptr;
  // The bodies that follow the usual one. Each may leave out the last arguments.
  std::vector<Body> other_bodies = {};
  BodyChooser choose = nullptr;
  // The second input of an integer call must hold no zero.
  bool divides = false;
  bool is_shadowable = false;
};

class ElementwiseOp {
 public:
  // Records every body, so that a call never has to. `built_in` is null for a user's op.
  static absl::StatusOr<std::shared_ptr<const ElementwiseOp>> Define(
      const TenonElementwiseOp& definition, const BuiltInParts* built_in);

  // The name that reaches this op, whatever shadows it.
  const std::string& name() const { return name_; }
  const OpDeclaration& declaration() const { return declaration_; }
  bool is_built_in() const { return is_built_in_; }
  bool divides() const { return divides_; }
  absl::Span<const TenonElementwiseRole> roles() const { return roles_; }
  absl::Span<const Body> bodies() const { return bodies_; }

  // What it computes in where its inputs' common type is `key`. Nothing if it does not take that.
  std::optional<DType> ComputeDType(DType key) const;

  // What each of a body's first `count` arguments is converted to.
  std::vector<DType> ArgumentDTypes(size_t count, DType compute) const;

  size_t ChooseBody(absl::Span<const Operand> inputs, absl::Span<const Attribute> attributes,
                    const void* geometry) const {
    return choose_ == nullptr ? 0 : choose_(inputs, attributes, geometry);
  }
  const Program& ProgramFor(size_t body, DType compute) const {
    return programs_[body][static_cast<size_t>(compute)];
  }

 private:
  ElementwiseOp(const TenonElementwiseOp& definition, const BuiltInParts* built_in);

  absl::Status CheckArguments() const;
  absl::Status DeclareGradient();
  void DeclareArguments(absl::Span<const TenonElementwiseArgument> arguments);
  std::string NamesOfPromoted() const;
  absl::Status Infer(InferContext& ctx) const;

  std::string name_;
  std::string file_;
  OpDeclaration declaration_;
  TenonElementwiseTypes types_;
  bool is_built_in_;
  bool divides_ = false;
  BodyChooser choose_ = nullptr;
  std::vector<std::string> argument_names_;
  std::vector<std::string_view> argument_name_views_;
  std::vector<TenonElementwiseRole> roles_;
  std::vector<Body> bodies_;
  std::vector<std::array<Program, kAllDTypes.size()>> programs_;  // By body and compute type.
};

// An attribute as a body's argument. One that is no number only chooses the body.
Scalar AsArgument(const Attribute& attribute);

}  // namespace tenon::internal
