// Softmax and the norms, for floating dtypes. Optional inputs are null when absent, and may have
// any floating dtype.
#pragma once

#include "tenon/core/tensor.h"

namespace tenon {

struct SoftmaxAttrs {
  int64_t axis = -1;
};

struct NormAttrs {
  int64_t axis = -1;  // The first of the dims that are normalised together.
  double epsilon = 1e-5;
};

struct BatchNormAttrs {
  double epsilon = 1e-5;
};

absl::StatusOr<Tensor> Softmax(const Tensor& x, const SoftmaxAttrs& attrs = {},
                               const CallOptions& options = {});
absl::Status SoftmaxInto(const Tensor& x, Tensor* out, const SoftmaxAttrs& attrs = {},
                         const CallOptions& options = {});

absl::StatusOr<Tensor> LogSoftmax(const Tensor& x, const SoftmaxAttrs& attrs = {},
                                  const CallOptions& options = {});
absl::Status LogSoftmaxInto(const Tensor& x, Tensor* out, const SoftmaxAttrs& attrs = {},
                            const CallOptions& options = {});

// (x - mean) / sqrt(variance + epsilon) * weight + bias, over the dims from `axis` on.
absl::StatusOr<Tensor> LayerNorm(const Tensor& x, const Tensor* weight, const Tensor* bias,
                                 const NormAttrs& attrs = {}, const CallOptions& options = {});
absl::Status LayerNormInto(const Tensor& x, const Tensor* weight, const Tensor* bias, Tensor* out,
                           const NormAttrs& attrs = {}, const CallOptions& options = {});

// x / sqrt(mean(x * x) + epsilon) * weight, over the same dims.
absl::StatusOr<Tensor> RmsNorm(const Tensor& x, const Tensor* weight, const NormAttrs& attrs = {},
                               const CallOptions& options = {});
absl::Status RmsNormInto(const Tensor& x, const Tensor* weight, Tensor* out,
                         const NormAttrs& attrs = {}, const CallOptions& options = {});

// For inference: x is (N, C, ...), and each other input has a value for each channel.
absl::StatusOr<Tensor> BatchNorm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                                 const Tensor* weight, const Tensor* bias,
                                 const BatchNormAttrs& attrs = {}, const CallOptions& options = {});
absl::Status BatchNormInto(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const Tensor* weight, const Tensor* bias, Tensor* out,
                           const BatchNormAttrs& attrs = {}, const CallOptions& options = {});

}  // namespace tenon
