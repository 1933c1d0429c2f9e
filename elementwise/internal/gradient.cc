#include "tenon/elementwise/internal/gradient.h"

#include <map>
#include <numeric>

#include "tenon/core/internal/recording.h"
#include "tenon/elementwise/internal/expression.h"
#include "tenon/elementwise/internal/registry.h"

namespace tenon::internal {
namespace {

using Node = Expression::Node;
using Nodes = std::vector<int32_t>;
using Value = Tape::Value;

constexpr int32_t kZero = -1;

size_t InputCount(const ElementwiseOp& op) {
  return op.roles().size() - std::ranges::count(op.roles(), TENON_ELEMENTWISE_ATTRIBUTE);
}

absl::StatusOr<const Op*> OpOf(Function function) {
  return FindOp(absl::StrCat(kBuiltInPrefix, InfoOf(function).name));
}

// A function's derivative is the gradient of the op that has its name.
absl::StatusOr<TenonBody> GradientOf(Function function) {
  TENON_ASSIGN_OR_RETURN(const Op* op, OpOf(function));
  if (const ElementwiseOp* definition = FindElementwiseOp(*op)) {
    for (const Body& body : definition->bodies()) {
      if (std::cmp_equal(body.gradient.arity, InfoOf(function).arity + 1)) return body.gradient;
    }
  }
  return InvalidArgument("the function ", InfoOf(function).name, " has no derivative");
}

// The body's arguments, and then the output's gradient.
std::vector<DType> ArgumentsAndGrad(const ElementwiseOp& op, const Body& body, DType compute) {
  std::vector<DType> dtypes = op.ArgumentDTypes(body.forward.arity, compute);
  dtypes.push_back(compute);
  return dtypes;
}

class Differentiation {
 public:
  Differentiation(const ElementwiseOp& op, const Body& body, DType compute)
      : body_(body),
        input_count_(InputCount(op)),
        arguments_(body.forward.arity + 1),
        expression_(compute, ArgumentsAndGrad(op, body, compute)) {
    std::iota(arguments_.begin(), arguments_.end(), 0);
    expression_.UseOpsOnly();
  }

  const Expression& expression() const { return expression_; }

  // The node of each input's gradient, or kZero.
  absl::StatusOr<Nodes> Gradients() {
    if (body_.gradient.record == nullptr) return ByChainRule();
    TENON_ASSIGN_OR_RETURN(Nodes gradients, Run(body_.gradient, arguments_));
    if (gradients.size() == input_count_) return gradients;
    return InvalidArgument("it returns ", gradients.size(), " values, but the op has ",
                           input_count_, " inputs");
  }

 private:
  absl::StatusOr<Nodes> Run(const TenonBody& gradient, const Nodes& arguments) {
    TENON_ASSIGN_OR_RETURN(Nodes nodes, expression_.Run(gradient, arguments));
    for (int32_t& node : nodes) {
      if (expression_[node].kind == Node::kLiteral && expression_[node].value == 0) node = kZero;
    }
    return nodes;
  }

  absl::StatusOr<Nodes> ByChainRule() {
    TENON_ASSIGN_OR_RETURN(const Nodes results, expression_.Run(body_.forward, arguments_));
    Nodes gradients(std::max<size_t>(results[0] + 1, arguments_.size()), kZero);
    gradients[results[0]] = arguments_.back();
    for (int32_t i = results[0]; i >= 0; --i) {
      const Node node = expression_[i];
      if (node.kind != Node::kCall || gradients[i] == kZero || !IsFloating(node.dtype)) continue;
      Nodes operands(node.Operands().begin(), node.Operands().end());
      operands.push_back(gradients[i]);
      TENON_ASSIGN_OR_RETURN(const TenonBody gradient, GradientOf(node.function));
      TENON_ASSIGN_OR_RETURN(const Nodes shares, Run(gradient, operands));
      for (size_t k = 0; k < shares.size(); ++k) {
        if (shares[k] == kZero) continue;
        int32_t& total = gradients[operands[k]];
        total = total == kZero ? shares[k] : expression_.Call(Function::kAdd, {total, shares[k]});
      }
    }
    gradients.resize(input_count_);
    return gradients;
  }

  const Body& body_;
  size_t input_count_;
  Nodes arguments_;
  Expression expression_;
};

// Puts an expression's nodes on a tape, each when it is first needed.
class Lowering {
 public:
  Lowering(const Expression& expression, std::vector<Value> arguments, Tape& tape)
      : expression_(expression), arguments_(std::move(arguments)), tape_(tape) {}

  // An argument that is passed on as it is needs no cast.
  Value Result(int32_t node) { return node < std::ssize(arguments_) ? arguments_[node] : Of(node); }

 private:
  Value Of(int32_t node) {
    if (const auto known = values_.find(node); known != values_.end()) return known->second;
    return values_[node] = Lower(node);
  }

  Value Lower(int32_t index) {
    const Node& node = expression_[index];
    if (node.kind == Node::kArgument) {
      const Value& given = arguments_[index];
      if (given.is_scalar() || tape_.dtype(given) == node.dtype) return given;
      return tape_.Call("cast", {given}, {{"dtype", node.dtype}});
    }
    if (node.kind != Node::kCall) {
      return node.dtype == DType::kBool ? Value(node.value.To<bool>()) : node.value.To<double>();
    }
    absl::InlinedVector<Value, 3> operands;
    for (const int32_t operand : node.Operands()) operands.push_back(Of(operand));
    // Scalars alone have no dtype and no device.
    const size_t conditions = InfoOf(node.function).Is(FunctionInfo::kTakesCondition) ? 1 : 0;
    if (std::ranges::all_of(absl::MakeSpan(operands).subspan(conditions), &Value::is_scalar)) {
      operands.back() = tape_.Constant(operands.back(), expression_[node.Operands().back()].dtype);
    }
    return tape_.Call(absl::StrCat(kBuiltInPrefix, InfoOf(node.function).name), operands);
  }

  const Expression& expression_;
  std::vector<Value> arguments_;
  Tape& tape_;
  std::map<int32_t, Value> values_;
};

}  // namespace

void RecordGradient(const ElementwiseOp& op, Tape& tape) {
  Recording& call = Recording::Of(tape);
  const Body& body = op.bodies()[op.ChooseBody(call.inputs(), call.attributes(), nullptr)];
  const DType compute =
      call.outputs()[0].dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  Differentiation differentiation(op, body, compute);
  const absl::StatusOr<Nodes> gradients = differentiation.Gradients();
  if (!gradients.ok()) {
    call.Fail(gradients.status());
    return;
  }
  std::vector<Value> arguments;
  arguments.reserve(body.forward.arity + 1);
  const size_t inputs = tape.input_count();
  for (size_t i = 0; i < body.forward.arity; ++i) {
    arguments.push_back(i < inputs ? tape.input(i) : AsArgument(call.attributes()[i - inputs]));
  }
  arguments.push_back(tape.grad());
  Lowering lowering(differentiation.expression(), std::move(arguments), tape);
  for (size_t i = 0; i < inputs; ++i) {
    const TensorMeta* input = call.inputs()[i].meta();
    if ((*gradients)[i] == kZero || input == nullptr || !IsFloating(input->dtype)) continue;
    tape.Give(i, lowering.Result((*gradients)[i]));
  }
}

absl::Status CheckGradient(const ElementwiseOp& op, DType compute) {
  for (const Body& body : op.bodies()) {
    if (body.gradient.record == nullptr) continue;
    TENON_RETURN_IF_ERROR(Differentiation(op, body, compute).Gradients().status());
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
