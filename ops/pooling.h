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

}  // namespace tenon
