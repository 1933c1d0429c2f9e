#include "tenon/kernels/cpu/internal/elementwise/accumulator.h"

#include <cstring>

#include "tenon/kernels/cpu/internal/elementwise/accumulator_simd.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

using Code = Instruction::Code;

constexpr size_t kMostAccumulatedSteps = 24;
constexpr int kMostSlots = 8;

// With the first operand in the accumulator, or else the second.
Code CodeOf(const Program::Step& step, bool holds_second = false) {
  if (step.converts_to == DType::kFloat16) return Code::kRoundToFloat16;
  if (step.converts_to == DType::kBFloat16) return Code::kRoundToBFloat16;
  switch (step.function) {
    case Function::kCopy:
      return Code::kLoad;
    case Function::kAdd:
      return Code::kAdd;
    case Function::kSubtract:
      return holds_second ? Code::kSubtractFrom : Code::kSubtract;
    case Function::kMultiply:
      return Code::kMultiply;
    case Function::kDivide:
      return holds_second ? Code::kDivideInto : Code::kDivide;
    case Function::kSqrt:
      return Code::kSqrt;
    default:
      return Code::kCall;
  }
}

// A half temporary is kept as the float that it stands for.
bool SuitsAccumulator(const Program& program) {
  const auto is_float = [](DType dtype) { return dtype == DType::kFloat32; };
  const auto suits = [&](const Program::Step& step) {
    if (!step.converts_to) return is_float(step.OperandDType(0)) && is_float(step.ResultDType());
    return (is_float(step.dtype) && (is_float(*step.converts_to) || IsHalf(*step.converts_to))) ||
           (IsHalf(step.dtype) && is_float(*step.converts_to) &&
            step.operands[0].kind == Program::Source::kTemporary);
  };
  return program.steps.size() <= kMostAccumulatedSteps && program.temporaries <= kMostSlots &&
         is_float(program.ResultDType()) && std::ranges::all_of(program.arguments, is_float) &&
         std::ranges::all_of(program.steps, suits);
}

class Assembler {
 public:
  Assembler(const Program& program, const RowRun& run) : program_(program), run_(run) {
    for (uint8_t i = 0; run.is_cold && size_t{i} < program.arguments.size(); ++i) {
      const RowInput& input = run.inputs[i];
      if (input.form == RowInput::Form::kDense && (run.rows == 1 || input.row_step != 0))
        Emit(Code::kFetchAhead, {{Program::Source::kArgument, i}});
    }
    for (size_t i = 0; i < program.steps.size(); ++i) Assemble(i);
    const Program::Source result{Program::Source::kTemporary, program.steps.back().temporary};
    if (!Holds(result)) Emit(Code::kLoad, {result});
  }

  absl::Span<const Instruction> instructions() const { return {instructions_.data(), count_}; }

 private:
  static bool IsTemporary(Program::Source source, int index) {
    return source.kind == Program::Source::kTemporary && std::cmp_equal(source.index, index);
  }
  bool Holds(Program::Source source) const { return IsTemporary(source, held_); }

  bool IsRelu(const Program::Step& step) const {
    return step.function == Function::kMaximum &&
           step.operands[1].kind == Program::Source::kConstant &&
           program_.constants[step.operands[1].index].bits == 0;
  }
  bool IsCall(const Program::Step& step) const {
    return CodeOf(step) == Code::kCall && !IsRelu(step);
  }

  // Whether anything reads step i's result, but the next step from the accumulator.
  bool IsReadFromMemory(size_t i) const {
    const auto temporary = program_.steps[i].temporary;
    for (size_t later = i + 1; later < program_.steps.size(); ++later) {
      const Program::Step& step = program_.steps[later];
      const auto reads = std::ranges::count_if(
          absl::MakeSpan(step.operands).first(step.info().arity),
          [&](Program::Source source) { return IsTemporary(source, temporary); });
      if (reads > (later == i + 1 && !IsCall(step) ? 1 : 0)) return true;
      if (step.temporary == temporary) break;
    }
    return false;
  }

  void Assemble(size_t i) {
    const Program::Step& step = program_.steps[i];
    const auto [first, second, third] = step.operands;
    const Program::Source result{Program::Source::kTemporary, step.temporary};
    if (IsCall(step)) {
      const std::array sources{result, first, second, third};
      Emit(Code::kCall, absl::MakeSpan(sources).first(1 + step.info().arity)).loop =
          static_cast<const VectorLoop*>(
              FindRowLoop(step.function, step.dtype, VectorWidth::kWidest).state);
      held_ = -1;
      return;
    }
    const bool holds_second = step.info().arity == 2 && !Holds(first) && Holds(second);
    if (!Holds(first) && !holds_second) Emit(Code::kLoad, {first});
    const Code code = IsRelu(step) ? Code::kRelu : CodeOf(step, holds_second);
    if (code != Code::kLoad) Emit(code, {holds_second || step.info().arity == 1 ? first : second});
    if (IsReadFromMemory(i)) Emit(Code::kSave, {result});
    held_ = step.temporary;
  }

  Instruction& Emit(Code code, absl::Span<const Program::Source> operands) {
    instructions_[count_] = {code, nullptr, &places_[place_count_]};
    for (const Program::Source source : operands) places_[place_count_++] = PlaceOf(source);
    return instructions_[count_++];
  }

  Instruction::Place PlaceOf(Program::Source source) {
    if (source.kind == Program::Source::kTemporary)
      return {slots_[source.index].data(), 0, 0, false};
    if (source.kind == Program::Source::kConstant)
      return Number(&program_.constants[source.index].bits);
    const RowInput& input = run_.inputs[source.index];
    if (input.form == RowInput::Form::kScalar) return Number(input.data);
    const bool is_dense = input.form == RowInput::Form::kDense;
    return {static_cast<const float*>(input.data), input.row_step, is_dense ? 1 : 0, !is_dense};
  }

  // It is kept in a word, which must not be read as a float.
  Instruction::Place Number(const void* word) {
    float& number = numbers_[number_count_++];
    std::memcpy(&number, word, sizeof(number));
    return {&number, 0, 0, true};
  }

  alignas(kAlignment) std::array<
      std::array<float, kAccumulatorVectors * kLineBytes / sizeof(float)>, kMostSlots> slots_;
  std::array<Instruction, kMaxArguments + 3 * kMostAccumulatedSteps + 1> instructions_;
  std::array<Instruction::Place, kMaxArguments + 4 * kMostAccumulatedSteps + 1> places_;
  std::array<float, 3 * kMostAccumulatedSteps> numbers_;
  size_t count_ = 0;
  size_t place_count_ = 0;
  size_t number_count_ = 0;
  int held_ = -1;  // The temporary that the accumulator holds.
  const Program& program_;
  const RowRun& run_;
};

}  // namespace

[[gnu::noinline]] int64_t RunInAccumulator(const Program& program, const RowRun& run) {
  const AccumulatorLoop loop = FindAccumulatorLoop();
  RowRun whole = run;
  whole.count -= run.count % loop.width;
  // The interpreter does what is left, which must not be most of the work.
  if ((whole.count != run.count && whole.count < 4 * loop.width) || !SuitsAccumulator(program))
    return 0;
  // A function's own loop is quicker on the interpreter's longer blocks, if they are in the cache.
  const auto calls = std::ranges::count_if(program.steps, [](const Program::Step& step) {
    return step.info().Is(FunctionInfo::kCostly) && CodeOf(step) == Code::kCall;
  });
  if (!run.is_cold && 4 * calls >= std::ssize(program.steps)) return 0;
  loop.run(Assembler(program, run).instructions(), whole);
  return whole.count;
}

}  // namespace tenon::internal
