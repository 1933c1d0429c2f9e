#pragma once

#include <optional>

#include "tenon/core/scalar.h"
#include "tenon/core/tensor.h"

namespace tenon {

// One input of a call: a tensor, a scalar, or nothing for an optional input. Where no data is
// touched (Infer, Explain, PreparedCall::Create) a TensorMeta may stand for the tensor. Like a
// string_view, it refers to its tensor and does not keep it alive.
class Operand {
 public:
  Operand() = default;
  Operand(std::nullopt_t /*absent*/) {}
  Operand(const Tensor& tensor) : meta_(&tensor.meta()), tensor_(&tensor) {}
  Operand(const TensorMeta& meta) : meta_(&meta) {}
  template <typename T>
    requires std::is_constructible_v<Scalar, T>
  Operand(T value) : scalar_(value), is_scalar_(true) {}

  bool is_absent() const { return meta_ == nullptr && !is_scalar_; }
  bool is_scalar() const { return is_scalar_; }

  // Null unless this is a tensor, or stands for one.
  const TensorMeta* meta() const { return meta_; }
  const Tensor* tensor() const { return tensor_; }

  // 0 unless is_scalar().
  const Scalar& scalar() const { return scalar_; }

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Operand& operand) {
    if (operand.meta_ != nullptr) return sink.Append(operand.meta_->ToString());
    sink.Append(operand.is_scalar_ ? operand.scalar_.ToString() : "none");
  }

 private:
  const TensorMeta* meta_ = nullptr;
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
  bool is_scalar_ = false;
};

}  // namespace tenon
