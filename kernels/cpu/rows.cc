#include "tenon/kernels/cpu/rows.h"

#include "tenon/elementwise/internal/expression.h"
#include "tenon/infermeta/reduction.h"
#include "tenon/kernels/cpu/internal/elementwise/program_loop.h"
#include "tenon/kernels/cpu/internal/reduce/reduce_simd.h"
#include "tenon/kernels/cpu/internal/reduce/row_blocks.h"

namespace tenon::cpu {
namespace {

using internal::Reducer;

template <typename C>
C ReduceRow(Reducer reducer, absl::Span<const C> row) {
  C result{};
  FindReduceLoops(reducer, kDTypeOf<C>).rows(row.data(), 0, 1, std::ssize(row), &result);
  return result;
}

absl::Status CheckRows(const Tensor& x, IntSpan axes, const Tensor& out) {
  if (out.shape() == x.shape() && axes.empty()) return absl::OkStatus();
  for (const bool keepdims : {false, true}) {
    TensorMeta reduced;
    TENON_RETURN_IF_ERROR(internal::InferReduced(x.meta(), axes, keepdims, x.dtype(), &reduced));
    if (out.shape() == x.shape() || out.shape() == IntSpan(reduced.shape)) return absl::OkStatus();
  }
  return InvalidArgument("out is ", out.meta(), ", but must have the shape of x, ", x.meta(),
                         ", or an element for each of its rows along ", ToString(axes));
}

}  // namespace

template <typename C>
absl::Status ForEachRowBlock(const CpuContext& ctx, const Tensor& x, IntSpan axes, Tensor* out,
                             absl::FunctionRef<void(const RowBlock<C>&)> body) {
  TENON_RETURN_IF_ERROR(CheckRows(x, axes, *out));
  if (out->numel() == 0) return absl::OkStatus();
  return internal::RowDriver(ctx, x, axes, *out, kDTypeOf<C>, kDTypeOf<C>)
      .Run([&](const internal::DenseRows& rows) {
        body({static_cast<const C*>(rows.x), static_cast<C*>(rows.out), rows.rows, rows.length,
              rows.x_step, rows.out_step});
      });
}

template <typename C>
size_t RowScratchBytes(const CpuContext& ctx, const Tensor& x, IntSpan axes, const Tensor& out) {
  if (out.numel() == 0 || !CheckRows(x, axes, out).ok()) return 0;
  return ScratchFootprint(
      internal::RowDriver(ctx, x, axes, out, kDTypeOf<C>, kDTypeOf<C>).scratch_bytes());
}

template <typename C>
C Sum(absl::Span<const C> row) {
  return ReduceRow(Reducer::kSum, row);
}

template <typename C>
C Max(absl::Span<const C> row) {
  return ReduceRow(Reducer::kMax, row);
}

template <typename C>
C Min(absl::Span<const C> row) {
  return ReduceRow(Reducer::kMin, row);
}

template <typename C>
void RowMap<C>::Record(const TenonBody& body) {
  absl::StatusOr<internal::Program> program =
      internal::RecordBody(body, kDTypeOf<C>, std::vector(body.arity, kDTypeOf<C>));
  status_ = program.status();
  if (status_.ok() &&
      (program->ResultDType() != kDTypeOf<C> || body.arity > internal::kMaxArguments)) {
    status_ = InvalidArgument("a row's map must give a number, from at most ",
                              internal::kMaxArguments, " arguments");
  }
  if (status_.ok()) program_ = std::make_shared<const internal::Program>(*std::move(program));
}

template <typename C>
void RowMap<C>::operator()(C* out, size_t length, absl::Span<const Argument> arguments) const {
  using internal::RowInput;
  if (program_ == nullptr || arguments.size() != program_->arguments.size() || length == 0) {
    std::fill_n(out, length, std::numeric_limits<C>::quiet_NaN());
    return;
  }
  std::array<RowInput, internal::kMaxArguments> inputs;
  std::ranges::transform(arguments, inputs.begin(), [](const Argument& argument) {
    return argument.row != nullptr ? RowInput{argument.row, RowInput::Form::kDense, 0}
                                   : RowInput{&argument.number, RowInput::Form::kScalar, 0};
  });
  const internal::RowLoop loop = ProgramLoop(*program_);
  loop({inputs.data(), out, static_cast<int64_t>(length)});
}

// NOLINTBEGIN(bugprone-macro-parentheses): C is a type.
#define TENON_ROW_LOOPS(C)                                                                      \
  template absl::Status ForEachRowBlock(const CpuContext&, const Tensor&, IntSpan, Tensor*,     \
                                        absl::FunctionRef<void(const RowBlock<C>&)>);           \
  template size_t RowScratchBytes<C>(const CpuContext&, const Tensor&, IntSpan, const Tensor&); \
  template C Sum(absl::Span<const C>);                                                          \
  template C Max(absl::Span<const C>);                                                          \
  template C Min(absl::Span<const C>);                                                          \
  template class RowMap<C>
// NOLINTEND(bugprone-macro-parentheses)

TENON_ROW_LOOPS(float);
TENON_ROW_LOOPS(double);

}  // namespace tenon::cpu
