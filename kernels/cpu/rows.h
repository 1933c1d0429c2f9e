// Loops for a CPU kernel that works on whole rows, as a softmax or a norm does. They deal with
// strides, half types and threads, and tenon's own kernels use them. C is float or double.
//
//   static const cpu::RowMap<float> kPowers([](auto x, auto top) { return math::Exp(x - top); });
//   return cpu::ForEachRow<float>(ctx, x, {-1}, out, [](auto row, float* result) {
//     kPowers(result, row.size(), {row.data(), cpu::Max(row)});
//   });
#pragma once

#include <memory>

#include "tenon/core/cpu_context.h"
#include "tenon/elementwise/definition.h"

namespace tenon {
namespace internal {
struct Program;
}

namespace cpu {

// Dense rows of x, and where their results go. Steps are in elements.
template <typename C>
struct RowBlock {
  const C* row(int64_t index) const { return x + index * x_step; }
  C* out_row(int64_t index) const { return out + index * out_step; }

  const C* x;
  C* out;
  int64_t rows;
  int64_t length;
  int64_t x_step;
  int64_t out_step;
};

// A row is the elements along `axes`, or along all if there are none, in row-major order. `out` has
// x's shape, or for a reduction one element for each row. Several threads may call `body` at once.
template <typename C>
absl::Status ForEachRowBlock(const CpuContext& ctx, const Tensor& x, IntSpan axes, Tensor* out,
                             absl::FunctionRef<void(const RowBlock<C>&)> body);

// The same, with `body(absl::Span<const C> row, C* result)` called for each row.
template <typename C, typename Body>
absl::Status ForEachRow(const CpuContext& ctx, const Tensor& x, IntSpan axes, Tensor* out,
                        const Body& body) {
  return ForEachRowBlock<C>(ctx, x, axes, out, [&](const RowBlock<C>& block) {
    for (int64_t i = 0; i < block.rows; ++i) {
      body(absl::Span<const C>(block.row(i), block.length), block.out_row(i));
    }
  });
}

// What either takes, for KernelSet::Scratch.
template <typename C>
size_t RowScratchBytes(const CpuContext& ctx, const Tensor& x, IntSpan axes, const Tensor& out);

// With the bits of `sum`, `amax` and `amin`.
template <typename C>
C Sum(absl::Span<const C> row);
template <typename C>
C Max(absl::Span<const C> row);
template <typename C>
C Min(absl::Span<const C> row);

// An elementwise body, as TENON_ELEMENTWISE_OP takes, run on rows by tenon's vector loops.
template <typename C>
class RowMap {
 public:
  // A dense row, or one number for all of it.
  struct Argument {
    Argument(const C* values) : row(values) {}
    Argument(C value) : number(value) {}

    const C* row = nullptr;
    C number = 0;
  };

  template <typename Body>
  explicit RowMap(Body body) {
    Record(internal::BodyRecorder::Of(body));
  }

  // Not OK if the body is faulty, or gives a bool. Such a map writes NaN, as does one that is given
  // another number of arguments than its body takes.
  const absl::Status& status() const { return status_; }

  // `out` may be one of the arguments.
  void operator()(C* out, size_t length, absl::Span<const Argument> arguments) const;

 private:
  void Record(const TenonBody& body);

  absl::Status status_;
  std::shared_ptr<const internal::Program> program_;
};

}  // namespace cpu
}  // namespace tenon
