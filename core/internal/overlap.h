// Whether tensors share memory.
#pragma once

#include "tenon/core/internal/tensor_access.h"
#include "tenon/core/op.h"

namespace tenon::internal {

// The first element's address, where handles are addresses.
inline int64_t StartOf(const Tensor& tensor) {
  const Buffer buffer = tensor.buffer();
  return buffer.byte_offset + reinterpret_cast<intptr_t>(buffer.handle);
}

// Whether the byte ranges that two tensors on one device span meet. Interleaved views count. So may
// two opaque handles whose values lie close, which costs a copy but never a wrong result.
inline bool MayOverlap(const Tensor& a, const Tensor& b) {
  const int64_t distance = StartOf(b) - StartOf(a);
  return distance + TensorAccess::SpanBegin(b) < TensorAccess::SpanEnd(a) &&
         TensorAccess::SpanBegin(a) < distance + TensorAccess::SpanEnd(b) && a.numel() != 0 &&
         b.numel() != 0;
}

// Whether each element of `a` is in the very bytes of the same element of `b`.
inline bool SameElements(const Tensor& a, const Tensor& b) {
  const bool comparable = a.device().is_host() || a.buffer().handle == b.buffer().handle;
  return comparable && StartOf(a) == StartOf(b) && SizeOf(a.dtype()) == SizeOf(b.dtype()) &&
         a.shape() == b.shape() && a.strides() == b.strides();
}

// Whether writing `op`'s result into `out` might change `input` before it is read.
inline bool WouldSpoil(const Op& op, const Tensor& input, const Tensor& out) {
  return MayOverlap(input, out) && !(op.is_elementwise() && SameElements(input, out));
}

// Whether two of the tensor's indices name one element. Exact, except that strides too tangled to
// settle in a few milliseconds count as overlapping.
bool OverlapsItself(const Tensor& tensor);

}  // namespace tenon::internal
