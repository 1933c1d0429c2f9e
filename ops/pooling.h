// Pooling over 1, 2 or 3 spatial dims of (N, C, spatial...) or (C, spatial...).
#pragma once

#include "tenon/core/attribute.h"
#include "tenon/core/tensor.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon {

// Each list has one value, or one for each spatial dim.
struct WindowAttrs {
  IntList kernel_size;
  // Empty: the kernel size.
  IntList stride = {};
  // May also have two values for each dim: all the beginnings, and then all the ends.
  IntList padding = 0;
  IntList dilation = 1;
  bool ceil_mode = false;
  AutoPad auto_pad = AutoPad::kExplicit;
};

// WindowAttrs, and what to divide by.
struct AverageAttrs {
  IntList kernel_size;
  IntList stride = {};
  IntList padding = 0;
  IntList dilation = 1;
  bool ceil_mode = false;
  AutoPad auto_pad = AutoPad::kExplicit;
  // Whether the divisor counts padding. It never counts what ceil_mode hangs over.
  bool count_include_pad = true;
  std::optional<int64_t> divisor_override = std::nullopt;
};

struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

// The largest value of each window. NaN wins, and padding never does.
//   MaxPool2d(x, {.kernel_size = 3, .stride = 2, .padding = 1})
absl::StatusOr<Tensor> MaxPool1d(const Tensor& x, const WindowAttrs& window,
                                 const CallOptions& options = {});
absl::Status MaxPool1dInto(const Tensor& x, Tensor* out, const WindowAttrs& window,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> MaxPool2d(const Tensor& x, const WindowAttrs& window,
                                 const CallOptions& options = {});
absl::Status MaxPool2dInto(const Tensor& x, Tensor* out, const WindowAttrs& window,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> MaxPool3d(const Tensor& x, const WindowAttrs& window,
                                 const CallOptions& options = {});
absl::Status MaxPool3dInto(const Tensor& x, Tensor* out, const WindowAttrs& window,
                           const CallOptions& options = {});

// Also where each value came from, as an int64 offset within its channel's plane. Among equals the
// first wins, and among NaNs the last.
absl::StatusOr<ValuesAndIndices> MaxPool1dWithIndices(const Tensor& x, const WindowAttrs& window,
                                                      const CallOptions& options = {});
absl::Status MaxPool1dWithIndicesInto(const Tensor& x, Tensor* values, Tensor* indices,
                                      const WindowAttrs& window, const CallOptions& options = {});
absl::StatusOr<ValuesAndIndices> MaxPool2dWithIndices(const Tensor& x, const WindowAttrs& window,
                                                      const CallOptions& options = {});
absl::Status MaxPool2dWithIndicesInto(const Tensor& x, Tensor* values, Tensor* indices,
                                      const WindowAttrs& window, const CallOptions& options = {});
absl::StatusOr<ValuesAndIndices> MaxPool3dWithIndices(const Tensor& x, const WindowAttrs& window,
                                                      const CallOptions& options = {});
absl::Status MaxPool3dWithIndicesInto(const Tensor& x, Tensor* values, Tensor* indices,
                                      const WindowAttrs& window, const CallOptions& options = {});

// The gradient of x. With null `indices`, they are found again from x.
absl::StatusOr<Tensor> MaxPool1dBackward(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                         const WindowAttrs& window,
                                         const CallOptions& options = {});
absl::Status MaxPool1dBackwardInto(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                   Tensor* out, const WindowAttrs& window,
                                   const CallOptions& options = {});
absl::StatusOr<Tensor> MaxPool2dBackward(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                         const WindowAttrs& window,
                                         const CallOptions& options = {});
absl::Status MaxPool2dBackwardInto(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                   Tensor* out, const WindowAttrs& window,
                                   const CallOptions& options = {});
absl::StatusOr<Tensor> MaxPool3dBackward(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                         const WindowAttrs& window,
                                         const CallOptions& options = {});
absl::Status MaxPool3dBackwardInto(const Tensor& grad, const Tensor& x, const Tensor* indices,
                                   Tensor* out, const WindowAttrs& window,
                                   const CallOptions& options = {});

// The mean of each window, for floating dtypes.
absl::StatusOr<Tensor> AvgPool1d(const Tensor& x, const AverageAttrs& attrs,
                                 const CallOptions& options = {});
absl::Status AvgPool1dInto(const Tensor& x, Tensor* out, const AverageAttrs& attrs,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> AvgPool2d(const Tensor& x, const AverageAttrs& attrs,
                                 const CallOptions& options = {});
absl::Status AvgPool2dInto(const Tensor& x, Tensor* out, const AverageAttrs& attrs,
                           const CallOptions& options = {});
absl::StatusOr<Tensor> AvgPool3d(const Tensor& x, const AverageAttrs& attrs,
                                 const CallOptions& options = {});
absl::Status AvgPool3dInto(const Tensor& x, Tensor* out, const AverageAttrs& attrs,
                           const CallOptions& options = {});

// The gradient of x, whose values are not read.
absl::StatusOr<Tensor> AvgPool1dBackward(const Tensor& grad, const Tensor& x,
                                         const AverageAttrs& attrs,
                                         const CallOptions& options = {});
absl::Status AvgPool1dBackwardInto(const Tensor& grad, const Tensor& x, Tensor* out,
                                   const AverageAttrs& attrs, const CallOptions& options = {});
absl::StatusOr<Tensor> AvgPool2dBackward(const Tensor& grad, const Tensor& x,
                                         const AverageAttrs& attrs,
                                         const CallOptions& options = {});
absl::Status AvgPool2dBackwardInto(const Tensor& grad, const Tensor& x, Tensor* out,
                                   const AverageAttrs& attrs, const CallOptions& options = {});
absl::StatusOr<Tensor> AvgPool3dBackward(const Tensor& grad, const Tensor& x,
                                         const AverageAttrs& attrs,
                                         const CallOptions& options = {});
absl::Status AvgPool3dBackwardInto(const Tensor& grad, const Tensor& x, Tensor* out,
                                   const AverageAttrs& attrs, const CallOptions& options = {});

}  // namespace tenon
