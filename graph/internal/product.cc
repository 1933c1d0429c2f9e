#include "tenon/graph/internal/product.h"

#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "tenon/core/internal/tensor_access.h"
#include "tenon/kernels/cpu/internal/elementwise/program_loop.h"
#include "tenon/kernels/cpu/internal/matmul/convolver.h"

namespace tenon::internal {
namespace {

bool IsConstant(const Tensor& tensor) { return StorageOf(tensor) < 0 && tensor.device().is_host(); }

// Builds a run's Epilogue from the step's inputs. Those are x, the weights, the bias, each simple
// step's operand, and then the chain's leaves but for the first.
template <typename C>
struct EpiloguePlan {
  static constexpr size_t kFirstOperand = 3;

  void With(const StepCall& call, const auto& use) const {
    std::array<TileStep<C>, kMostTileSteps> bound;
    std::array<C, kMostTileSteps> scalars;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Operand& operand = call.inputs[kFirstOperand + i];
      bound[i] = steps[i];
      scalars[i] = operand.scalar().To<C>();
      bound[i].data = operand.is_scalar() ? &scalars[i] : operand.tensor()->data<C>();
    }
    const auto finish = [&](int64_t row, int64_t rows, int64_t column, int64_t columns,
                            const C* sums, int64_t step) {
      RunChain(call, {row, column}, {nullptr, nullptr, columns, rows, step}, sums);
    };
    const typename Epilogue<C>::Finish reference(finish);
    use(Epilogue<C>{{bound.data(), steps.size()}, program ? &reference : nullptr});
  }

  // `run` has the tile's size, and the step between the rows of `sums`.
  void RunChain(const StepCall& call, MatrixSteps corner, RowRun run, const C* sums) const {
    const auto at = [&](const Tensor& tensor, MatrixSteps own) {
      return static_cast<const std::byte*>(tensor.data()) +
             (corner.row * own.row + corner.column * own.column) * SizeOf(tensor.dtype());
    };
    std::array<RowInput, kMaxArguments> inputs{
        RowInput{sums, RowInput::Form::kDense, run.out_row_step}};
    bool rows_join = run.out_row_step == run.count && out.row == run.count;
    for (size_t i = 1; i < leaves.size(); ++i) {
      inputs[i] = {at(*call.inputs[kFirstOperand + steps.size() + i - 1].tensor(), leaves[i]),
                   leaves[i].column == 1 ? RowInput::Form::kDense : RowInput::Form::kOnePerRow,
                   leaves[i].row};
      rows_join &= leaves[i].row == leaves[i].column * run.count;
    }
    run.inputs = inputs.data();
    run.out = const_cast<std::byte*>(at(*call.outputs[0], out));
    run.out_row_step = out.row;
    if (rows_join) run.count *= std::exchange(run.rows, 1);
    ProgramLoop (*program)(run);  // NOLINT(bugprone-unchecked-optional-access): there is a chain.
  }

  std::vector<TileStep<C>> steps;
  std::optional<Program> program;
  std::vector<MatrixSteps> leaves;
  MatrixSteps out;
};

// Replaces the step's weights and bias with what `pack` makes of them.
template <typename C>
absl::Status PackOnce(std::string_view kind, int64_t values, const Target& target, Step& step,
                      const auto& pack) {
  std::vector<Tensor> sources{step.inputs[1].tensor()};
  if (step.inputs[2].tensor().defined()) sources.push_back(step.inputs[2].tensor());
  const std::string form =
      absl::StrCat(kind, " in panels of ", FindMicrokernels<C>().panel_columns);
  TENON_ASSIGN_OR_RETURN(
      step.inputs[1], target.store.Derived(form, sources, [&]() -> absl::StatusOr<Tensor> {
        TENON_ASSIGN_OR_RETURN(Tensor packed,
                               Tensor::Empty({{values}, kDTypeOf<C>}, target.options));
        pack(packed.mutable_data<C>());
        return packed;
      }));
  step.inputs[2] = {};
  return absl::OkStatus();
}

// With so many rows, packing a matrix on each run takes a few percent of the product's time.
constexpr int64_t kRowsThatRepayPacking = 128;

template <typename C>
absl::Status LowerMatmul(const EpiloguePlan<C>& epilogue, const Tensor& out, bool packs,
                         const Target& target, Step& step) {
  const DeviceContext ctx(Device(), target.options);
  const Tensor y = step.inputs[1].tensor();
  const auto planned = [&] {
    return Gemm<C>(CpuContext(ctx), MatmulWalk::Of(step.inputs[0].tensor(), y, out), out.dtype(),
                   {packs, !epilogue.steps.empty(), epilogue.program.has_value()});
  };
  Gemm<C> gemm = planned();
  if (packs && gemm.rows() >= kRowsThatRepayPacking) {
    target.optional_packing -= gemm.packed_values() * sizeof(C);
    packs = target.optional_packing >= 0;
    gemm = planned();
  }
  if (packs) {
    TENON_RETURN_IF_ERROR(PackOnce<C>("matrix", gemm.packed_values(), target, step,
                                      [&](C* packed) { gemm.Pack(y.data(), packed); }));
  }
  step.how = gemm.variant();
  step.scratch_bytes = ScratchFootprint(gemm.scratch_values() * sizeof(C));
  step.run = [gemm, epilogue](const StepCall& call) -> absl::Status {
    const DeviceContext host(Device(), call.options, call.scratch);
    const CpuContext cpu(host);
    TENON_ASSIGN_OR_RETURN(C * scratch, cpu.Scratch<C>(gemm.scratch_values()));
    epilogue.With(call, [&](const Epilogue<C>& bound) {
      gemm.Run(cpu, scratch, call.inputs[0].tensor()->data(), call.inputs[1].tensor()->data(),
               call.outputs[0]->mutable_data(), bound);
    });
    return absl::OkStatus();
  };
  return absl::OkStatus();
}

template <typename C>
absl::Status LowerConvolution(const EpiloguePlan<C>& epilogue, const Tensor& out, bool packs,
                              const Target& target, Step& step) {
  const DeviceContext ctx(Device(), target.options);
  const Tensor weight = step.inputs[1].tensor();
  const Tensor bias = step.inputs[2].tensor();
  const auto& window =
      *reinterpret_cast<const PoolWindow*>(step.call->plan.inference.geometry.data());
  const Convolver<C> convolver(CpuContext(ctx), window, step.inputs[0].tensor(), weight, out,
                               epilogue.program.has_value());
  if (packs) {
    const std::string kind = absl::StrCat("filters of ", window.channels, " channels");
    TENON_RETURN_IF_ERROR(
        PackOnce<C>(kind, convolver.packed_values(), target, step, [&](C* packed) {
          convolver.Pack(CpuContext(ctx), weight, bias.defined() ? &bias : nullptr, packed);
        }));
  }
  const int64_t packed_here = packs ? 0 : convolver.packed_values();
  step.how = absl::StrCat(packs ? "prepacked_" : "", convolver.variant());
  step.scratch_bytes = ScratchFootprint((packed_here + convolver.scratch_values()) * sizeof(C));
  step.run = [convolver, epilogue, packs, packed_here,
              has_bias = bias.defined()](const StepCall& call) -> absl::Status {
    const DeviceContext host(Device(), call.options, call.scratch);
    const CpuContext cpu(host);
    TENON_ASSIGN_OR_RETURN(C * scratch, cpu.Scratch<C>(packed_here + convolver.scratch_values()));
    if (!packs) convolver.Pack(cpu, *call.inputs[1].tensor(), call.inputs[2].tensor(), scratch);
    epilogue.With(call, [&](const Epilogue<C>& bound) {
      convolver.Run(cpu, scratch + packed_here, call.inputs[0].tensor()->data(),
                    packs ? call.inputs[1].tensor()->data<C>() : scratch, has_bias,
                    call.outputs[0]->mutable_data(), bound);
    });
    return absl::OkStatus();
  };
  return absl::OkStatus();
}

}  // namespace

Product::Product(const Dataflow& flow, int node, int64_t columns)
    : flow_(&flow),
      nodes_{node},
      sums_(main().outputs[0].dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32),
      columns_(columns),
      result_(main().outputs[0]) {}

std::optional<Product> Product::At(const Dataflow& flow, int node) {
  const Node& product = flow[node];
  const Tensor& out = product.outputs[0];
  if (product.IsConvolutionOnCpu())
    return Product(flow, node, out.meta().IsLaidOut(kChannelsLast) ? out.shape()[1] : 0);
  if (!product.IsOnCpu("matmul") || !IsFloating(out.dtype()) ||
      product.input(0).dtype() != out.dtype() || product.input(1).dtype() != out.dtype() ||
      product.input(0).numel() == 0) {
    return std::nullopt;
  }
  return Product(flow, node, product.input(1).rank() > 1 ? out.shape().back() : 1);
}

int64_t PackingAllowance(const Recorded& recorded) {
  std::set<const void*> counted;
  int64_t constant_bytes = 0;
  for (const Node& node : recorded.nodes) {
    for (const OwnedOperand& input : node.inputs) {
      const Tensor& tensor = input.tensor();
      if (tensor.defined() && IsConstant(tensor) && counted.insert(tensor.data()).second)
        constant_bytes += std::min<int64_t>(tensor.numel(), INT32_MAX) * SizeOf(tensor.dtype());
    }
  }
  return (int64_t{24} << 20) + constant_bytes / 4;
}

bool Product::has_constant_weights() const {
  const Tensor& weights = main().input(1);
  if (!IsConstant(weights)) return false;
  if (!is_matmul()) return IsConstant(main().input(2));
  // One matrix serves the whole batch. A single column would be padded to a whole panel.
  return columns_ > 1 && std::ranges::all_of(std::views::iota(3, std::max(weights.rank() + 1, 3)),
                                             [&](int from_end) {
                                               return MatmulWalk::StrideOf(weights, from_end) == 0;
                                             });
}

std::optional<MatrixSteps> Product::StepsOf(const Walk& walk) const {
  const std::optional<MatrixSteps> steps = walk.AsMatrix(columns_);
  return steps && (steps->column == 0 || steps->column == 1) ? steps : std::nullopt;
}

std::optional<std::vector<Product::SimpleStep>> Product::AsSimpleSteps(const Node& node) const {
  const std::optional<NodeProgram> each = NodeProgram::Of(node);
  const Tensor& out = node.outputs[0];
  if (!each || each->program == nullptr || each->program->steps.size() != 1 ||
      each->program->steps[0].dtype != sums_ || out.dtype() != sums_ ||
      !Walk(out, out).is_in_order()) {
    return std::nullopt;
  }
  const Program::Step& step = each->program->steps[0];
  std::vector<OwnedOperand> operands;
  operands.reserve(step.info().arity);
  for (int i = 0; i < step.info().arity; ++i) operands.push_back(each->Read(step.operands[i]));
  const auto is_result = [&](const OwnedOperand& operand) {
    return StorageOf(operand.tensor()) == StorageOf(result_);
  };
  if (operands.size() == 2 && step.function != Function::kSubtract && is_result(operands[1]))
    std::swap(operands[0], operands[1]);
  if (!is_result(operands[0]) || std::ranges::count_if(operands, is_result) != 1)
    return std::nullopt;
  return StepsFor(step.function, absl::MakeConstSpan(operands).subspan(1), out);
}

std::optional<std::vector<Product::SimpleStep>> Product::StepsFor(
    Function function, absl::Span<const OwnedOperand> operands, const Tensor& out) const {
  using Tile = TileStep<float>;
  static const std::map<Function, std::vector<Kind>> kinds{
      {Function::kAdd, {Tile::kAdd}},
      {Function::kSubtract, {Tile::kSubtract}},
      {Function::kMultiply, {Tile::kMultiply}},
      {Function::kMaximum, {Tile::kAtLeast}},
      {Function::kMinimum, {Tile::kAtMost}},
      {Function::kClamp, {Tile::kAtLeast, Tile::kAtMost}}};
  if (!kinds.contains(function)) return std::nullopt;
  std::vector<SimpleStep> steps;
  for (size_t i = 0; const Kind kind : kinds.at(function)) {
    const OwnedOperand& operand = operands[i++];
    const Tensor& tensor = operand.tensor();
    if (kind >= Tile::kAtLeast) {
      const double bound =
          sums_ == DType::kFloat32 ? operand.scalar().To<float>() : operand.scalar().To<double>();
      const bool is_plain_zero = kind == Tile::kAtLeast && !std::signbit(bound);
      if (tensor.defined() || std::isnan(bound) || (bound == 0 && !is_plain_zero))
        return std::nullopt;
      if (bound == (kind == Tile::kAtLeast ? -INFINITY : INFINITY)) continue;
    }
    const std::optional<MatrixSteps> own =
        tensor.defined() ? StepsOf(Walk(tensor, out)) : MatrixSteps();
    if (!own || (tensor.defined() && tensor.dtype() != sums_)) return std::nullopt;
    steps.push_back({kind, operand, *own});
  }
  return steps;
}

void Product::AbsorbSimpleNodes(std::vector<bool>& claimed) {
  while (columns_ > 0 && result_.dtype() == sums_) {
    const absl::Span<const int> readers = flow_->ReadersOf(last());
    if (readers.size() != 1 || claimed[readers[0]] || !flow_->IsSoleWriter(readers[0])) return;
    const Node& reader = (*flow_)[readers[0]];
    const std::optional<std::vector<SimpleStep>> steps = AsSimpleSteps(reader);
    if (!steps || !flow_->ReadsInOrder(readers[0], last()) ||
        simple_steps_.size() + steps->size() > kMostTileSteps)
      return;
    simple_steps_.insert(simple_steps_.end(), steps->begin(), steps->end());
    TensorAccess::Rebind(result_.device(), reader.outputs[0].buffer(), &result_);
    claimed[readers[0]] = true;
    nodes_.push_back(readers[0]);
  }
}

bool Product::AbsorbChain(const Group& nodes) {
  const auto reads_in_order = [&](int reader) {
    return std::ranges::binary_search(nodes, reader) && flow_->ReadsInOrder(reader, last());
  };
  if (columns_ == 0 || !flow_->IsSoleWriter(nodes.back()) ||
      !std::ranges::all_of(flow_->ReadersOf(last()), reads_in_order))
    return false;
  // A chain of one node has had no limits checked.
  const Program* program = NodeProgram::OfChained((*flow_)[nodes[0]]).program;
  if (program != nullptr && program->steps.size() > kMaxTemporaries / 2) return false;
  Chain chain = JoinAfter(*flow_, last(), sums_, nodes);
  const std::optional<MatrixSteps> written = StepsOf(Walk(chain.out, chain.out));
  const auto suits = [&](const Chain::Leaf& leaf) { return StepsOf(leaf.walk).has_value(); };
  if (!written || !std::ranges::all_of(chain.leaves, suits)) return false;
  chain_ = std::move(chain);
  nodes_.insert(nodes_.end(), nodes.begin(), nodes.end());
  return true;
}

template <typename C>
absl::Status Product::Lower(const Target& target, Step& step) const {
  EpiloguePlan<C> epilogue;
  step.inputs = main().inputs;
  step.inputs.resize(EpiloguePlan<C>::kFirstOperand);
  step.outputs = {chain_ ? chain_->out : result_};
  for (const SimpleStep& simple : simple_steps_) {
    epilogue.steps.push_back({static_cast<TileStep<C>::Kind>(simple.kind), nullptr,
                              simple.steps.row, simple.steps.column == 1});
    step.inputs.push_back(simple.operand);
  }
  if (chain_) {
    epilogue.program = chain_->program;
    // NOLINTBEGIN(bugprone-unchecked-optional-access): AbsorbChain has checked them.
    epilogue.out = *StepsOf(Walk(chain_->out, chain_->out));
    for (const Chain::Leaf& leaf : chain_->leaves) {
      if (!epilogue.leaves.empty()) step.inputs.emplace_back(leaf.tensor);
      epilogue.leaves.push_back(*StepsOf(leaf.walk));
    }
    // NOLINTEND(bugprone-unchecked-optional-access)
  }
  return (is_matmul() ? LowerMatmul<C> : LowerConvolution<C>)(epilogue, result_,
                                                              has_constant_weights(), target, step);
}

absl::StatusOr<Step> Product::ToStep(const Target& target) const {
  Step step(*flow_, nodes_, nodes_[0]);
  TENON_RETURN_IF_ERROR(sums_ == DType::kFloat64 ? Lower<double>(target, step)
                                                 : Lower<float>(target, step));
  if (nodes_.size() > 1) absl::StrAppend(&step.how, ", with the rest fused into each tile");
  return step;
}

}  // namespace tenon::internal
