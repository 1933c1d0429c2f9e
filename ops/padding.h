// Borders and triangles.
#pragma once

#include <string>

#include "tenon/core/attribute.h"
#include "tenon/core/tensor.h"

namespace tenon {

struct PadAttrs {
  // For x's last dims: all the beginnings, and then all the ends. A negative one cuts.
  IntList padding;
  std::string mode = "constant";  // Or "reflect", "edge" or "wrap".
  Scalar value = 0;
};

struct TriangleAttrs {
  int64_t diagonal = 0;  // Above the main one if positive.
};

absl::StatusOr<Tensor> Pad(const Tensor& x, const PadAttrs& attrs, const CallOptions& options = {});
absl::Status PadInto(const Tensor& x, Tensor* out, const PadAttrs& attrs,
                     const CallOptions& options = {});

// x with zeros above the diagonal of its last two dims.
absl::StatusOr<Tensor> Tril(const Tensor& x, const TriangleAttrs& attrs = {},
                            const CallOptions& options = {});
absl::Status TrilInto(const Tensor& x, Tensor* out, const TriangleAttrs& attrs = {},
                      const CallOptions& options = {});

// The same, with zeros below it.
absl::StatusOr<Tensor> Triu(const Tensor& x, const TriangleAttrs& attrs = {},
                            const CallOptions& options = {});
absl::Status TriuInto(const Tensor& x, Tensor* out, const TriangleAttrs& attrs = {},
                      const CallOptions& options = {});

}  // namespace tenon
