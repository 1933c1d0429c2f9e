// Reductions over any axes, and the ops that search or sum along one. An axis may be negative.
// docs/semantics.md gives each sum's order.
#pragma once

#include "tenon/core/attribute.h"
#include "tenon/core/tensor.h"

namespace tenon {

struct ReduceAttrs {
  IntList axes = {};  // Empty: all of them.
  bool keepdims = false;
};

struct VarAttrs {
  IntList axes = {};
  bool keepdims = false;
  double correction = 1;  // What is taken off the count before dividing by it.
};

struct ArgmaxAttrs {
  int64_t axis = -1;
  bool keepdims = false;
};

struct CumsumAttrs {
  int64_t axis = -1;
};

// Declares Function(x, attrs), which allocates its result, and FunctionInto(x, out, attrs).
#define TENON_INTERNAL_REDUCTION(Function, Attrs)                                    \
  absl::StatusOr<Tensor> Function(const Tensor& x, const Attrs& attrs = {},          \
                                  const CallOptions& options = {});                  \
  absl::Status Function##Into(const Tensor& x, Tensor* out, const Attrs& attrs = {}, \
                              const CallOptions& options = {})

// Integers and bools give int64, and uint64 itself.
TENON_INTERNAL_REDUCTION(Sum, ReduceAttrs);
TENON_INTERNAL_REDUCTION(Cumsum, CumsumAttrs);

// For floating dtypes.
TENON_INTERNAL_REDUCTION(Mean, ReduceAttrs);
TENON_INTERNAL_REDUCTION(Var, VarAttrs);

// NaN wins, and among equals the first. An empty axis is refused.
TENON_INTERNAL_REDUCTION(Amax, ReduceAttrs);
TENON_INTERNAL_REDUCTION(Amin, ReduceAttrs);
TENON_INTERNAL_REDUCTION(Argmax, ArgmaxAttrs);
TENON_INTERNAL_REDUCTION(Argmin, ArgmaxAttrs);

// Whatever is not zero is true.
TENON_INTERNAL_REDUCTION(Any, ReduceAttrs);
TENON_INTERNAL_REDUCTION(All, ReduceAttrs);
#undef TENON_INTERNAL_REDUCTION

}  // namespace tenon
