// Tensors from numbers. The result is on the device of `out`, or else of the options' queue, or
// else on the host.
#pragma once

#include <optional>

#include "tenon/core/attribute.h"
#include "tenon/core/tensor.h"

namespace tenon {

// Without a dtype, integers give int64, other numbers float32, and a bool bool.
struct FullAttrs {
  IntList shape;
  Scalar value;
  std::optional<DType> dtype = std::nullopt;
};

struct ArangeAttrs {
  Scalar start = 0;
  Scalar stop;
  Scalar step = 1;
  std::optional<DType> dtype = std::nullopt;
};

absl::StatusOr<Tensor> Full(const FullAttrs& attrs, const CallOptions& options = {});
absl::Status FullInto(Tensor* out, const FullAttrs& attrs, const CallOptions& options = {});

// start + i * step, for as long as that comes before `stop`.
absl::StatusOr<Tensor> Arange(const ArangeAttrs& attrs, const CallOptions& options = {});
absl::Status ArangeInto(Tensor* out, const ArangeAttrs& attrs, const CallOptions& options = {});

}  // namespace tenon
