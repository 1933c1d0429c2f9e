// Softmax and the norms on dense rows, with the bits of their composites. `out` may be `x`.
#pragma once

#include "tenon/kernels/cpu/rows.h"

namespace tenon::internal {

enum class SoftmaxKind : uint8_t {
  kPlain,
  kLog,
  kOrZeros,  // A row that is all -inf gives zeros.
};

template <typename C>
struct NormParameters {
  bool centers;
  C epsilon;
  const C* weight;  // Dense rows, or null.
  const C* bias;
};

template <typename C>
struct NormLoops {
  void (*softmax)(const cpu::RowBlock<C>& block, SoftmaxKind kind);
  void (*normalize)(const cpu::RowBlock<C>& block, const NormParameters<C>& parameters);
  // x * factor + addend, each step rounded. `addend` may be null.
  void (*scale)(C* x, int64_t length, C factor, const C* addend);
};

template <typename C>
NormLoops<C> FindNormLoops();
template <>
NormLoops<float> FindNormLoops();
template <>
NormLoops<double> FindNormLoops();

}  // namespace tenon::internal
