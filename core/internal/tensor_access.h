// What dispatch may do with a Tensor and users may not.
#pragma once

#include "tenon/core/tensor.h"

namespace tenon::internal {

struct TensorAccess {
  // Makes `tensor` dense on `buffer`, with no checks. `meta` must be valid and fully known.
  static void InitDense(const TensorMeta& meta, Buffer buffer, Tensor* tensor);

  // Tensor::Empty, in place.
  static absl::Status Allocate(const TensorMeta& meta, Allocator& allocator, const Queue& queue,
                               Tensor* tensor);

  // The same for an undefined `tensor` on the host, shaped as the contiguous `like` is.
  static absl::Status AllocateLike(const Tensor& like, DType dtype, Allocator& allocator,
                                   Tensor* tensor);

  // The same view of other memory, which it does not keep alive.
  static void Rebind(Device device, Buffer buffer, Tensor* tensor) {
    tensor->meta_.device = device;
    tensor->buffer_ = buffer;
    tensor->owner_ = nullptr;
  }

  static const std::shared_ptr<const void>& Owner(const Tensor& tensor) { return tensor.owner_; }
  static int64_t SpanBegin(const Tensor& tensor) { return tensor.span_begin_; }
  static int64_t SpanEnd(const Tensor& tensor) { return tensor.span_end_; }
};

}  // namespace tenon::internal
