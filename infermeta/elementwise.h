// Infermeta of the elementwise ops: broadcasting, promotion and the checks on scalars.
#pragma once

#include <optional>

#include "tenon/core/infer_context.h"

namespace tenon {

// What a comparison's kernels are told.
struct ComparisonPlan {
  static constexpr std::string_view kGeometryName = "ComparisonPlan";

  // Set where an integer scalar lies outside the common type, so that every element compares alike.
  std::optional<bool> constant_result;
};

// Sets `out`'s shape by NumPy's rule, and its layout from the first input of full size. Inputs are
// named in errors by `names`.
absl::Status InferBroadcast(InferContext& ctx, absl::Span<const std::string_view> names,
                            TensorMeta* out);

// Gives the common type. Two bools are taken.
absl::Status InferArithmetic(InferContext& ctx, const Operand& x, const Operand& y,
                             TensorMeta* out);

absl::Status InferAdd(InferContext& ctx, const Operand& x, const Operand& y, Scalar alpha,
                      TensorMeta* out);
absl::Status InferSubtract(InferContext& ctx, const Operand& x, const Operand& y, Scalar alpha,
                           TensorMeta* out);

// Gives the common type if that is floating, and otherwise float32.
absl::Status InferFloatingArithmetic(InferContext& ctx, const Operand& x, const Operand& y,
                                     TensorMeta* out);

namespace internal {

absl::Status InferComparison(InferContext& ctx, bool if_less, bool if_greater, ComparisonPlan* plan,
                             TensorMeta* out);

}  // namespace internal

// For a comparison that gives kIfLess where x < y and kIfGreater where x > y.
template <bool kIfLess, bool kIfGreater>
absl::Status InferComparison(InferContext& ctx, const Operand& /*x*/, const Operand& /*y*/,
                             ComparisonPlan* plan, TensorMeta* out) {
  return internal::InferComparison(ctx, kIfLess, kIfGreater, plan, out);
}

}  // namespace tenon
