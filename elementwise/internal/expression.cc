#include "tenon/elementwise/internal/expression.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "tenon/elementwise/internal/slots.h"

namespace tenon::internal {

uint64_t ToWord(const Scalar& value, DType dtype) {
  return VisitDType(dtype, [&]<typename T>() { return ToWord(value.To<T>()); });
}

Expression::Expression(DType compute, absl::Span<const DType> arguments)
    : TenonRecorder(), compute_(compute), argument_count_(arguments.size()) {
  for (const DType dtype : arguments) nodes_.push_back({Node::kArgument, dtype});
  struct_size = sizeof(TenonRecorder);
  compute_dtype = static_cast<TenonDType>(compute);
  static constexpr auto kNewSymbol = [](Expression& self, int32_t node) {
    self.symbols_.push_back(node);
    return static_cast<int32_t>(self.symbols_.size() - 1);
  };
  integer = [](TenonRecorder* self, int64_t value) {
    return kNewSymbol(Of(self), Of(self).Literal(value));
  };
  real = [](TenonRecorder* self, double value) {
    return kNewSymbol(Of(self), Of(self).Literal(value));
  };
  apply = [](TenonRecorder* self, const char* function, const int32_t* operands, size_t count) {
    return kNewSymbol(Of(self), Of(self).CallByName(function, {operands, count}));
  };
  give = [](TenonRecorder* self, int32_t symbol) {
    Of(self).results_.push_back(Of(self).Visible(symbol));
  };
}

absl::StatusOr<std::vector<int32_t>> Expression::Run(const TenonBody& body,
                                                     absl::Span<const int32_t> arguments) {
  symbols_.assign(arguments.begin(), arguments.begin() + std::min(arguments.size(), body.arity));
  body.record(body.state, this);
  TENON_RETURN_IF_ERROR(fault_);
  return std::exchange(results_, {});
}

int32_t Expression::Fail(absl::Status fault) {
  fault_.Update(std::move(fault));
  return 0;
}

int32_t Expression::Visible(int32_t symbol) {
  if (symbol >= 0 && symbol < std::ssize(symbols_)) return symbols_[symbol];
  return Fail(InvalidArgument("it uses a value that it did not compute"));
}

// What is computed twice is recorded once.
int32_t Expression::Add(const Node& node) {
  const auto same = std::ranges::find_if(nodes_, [&](const Node& other) {
    return other.kind == node.kind && other.dtype == node.dtype &&
           other.function == node.function && other.operands == node.operands &&
           node.kind != Node::kLiteral &&
           ToWord(other.value, node.dtype) == ToWord(node.value, node.dtype);
  });
  if (same != nodes_.end()) return static_cast<int32_t>(same - nodes_.begin());
  nodes_.push_back(node);
  return static_cast<int32_t>(nodes_.size() - 1);
}

int32_t Expression::Literal(Scalar value) { return Add({.kind = Node::kLiteral, .value = value}); }

int32_t Expression::CallByName(const char* name, absl::Span<const int32_t> operands) {
  const std::string_view text = name != nullptr ? name : "";
  const auto* found = std::ranges::find(kFunctions, text, &FunctionInfo::name);
  if (found == kFunctions.end() || found->arity != std::ssize(operands)) {
    return Fail(
        InvalidArgument("there is no function '", text, "' of ", operands.size(), " operands"));
  }
  std::array<int32_t, 3> nodes{};
  std::ranges::transform(operands, nodes.begin(), [&](int32_t symbol) { return Visible(symbol); });
  return Call(static_cast<Function>(found - kFunctions.begin()), {nodes.data(), operands.size()});
}

// Bools stay bools where the function takes them, and no literal beside them says otherwise.
DType Expression::DTypeFor(Function function, absl::Span<const int32_t> values) const {
  const auto is_bool = [&](int32_t i) {
    return nodes_[i].kind != Node::kLiteral && nodes_[i].dtype == DType::kBool;
  };
  const auto suits_bool = [&](int32_t i) {
    const Node& node = nodes_[i];
    if (node.kind != Node::kLiteral) return is_bool(i);
    // `~` is an exclusive or with -1.
    return node.value == 0 || node.value == 1 ||
           (function == Function::kBitwiseXor && node.value == -1);
  };
  const bool stays = Takes(function, DType::kBool) && std::ranges::any_of(values, is_bool) &&
                     std::ranges::all_of(values, suits_bool);
  return stays ? DType::kBool : compute_;
}

int32_t Expression::As(DType dtype, int32_t node) {
  if (nodes_[node].kind == Node::kLiteral) {
    const Scalar value = nodes_[node].value;
    if (IsInteger(dtype) && !value.Whole()) {
      return Fail(InvalidArgument("it has the literal ", value, ", which is no ", dtype));
    }
    return Add({Node::kConstant, dtype, value});
  }
  if (nodes_[node].dtype == dtype) return node;
  if (dtype == DType::kBool) return Call(Function::kNotEqual, {node, Literal(0)});
  return Call(Function::kWhere, {node, Literal(1), Literal(0)});
}

std::optional<int32_t> Expression::AsOps(Function function, absl::Span<const int32_t> operands) {
  using enum Function;
  const int32_t x = operands[0];
  const auto times = [&](int32_t a, int32_t b) { return Call(kMultiply, {a, b}); };
  if (function == kCopy) return x;
  if (function == kFma) return Call(kAdd, {times(x, operands[1]), operands[2]});
  if (function == kAddScaled) return Call(kAdd, {x, times(operands[1], operands[2])});
  if (function == kSubtractScaled) return Call(kSubtract, {x, times(operands[1], operands[2])});
  if (function == kLeakyRelu) {
    return Call(kWhere, {Call(kLess, {Literal(0), x}), x, times(x, operands[1])});
  }
  if (function != kGeluTanh) return std::nullopt;
  const int32_t cubic = Call(kFma, {times(x, x), times(x, Literal(0.044715)), x});
  const double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return times(x, Call(kSigmoid, {times(cubic, Literal(scale))}));
}

int32_t Expression::Call(Function function, absl::Span<const int32_t> operands) {
  if (!fault_.ok()) return 0;
  if (const auto spelled = uses_ops_only_ ? AsOps(function, operands) : std::nullopt)
    return *spelled;
  if (compute_ == DType::kBool && function == Function::kAdd) function = Function::kBitwiseOr;
  if (compute_ == DType::kBool && function == Function::kMultiply) function = Function::kBitwiseAnd;
  const FunctionInfo& info = InfoOf(function);
  const size_t conditions = info.Is(FunctionInfo::kTakesCondition) ? 1 : 0;
  const DType dtype = DTypeFor(function, operands.subspan(conditions));
  if (!Takes(function, dtype))
    return Fail(InvalidArgument("it calls ", info.name, ", which does not take ", dtype));

  Node call{Node::kCall, info.Is(FunctionInfo::kGivesBool) ? DType::kBool : dtype, {}, function};
  for (size_t i = 0; i < operands.size(); ++i)
    call.operands[i] = As(i < conditions ? DType::kBool : dtype, operands[i]);
  // The logical operators ask this of each operand.
  const Node& second = nodes_[call.operands[1]];
  if (function == Function::kNotEqual && dtype == DType::kBool && second.kind == Node::kConstant &&
      second.value == 0) {
    return call.operands[0];
  }
  return Add(call);
}

absl::StatusOr<Program> Expression::Schedule(int32_t result) {
  if (nodes_[result].kind != Node::kCall) result = Call(Function::kCopy, {result});
  TENON_RETURN_IF_ERROR(fault_);
  const std::vector<int32_t> slots = AssignSlots(
      result, [&](int32_t i) { return nodes_[i].Operands(); },
      [&](int32_t i) { return nodes_[i].kind == Node::kCall; });
  Program program;
  program.compute = compute_;
  for (size_t i = 0; i < argument_count_; ++i) program.arguments.push_back(nodes_[i].dtype);
  std::vector<Program::Source> sources(result + 1);
  for (int32_t i = 0; i <= result; ++i) {
    const Node& node = nodes_[i];
    if (slots[i] == kUnread) continue;
    if (node.kind == Node::kArgument) {
      sources[i] = {Program::Source::kArgument, static_cast<uint8_t>(i)};
    } else if (node.kind == Node::kConstant) {
      sources[i] = {Program::Source::kConstant, static_cast<uint8_t>(program.constants.size())};
      program.constants.push_back({node.value, ToWord(node.value, node.dtype)});
    } else {
      sources[i] = {Program::Source::kTemporary, static_cast<uint8_t>(slots[i])};
      program.temporaries = std::max(program.temporaries, slots[i] + 1);
      Program::Step step{node.function, nodes_[node.Operands().back()].dtype, {}, sources[i].index};
      std::ranges::transform(node.Operands(), step.operands.begin(),
                             [&](int32_t operand) { return sources[operand]; });
      program.steps.push_back(step);
    }
  }
  if (std::max(program.steps.size(), program.constants.size()) > kMaxSteps ||
      program.temporaries > kMaxTemporaries) {
    return InvalidArgument("it has more than ", kMaxSteps,
                           " steps or constants, or keeps more than ", kMaxTemporaries,
                           " values at once");
  }
  return program;
}

absl::StatusOr<Program> RecordBody(const TenonBody& body, DType compute,
                                   absl::Span<const DType> arguments) {
  std::vector<int32_t> nodes(arguments.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  Expression expression(compute, arguments);
  TENON_ASSIGN_OR_RETURN(const std::vector<int32_t> results, expression.Run(body, nodes));
  if (results.size() == 1) return expression.Schedule(results[0]);
  return InvalidArgument("it returns ", results.size(), " values, but must return one");
}

}  // namespace tenon::internal
