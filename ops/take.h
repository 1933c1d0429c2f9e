#pragma once

#include "tenon/core/tensor.h"

namespace tenon {

struct TakeAttrs {
  int64_t axis = 0;
};

// The slices of x along the axis that `indices` name, where a negative index counts from the end.
// The dims of `indices` take that axis's place.
absl::StatusOr<Tensor> Take(const Tensor& x, const Tensor& indices, const TakeAttrs& attrs = {},
                            const CallOptions& options = {});
absl::Status TakeInto(const Tensor& x, const Tensor& indices, Tensor* out,
                      const TakeAttrs& attrs = {}, const CallOptions& options = {});

// The elements of x that `indices` name along the axis, where a negative index counts from the end.
// The two have one rank, and broadcast along every other axis.
absl::StatusOr<Tensor> TakeAlongAxis(const Tensor& x, const Tensor& indices,
                                     const TakeAttrs& attrs = {}, const CallOptions& options = {});
absl::Status TakeAlongAxisInto(const Tensor& x, const Tensor& indices, Tensor* out,
                               const TakeAttrs& attrs = {}, const CallOptions& options = {});

}  // namespace tenon
