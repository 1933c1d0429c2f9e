// Elementwise ops, with NumPy's broadcasting. Either operand may be a scalar, and `out` may be an
// operand itself. docs/ops.md gives the promotion rules.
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

// NaN propagates, and -0 is below +0.
absl::StatusOr<Tensor> Maximum(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status MaximumInto(const Operand& x, const Operand& y, Tensor* out,
                         const CallOptions& options = {});
absl::StatusOr<Tensor> Minimum(const Operand& x, const Operand& y, const CallOptions& options = {});
absl::Status MinimumInto(const Operand& x, const Operand& y, Tensor* out,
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

}  // namespace tenon
