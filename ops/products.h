// Matrix products, convolution and attention. Optional inputs are null when absent.
#pragma once

#include <optional>

#include "tenon/core/attribute.h"
#include "tenon/core/tensor.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon {

// Each list has one value, or one for each spatial dim.
struct ConvAttrs {
  IntList stride = 1;
  // May also have two values for each dim: all the beginnings, and then all the ends.
  IntList padding = 0;
  IntList dilation = 1;
  AutoPad auto_pad = AutoPad::kExplicit;
  int64_t groups = 1;
};

struct AttentionAttrs {
  // Query i then sees only the keys up to i.
  bool causal = false;
  // Unset: one over the root of a query's length.
  std::optional<double> scale = std::nullopt;
};

// By NumPy's rules, in the common type.
absl::StatusOr<Tensor> Matmul(const Tensor& x, const Tensor& y, const CallOptions& options = {});
absl::Status MatmulInto(const Tensor& x, const Tensor& y, Tensor* out,
                        const CallOptions& options = {});

// x is (N, C, spatial...) or (C, spatial...), and weight is (out channels, C / groups, kernel...).
#define TENON_INTERNAL_CONV(Function)                                                            \
  absl::StatusOr<Tensor> Function(const Tensor& x, const Tensor& weight, const Tensor* bias,     \
                                  const ConvAttrs& attrs = {}, const CallOptions& options = {}); \
  absl::Status Function##Into(const Tensor& x, const Tensor& weight, const Tensor* bias,         \
                              Tensor* out, const ConvAttrs& attrs = {},                          \
                              const CallOptions& options = {})
TENON_INTERNAL_CONV(Conv1d);
TENON_INTERNAL_CONV(Conv2d);
TENON_INTERNAL_CONV(Conv3d);
#undef TENON_INTERNAL_CONV

// softmax(query @ key.T * scale + mask) @ value. A bool mask is true where a key takes part, and a
// query that sees no key gives zeros.
absl::StatusOr<Tensor> Attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor* mask, const AttentionAttrs& attrs = {},
                                 const CallOptions& options = {});
absl::Status AttentionInto(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor* mask, Tensor* out, const AttentionAttrs& attrs = {},
                           const CallOptions& options = {});

}  // namespace tenon
