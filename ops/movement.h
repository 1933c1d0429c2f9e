// Moving values between dtypes, layouts and devices.
#pragma once

#include "tenon/core/tensor.h"

namespace tenon {

// Floats round to nearest and integers wrap. A float becomes an integer by truncating and
// saturating, and NaN gives 0.
absl::StatusOr<Tensor> Cast(const Tensor& x, DType dtype, const CallOptions& options = {});
absl::Status CastInto(const Tensor& x, Tensor* out, DType dtype, const CallOptions& options = {});

// `out` may have any strides, and may be on another device.
absl::StatusOr<Tensor> Copy(const Tensor& x, const CallOptions& options = {});
absl::Status CopyInto(const Tensor& x, Tensor* out, const CallOptions& options = {});

}  // namespace tenon
