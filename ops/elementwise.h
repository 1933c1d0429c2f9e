// Elementwise ops, with NumPy's broadcasting. Either operand may be a scalar, and `out` may be an
// operand itself. docs/semantics.md gives the promotion rules.
#pragma once

#include "tenon/core/operand.h"

namespace tenon {

struct AlphaAttrs {
  Scalar alpha = 1;
};

// x + alpha * y, and x - alpha * y. Integers wrap.
absl::StatusOr<Tensor> Add(const Operand& x, const Operand& y, const AlphaAttrs& attrs = {},
                           const CallOptions& options = {});
absl::Status AddInto(const Operand& x, const Operand& y, Tensor* out, const AlphaAttrs& attrs = {},
                     const CallOptions& options = {});
absl::StatusOr<Tensor> Subtract(const Operand& x, const Operand& y, const AlphaAttrs& attrs = {},
                                const CallOptions& options = {});
absl::Status SubtractInto(const Operand& x, const Operand& y, Tensor* out,
                          const AlphaAttrs& attrs = {}, const CallOptions& options = {});

absl::StatusOr<Tensor> Multiply(const Operand& x, const Operand& y,
                                const CallOptions& options = {});
absl::Status MultiplyInto(const Operand& x, const Operand& y, Tensor* out,
                          const CallOptions& options = {});

// True division: integers give float32.
absl::StatusOr<Tensor> Divide(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status DivideInto(const Operand& x, const Operand& y, Tensor* out,
                        const CallOptions& options = {});

// Python's // and %. A zero integer divisor is an error.
absl::StatusOr<Tensor> FloorDivide(const Operand& x, const Operand& y,
                                   const CallOptions& options = {});
absl::Status FloorDivideInto(const Operand& x, const Operand& y, Tensor* out,
                             const CallOptions& options = {});
absl::StatusOr<Tensor> Remainder(const Operand& x, const Operand& y,
                                 const CallOptions& options = {});
absl::Status RemainderInto(const Operand& x, const Operand& y, Tensor* out,
                           const CallOptions& options = {});

// C's / and %: the quotient is rounded towards zero.
absl::StatusOr<Tensor> TruncDivide(const Operand& x, const Operand& y,
                                   const CallOptions& options = {});
absl::Status TruncDivideInto(const Operand& x, const Operand& y, Tensor* out,
                             const CallOptions& options = {});
absl::StatusOr<Tensor> Fmod(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status FmodInto(const Operand& x, const Operand& y, Tensor* out,
                      const CallOptions& options = {});

// On integers it is exact, and a negative exponent gives 0 unless the base is 1 or -1.
absl::StatusOr<Tensor> Pow(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status PowInto(const Operand& x, const Operand& y, Tensor* out,
                     const CallOptions& options = {});

// As in C. Integers give float32.
absl::StatusOr<Tensor> Atan2(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status Atan2Into(const Operand& x, const Operand& y, Tensor* out,
                       const CallOptions& options = {});
absl::StatusOr<Tensor> Hypot(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status HypotInto(const Operand& x, const Operand& y, Tensor* out,
                       const CallOptions& options = {});
absl::StatusOr<Tensor> Copysign(const Operand& x, const Operand& y,
                                const CallOptions& options = {});
absl::Status CopysignInto(const Operand& x, const Operand& y, Tensor* out,
                          const CallOptions& options = {});

// NaN propagates, and -0 is below +0.
absl::StatusOr<Tensor> Maximum(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status MaximumInto(const Operand& x, const Operand& y, Tensor* out,
                         const CallOptions& options = {});
absl::StatusOr<Tensor> Minimum(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status MinimumInto(const Operand& x, const Operand& y, Tensor* out,
                         const CallOptions& options = {});

// The same, but NaN is skipped.
absl::StatusOr<Tensor> Fmax(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status FmaxInto(const Operand& x, const Operand& y, Tensor* out,
                      const CallOptions& options = {});
absl::StatusOr<Tensor> Fmin(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status FminInto(const Operand& x, const Operand& y, Tensor* out,
                      const CallOptions& options = {});

// Comparisons give bool.
absl::StatusOr<Tensor> Equal(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status EqualInto(const Operand& x, const Operand& y, Tensor* out,
                       const CallOptions& options = {});
absl::StatusOr<Tensor> NotEqual(const Operand& x, const Operand& y,
                                const CallOptions& options = {});
absl::Status NotEqualInto(const Operand& x, const Operand& y, Tensor* out,
                          const CallOptions& options = {});
absl::StatusOr<Tensor> Less(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status LessInto(const Operand& x, const Operand& y, Tensor* out,
                      const CallOptions& options = {});
absl::StatusOr<Tensor> LessEqual(const Operand& x, const Operand& y,
                                 const CallOptions& options = {});
absl::Status LessEqualInto(const Operand& x, const Operand& y, Tensor* out,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> Greater(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status GreaterInto(const Operand& x, const Operand& y, Tensor* out,
                         const CallOptions& options = {});
absl::StatusOr<Tensor> GreaterEqual(const Operand& x, const Operand& y,
                                    const CallOptions& options = {});
absl::Status GreaterEqualInto(const Operand& x, const Operand& y, Tensor* out,
                              const CallOptions& options = {});

// Any operand that is not zero is true.
absl::StatusOr<Tensor> LogicalAnd(const Operand& x, const Operand& y,
                                  const CallOptions& options = {});
absl::Status LogicalAndInto(const Operand& x, const Operand& y, Tensor* out,
                            const CallOptions& options = {});
absl::StatusOr<Tensor> LogicalOr(const Operand& x, const Operand& y,
                                 const CallOptions& options = {});
absl::Status LogicalOrInto(const Operand& x, const Operand& y, Tensor* out,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> LogicalXor(const Operand& x, const Operand& y,
                                  const CallOptions& options = {});
absl::Status LogicalXorInto(const Operand& x, const Operand& y, Tensor* out,
                            const CallOptions& options = {});

// On integers and bools.
absl::StatusOr<Tensor> BitwiseAnd(const Operand& x, const Operand& y,
                                  const CallOptions& options = {});
absl::Status BitwiseAndInto(const Operand& x, const Operand& y, Tensor* out,
                            const CallOptions& options = {});
absl::StatusOr<Tensor> BitwiseOr(const Operand& x, const Operand& y,
                                 const CallOptions& options = {});
absl::Status BitwiseOrInto(const Operand& x, const Operand& y, Tensor* out,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> BitwiseXor(const Operand& x, const Operand& y,
                                  const CallOptions& options = {});
absl::Status BitwiseXorInto(const Operand& x, const Operand& y, Tensor* out,
                            const CallOptions& options = {});

// A count out of range gives 0, or -1 for a negative value shifted right.
absl::StatusOr<Tensor> LeftShift(const Operand& x, const Operand& y,
                                 const CallOptions& options = {});
absl::Status LeftShiftInto(const Operand& x, const Operand& y, Tensor* out,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> RightShift(const Operand& x, const Operand& y,
                                  const CallOptions& options = {});
absl::Status RightShiftInto(const Operand& x, const Operand& y, Tensor* out,
                            const CallOptions& options = {});

// Minimum(Maximum(x, min), max). Either bound may be std::nullopt.
absl::StatusOr<Tensor> Clamp(const Operand& x, const Operand& min, const Operand& max,
                             const CallOptions& options = {});
absl::Status ClampInto(const Operand& x, const Operand& min, const Operand& max, Tensor* out,
                       const CallOptions& options = {});

// x where the bool `condition` holds, and y elsewhere.
absl::StatusOr<Tensor> Where(const Operand& condition, const Operand& x, const Operand& y,
                             const CallOptions& options = {});
absl::Status WhereInto(const Operand& condition, const Operand& x, const Operand& y, Tensor* out,
                       const CallOptions& options = {});

}  // namespace tenon
