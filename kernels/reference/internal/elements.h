// Single elements of any tensor, by their place in row-major order.
#pragma once

#include "tenon/core/operand.h"

namespace tenon::internal::reference {

// Where the `index`th element is, once `tensor` is broadcast to `shape`.
inline int64_t OffsetOf(const Tensor& tensor, IntSpan shape, int64_t index) {
  int64_t offset = 0;
  for (int dim = tensor.rank() - 1; dim >= 0; --dim) {
    const int64_t size = shape[dim + shape.size() - tensor.rank()];
    if (tensor.shape()[dim] != 1) offset += index % size * tensor.strides()[dim];
    index /= size;
  }
  return offset;
}

template <typename C>
[[gnu::noinline]] C ReadAt(const Tensor& tensor, int64_t offset) {
  return VisitDType(tensor.dtype(), [&]<typename T>() {
    // Other libraries' bools may hold any byte.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    return Convert<C>(Convert<T>(static_cast<const Stored*>(tensor.data())[offset]));
  });
}

template <typename C>
[[gnu::noinline]] C Read(const Operand& operand, IntSpan shape, int64_t index) {
  if (operand.is_scalar()) return operand.scalar().To<C>();
  return ReadAt<C>(*operand.tensor(), OffsetOf(*operand.tensor(), shape, index));
}

template <typename C>
C Read(const Tensor& tensor, int64_t index) {
  return Read<C>(tensor, tensor.shape(), index);
}

template <typename C>
[[gnu::noinline]] void WriteAt(Tensor* tensor, int64_t offset, C value) {
  VisitDType(tensor->dtype(),
             [&]<typename T>() { tensor->mutable_data<T>()[offset] = Convert<T>(value); });
}

template <typename C>
[[gnu::noinline]] void Write(Tensor* tensor, int64_t index, C value) {
  WriteAt(tensor, OffsetOf(*tensor, tensor->shape(), index), value);
}

}  // namespace tenon::internal::reference
