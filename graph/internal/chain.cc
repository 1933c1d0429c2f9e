#include "tenon/graph/internal/chain.h"

#include <map>

#include "tenon/elementwise/internal/slots.h"

namespace tenon::internal {
namespace {

// With so few steps, a program cannot need more than kMaxTemporaries values at once.
constexpr size_t kMostChainSteps = 38;

Scalar OnlyValueOf(const Tensor& tensor) {
  return VisitDType(tensor.dtype(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, bool>)
      return Scalar(*static_cast<const uint8_t*>(tensor.data()) != 0);
    return Scalar(static_cast<ComputeType<T>>(*tensor.data<T>()));
  });
}

DType ResultDTypeOf(const NodeProgram& each, const Node& node) {
  return each.program != nullptr ? each.program->ResultDType() : node.outputs[0].dtype();
}

// What a chain that is being gathered would need.
struct Needs {
  // False if it is then too much for one program.
  bool Add(const Node& node, const NodeProgram& each) {
    const Tensor& out = node.outputs[0];
    steps += each.program != nullptr ? each.program->steps.size() : 1;
    if (ResultDTypeOf(each, node) != out.dtype()) ++steps;
    if (leaves.empty() && !Walk(out, out).AddCuts(cuts)) return false;
    steps += std::erase_if(leaves, [&](const Chain::Leaf& leaf) {
      return StorageOf(leaf.tensor) == StorageOf(out) && leaf.dtype != out.dtype();
    });
    std::erase_if(
        leaves, [&](const Chain::Leaf& leaf) { return StorageOf(leaf.tensor) == StorageOf(out); });
    for (size_t i = 0; i < each.arguments.size(); ++i) {
      const Tensor& tensor = each.arguments[i].tensor();
      if (!tensor.defined()) continue;
      const Chain::Leaf leaf{tensor, Walk(tensor, out), each.dtypes[i]};
      if (!leaf.walk.AddCuts(cuts)) return false;
      if (std::ranges::none_of(leaves,
                               [&](const Chain::Leaf& other) { return leaf.IsSameAs(other); }))
        leaves.push_back(leaf);
    }
    return leaves.size() <= kMaxArguments && steps <= kMostChainSteps;
  }

  std::vector<Chain::Leaf> leaves;
  Dims cuts;
  size_t steps = 0;
};

// A device's program has one compute type and no casts.
bool DeviceCanJoin(const Node& node, const NodeProgram& each, const Node& last,
                   const Needs& needs) {
  const Tensor& out = node.outputs[0];
  return node.inference().key_dtype == last.inference().key_dtype &&
         each.program->ResultDType() == out.dtype() &&
         each.program->compute == NodeProgram::OfChained(last).program->compute &&
         std::ranges::all_of(needs.leaves, [&](const Chain::Leaf& leaf) {
           return StorageOf(leaf.tensor) != StorageOf(out) || leaf.dtype == out.dtype();
         });
}

// Lists a chain's values in order, each made once, and then gives them temporaries.
class Joiner {
 public:
  explicit Joiner(bool converts_everything) : converts_everything_(converts_everything) {}

  void StartFrom(const Tensor& product, DType sums) {
    const int32_t argument = AddLeaf({product, Walk(product, product), sums});
    produced_[StorageOf(product)] = Converted(argument, product.dtype());
  }

  Chain Join(const Dataflow& flow, const Group& nodes) && {
    int32_t result = 0;
    for (const int index : nodes) {
      const Node& node = flow[index];
      result = AddNode(node);
      if (converts_everything_ || index != nodes.back())
        result = Converted(result, node.outputs[0].dtype());
      produced_[StorageOf(node.outputs[0])] = result;
    }
    if (values_[result].source.kind != Program::Source::kTemporary)
      result = AddCast(result, values_[result].dtype);
    Schedule(result);
    chain_.out = flow[nodes.back()].outputs[0];
    return std::move(chain_);
  }

 private:
  struct Value {
    DType dtype;
    Program::Source source = {Program::Source::kTemporary};
    Program::Step step = {};
    absl::InlinedVector<int32_t, 3> operands = {};
  };

  int32_t Add(Value value) {
    values_.push_back(std::move(value));
    return static_cast<int32_t>(values_.size()) - 1;
  }

  int32_t AddCast(int32_t value, DType dtype) {
    return Add({.dtype = dtype,
                .step = {Function::kCopy, values_[value].dtype, {}, 0, dtype},
                .operands = {value}});
  }

  int32_t Converted(int32_t value, DType dtype) {
    if (values_[value].dtype == dtype) return value;
    const auto [known, is_new] = casts_.try_emplace({value, dtype});
    if (is_new) known->second = AddCast(value, dtype);
    return known->second;
  }

  int32_t AddLeaf(const Chain::Leaf& leaf) {
    for (size_t i = 0; i < chain_.leaves.size(); ++i) {
      if (chain_.leaves[i].IsSameAs(leaf)) return leaf_values_[i];
    }
    const auto index = static_cast<uint8_t>(chain_.leaves.size());
    chain_.leaves.push_back(leaf);
    chain_.program.arguments.push_back(leaf.dtype);
    return leaf_values_.emplace_back(Add({leaf.dtype, {Program::Source::kArgument, index}}));
  }

  int32_t AddConstant(const Program::Constant& constant, DType dtype) {
    const auto index = static_cast<uint8_t>(chain_.program.constants.size());
    chain_.program.constants.push_back(constant);
    return Add({dtype, {Program::Source::kConstant, index}});
  }

  int32_t Read(const OwnedOperand& operand, DType dtype, const Tensor& out) {
    const Tensor& tensor = operand.tensor();
    if (!tensor.defined())
      return AddConstant({operand.scalar(), ToWord(operand.scalar(), dtype)}, dtype);
    if (const auto known = produced_.find(StorageOf(tensor)); known != produced_.end())
      return Converted(known->second, dtype);
    return Converted(
        AddLeaf({tensor, Walk(tensor, out), converts_everything_ ? tensor.dtype() : dtype}), dtype);
  }

  int32_t AddNode(const Node& node) {
    const NodeProgram each = NodeProgram::OfChained(node);
    const auto argument = [&](size_t i) {
      return Read(each.arguments[i], each.dtypes[i], node.outputs[0]);
    };
    if (each.program == nullptr) return argument(0);
    chain_.program.compute = each.program->compute;
    std::array<int32_t, kMaxTemporaries> temporaries{};
    for (const Program::Step& step : each.program->steps) {
      Value value{.dtype = step.ResultDType(), .step = step};
      for (int i = 0; i < step.info().arity; ++i) {
        const auto [kind, index] = step.operands[i];
        if (kind == Program::Source::kConstant) {
          value.operands.push_back(
              AddConstant(each.program->constants[index], step.OperandDType(i)));
        } else {
          value.operands.push_back(kind == Program::Source::kTemporary ? temporaries[index]
                                                                       : argument(index));
        }
      }
      temporaries[step.temporary] = Add(std::move(value));
    }
    return temporaries[each.program->steps.back().temporary];
  }

  void Schedule(int32_t result) {
    const std::vector<int32_t> slots = AssignSlots(
        result, [&](int32_t i) { return values_[i].operands; },
        [&](int32_t i) { return values_[i].source.kind == Program::Source::kTemporary; });
    Program& program = chain_.program;
    for (int32_t i = 0; i <= result; ++i) {
      if (slots[i] < 0) continue;
      Value& value = values_[i];
      value.step.temporary = value.source.index = static_cast<uint8_t>(slots[i]);
      std::ranges::transform(value.operands, value.step.operands.begin(),
                             [&](int32_t operand) { return values_[operand].source; });
      program.steps.push_back(value.step);
      program.temporaries = std::max(program.temporaries, slots[i] + 1);
      // The temporaries are sized for it.
      if (SizeOf(value.dtype) > SizeOf(program.compute)) program.compute = value.dtype;
    }
  }

  bool converts_everything_;
  Chain chain_;
  std::vector<Value> values_;
  std::vector<int32_t> leaf_values_;
  std::map<int, int32_t> produced_;  // By storage.
  std::map<std::pair<int32_t, DType>, int32_t> casts_;
};

}  // namespace

std::optional<NodeProgram> NodeProgram::Of(const Node& node) {
  const Plan& plan = node.call->plan;
  if (!node.op().is_elementwise() || plan.first_kernel == nullptr) return std::nullopt;
  const bool is_on_cpu = plan.first_kernel->backend == kCpu.name;
  if (plan.inference.device.is_host() != is_on_cpu) return std::nullopt;
  NodeProgram each{nullptr, nullptr, node.inputs, {node.outputs[0].dtype()}};
  if (!node.IsOnCpu("copy") && !node.IsOnCpu("cast")) {
    const ElementwiseOp* op = FindElementwiseOp(node.op());
    each.backend = FindProgramBackend(*plan.first_kernel);
    if (op == nullptr || each.backend == nullptr) return std::nullopt;
    const DType compute = *op->ComputeDType(plan.inference.key_dtype);
    // Its divisor is checked first, in a pass of its own.
    if (op->divides() && !IsFloating(compute) && node.input(1).defined()) return std::nullopt;
    each.program = &op->ProgramFor(
        op->ChooseBody(plan.inference.inputs, plan.attributes, plan.inference.geometry.data()),
        compute);
    each.dtypes = each.program->arguments;
    for (const Attribute& attribute : plan.attributes)
      each.arguments.emplace_back(Operand(AsArgument(attribute)));
    each.arguments.resize(each.dtypes.size());
  }
  for (OwnedOperand& argument : each.arguments) {
    const Tensor& tensor = argument.tensor();
    if (is_on_cpu && tensor.defined() && tensor.device().is_host() && tensor.numel() == 1)
      argument = Operand(OnlyValueOf(tensor));
  }
  return each;
}

OwnedOperand NodeProgram::Read(Program::Source source) const {
  if (source.kind == Program::Source::kConstant)
    return Operand(program->constants[source.index].value);
  return arguments[source.index];
}

bool Chain::Leaf::IsSameAs(const Leaf& other) const {
  return tensor.buffer().handle == other.tensor.buffer().handle &&
         tensor.buffer().byte_offset == other.tensor.buffer().byte_offset &&
         tensor.dtype() == other.tensor.dtype() && walk == other.walk && dtype == other.dtype;
}

std::vector<Group> FindChains(const Dataflow& flow, const std::vector<bool>& claimed) {
  std::optional<NodeProgram> each;
  std::map<int, Needs> needs;  // By the chain's last node, while it can grow.
  const auto is_candidate = [&](int node) {
    if (claimed[node]) return false;
    each = NodeProgram::Of(flow[node]);
    return each.has_value();
  };
  const auto start = [&](int node) {
    if (Needs first; first.Add(flow[node], *each)) needs[node] = std::move(first);
  };
  const auto join = [&](int node, int last) {
    const auto known = needs.find(last);
    const auto is_in_order = [&](int reader) { return flow.ReadsInOrder(reader, node); };
    if (known == needs.end() || !std::ranges::all_of(flow.ReadersOf(node), is_in_order))
      return false;
    if (flow[node].call->kernel->backend != flow[last].call->kernel->backend) return false;
    if (!flow[node].inference().device.is_host() &&
        !DeviceCanJoin(flow[node], *each, flow[last], known->second))
      return false;
    Needs more = known->second;
    if (!more.Add(flow[node], *each)) return false;
    known->second = std::move(more);
    return true;
  };
  return flow.Gather(is_candidate, start, join);
}

Chain Join(const Dataflow& flow, const Group& nodes) {
  return Joiner(/*converts_everything=*/false).Join(flow, nodes);
}

Chain JoinAfter(const Dataflow& flow, int source, DType sums, const Group& nodes) {
  Joiner joiner(/*converts_everything=*/true);
  joiner.StartFrom(flow[source].outputs[0], sums);
  return std::move(joiner).Join(flow, nodes);
}

}  // namespace tenon::internal
