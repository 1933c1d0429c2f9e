#include "tenon/kernels/cpu/internal/elementwise/program_loop.h"

#include <bit>
#include <cstring>

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"
#include "tenon/kernels/cpu/internal/elementwise/accumulator.h"
#include "tenon/kernels/cpu/internal/elementwise/vector_loop.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

// For all of a program's temporaries together.
constexpr int64_t kTemporaryBytes = 8192;
// Smaller blocks spread the reading from memory more evenly.
constexpr int64_t kColdBlockBytes = 1024;
// Below this a step's setting out costs more than its work.
constexpr int64_t kShortestRow = 256;

void RunCast(const Program::Step& step, const RowRun& run) {
  const RowInput& from = run.inputs[0];
  const BlockSteps steps{from.row_step, from.form == RowInput::Form::kDense ? 1 : 0};
  MakeBlockCopier(step.dtype, step.ResultDType())(from.data, steps, run.out, {run.out_row_step, 1},
                                                  run.rows, run.count);
}

// One step reads one argument at a time, which would leave memory idle for most of the program. So
// each step also fetches a share of what the next block will read.
class ReadAhead {
 public:
  ReadAhead(const Program& program, const RowRun& run, int64_t block) {
    for (size_t i = 0; run.is_cold && i < program.arguments.size(); ++i) {
      const RowInput& input = run.inputs[i];
      const bool is_streamed =
          input.form == RowInput::Form::kDense && (run.rows == 1 || input.row_step == run.count);
      if (is_streamed)
        streams_[count_++] = {static_cast<const std::byte*>(input.data),
                              SizeOf(program.arguments[i])};
    }
    share_ = RoundUp(Blocks(block, std::ssize(program.steps)), 16);
  }

  void Aim(int64_t first, int64_t count) {
    std::tie(next_, end_) = std::pair(first, first + count);
  }

  void FetchShare() {
    const int64_t stop = std::min(next_ + share_, end_);
    for (int i = 0; i < count_; ++i) {
      const auto [data, size] = streams_[i];
      for (int64_t byte = next_ * size; byte < stop * size; byte += kLineBytes)
        __builtin_prefetch(data + byte);
    }
    next_ = stop;
  }

 private:
  struct Stream {
    const std::byte* data;
    int64_t size;
  };

  std::array<Stream, kMaxArguments> streams_;
  int count_ = 0;
  int64_t share_;
  int64_t next_ = 0;
  int64_t end_ = 0;
};

// A program's steps on one block of a RowRun after another.
class Interpreter {
 public:
  Interpreter(const Program& program, const RowRun& run)
      : program_(program),
        run_(run),
        stride_(std::bit_floor<uint64_t>(kTemporaryBytes / program.temporaries)),
        block_(std::min(stride_, run.is_cold ? kColdBlockBytes : stride_) /
               SizeOf(program.compute)) {
    for (size_t i = 0; i < std::min(program.steps.size(), bound_.size()); ++i)
      bound_[i] = Bind(program.steps[i]);
  }

  void Run() {
    const int64_t most_rows = std::max<int64_t>(1, block_ / run_.count);
    ReadAhead ahead(program_, run_, block_);
    for (row_ = 0; row_ < run_.rows; row_ += most_rows) {
      rows_ = std::min(most_rows, run_.rows - row_);
      for (column_ = 0; column_ < run_.count; column_ += block_) {
        columns_ = std::min(block_, run_.count - column_);
        ahead.Aim(row_ * run_.count + column_ + rows_ * columns_, rows_ * columns_);
        for (size_t i = 0; i < program_.steps.size(); ++i) {
          ahead.FetchShare();
          RunStep(program_.steps[i], i < bound_.size() ? bound_[i] : Bound());
        }
      }
    }
  }

 private:
  // What lets a step on whole vectors skip its RowLoop, whose setting out would be much of its
  // time.
  struct Bound {
    const VectorLoop* loop;
    std::array<const std::byte*, 3> repeated;  // For each operand that has one value.
  };

  static constexpr size_t kMostBoundSteps = 48;
  static constexpr size_t kMostRepeated = 16;

  Bound Bind(const Program::Step& step) {
    if (step.converts_to) return {};
    Bound bound{static_cast<const VectorLoop*>(
                    FindRowLoop(step.function, step.dtype, VectorWidth::kWidest).state),
                {}};
    for (int i = 0; i < int{bound.loop->arity}; ++i) {
      const RowInput input = InputFor(step.operands[i]);
      if (input.form == RowInput::Form::kDense) continue;
      if ((input.row_step != 0 && run_.rows > 1) || repeated_count_ == kMostRepeated) return {};
      const int size = bound.loop->input_sizes[i];
      uint64_t word = 0;
      std::copy_n(static_cast<const std::byte*>(input.data), size,
                  reinterpret_cast<std::byte*>(&word));
      for (int bits = 8 * size; bits < 64; bits *= 2) word |= word << bits;
      auto& vector = repeated_[repeated_count_++];
      vector.fill(word);
      bound.repeated[i] = reinterpret_cast<const std::byte*>(vector.data());
    }
    return bound;
  }

  std::byte* Temporary(int index) { return temporaries_.data() + index * stride_; }

  RowInput InputFor(Program::Source source) {
    if (source.kind == Program::Source::kTemporary)
      return {Temporary(source.index), RowInput::Form::kDense, columns_};
    if (source.kind == Program::Source::kConstant)
      return {&program_.constants[source.index].bits, RowInput::Form::kScalar, 0};
    RowInput input = run_.inputs[source.index];
    const int64_t offset =
        row_ * input.row_step + (input.form == RowInput::Form::kDense ? column_ : 0);
    input.data = static_cast<const std::byte*>(input.data) +
                 offset * SizeOf(program_.arguments[source.index]);
    return input;
  }

  [[gnu::always_inline]] void RunStep(const Program::Step& step, const Bound& bound) {
    RowRun part{nullptr, Temporary(step.temporary), columns_, rows_, columns_};
    if (&step == &program_.steps.back()) {
      part.out = static_cast<std::byte*>(run_.out) +
                 (row_ * run_.out_row_step + column_) * SizeOf(step.ResultDType());
      part.out_row_step = run_.out_row_step;
      // Blocks that end within cache lines would have those lines fetched back.
      part.streams = run_.streams && reinterpret_cast<uintptr_t>(part.out) % kLineBytes == 0;
    }
    const VectorLoop* loop = bound.loop;
    if (loop == nullptr || (columns_ & (loop->step - 1)) != 0 || (part.streams && rows_ > 1))
      return RunInGeneral(step, part);
    VectorRun vectors;
    for (int i = 0; i < int{loop->arity}; ++i) {
      if (bound.repeated[i] != nullptr) {
        vectors.inputs[i] = {bound.repeated[i], 0, 0, false};
        continue;
      }
      const RowInput input = InputFor(step.operands[i]);
      const int64_t size = loop->input_sizes[i];
      vectors.inputs[i] = {static_cast<const std::byte*>(input.data), loop->lanes * size,
                           input.row_step * size, false};
    }
    vectors.out = static_cast<std::byte*>(part.out);
    vectors.vectors = columns_ >> std::countr_zero(loop->step);
    vectors.rows = rows_;
    vectors.out_row_step = part.out_row_step * loop->out_size;
    vectors.streams = part.streams;
    loop->run(vectors);
  }

  void RunInGeneral(const Program::Step& step, RowRun part) {
    std::array<RowInput, 3> inputs;
    for (int i = 0; i < step.info().arity; ++i) inputs[i] = InputFor(step.operands[i]);
    part.inputs = inputs.data();
    if (step.converts_to) return RunCast(step, part);
    FindRowLoop(step.function, step.dtype, VectorWidth::kWidest)(part);
  }

  alignas(kAlignment) std::array<std::byte, kTemporaryBytes> temporaries_;
  std::array<std::array<uint64_t, kLineBytes / sizeof(uint64_t)>, kMostRepeated> repeated_;
  std::array<Bound, kMostBoundSteps> bound_;
  size_t repeated_count_ = 0;
  const Program& program_;
  const RowRun& run_;
  int64_t stride_;  // From one temporary to the next, in bytes.
  int64_t block_;
  // The block in hand.
  int64_t row_ = 0;
  int64_t rows_ = 0;
  int64_t column_ = 0;
  int64_t columns_ = 0;
};

[[gnu::noinline]] void Interpret(const Program& program, RowRun run, int64_t first_column) {
  std::array<RowInput, kMaxArguments> inputs;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    RowInput& input = inputs[i] = run.inputs[i];
    if (input.form != RowInput::Form::kDense) continue;
    input.data =
        static_cast<const std::byte*>(input.data) + first_column * SizeOf(program.arguments[i]);
  }
  run.inputs = inputs.data();
  run.out = static_cast<std::byte*>(run.out) + first_column * SizeOf(program.ResultDType());
  run.count -= first_column;
  Interpreter(program, run).Run();
}

void Run(const void* state, const RowRun& run) {
  const Program& program = *static_cast<const Program*>(state);
  const int64_t done = RunInAccumulator(program, run);
  if (done < run.count) Interpret(program, run, done);
}

}  // namespace

RowLoop ProgramLoop(const Program& program) { return {Run, &program, kShortestRow}; }

}  // namespace tenon::internal
