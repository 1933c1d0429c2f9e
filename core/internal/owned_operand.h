#pragma once

#include "tenon/core/operand.h"

namespace tenon::internal {

// An Operand that keeps its tensor alive.
class OwnedOperand {
 public:
  OwnedOperand() = default;
  OwnedOperand(Tensor tensor) : tensor_(std::move(tensor)) {}
  OwnedOperand(const Operand& operand) {
    if (operand.tensor() != nullptr) {
      tensor_ = *operand.tensor();
    } else {
      scalar_or_absent_ = operand;
    }
  }

  operator Operand() const { return tensor_.defined() ? Operand(tensor_) : scalar_or_absent_; }

  // Undefined for a scalar, or for an absent input.
  const Tensor& tensor() const { return tensor_; }
  Tensor& tensor() { return tensor_; }
  const Scalar& scalar() const { return scalar_or_absent_.scalar(); }

 private:
  Tensor tensor_;
  Operand scalar_or_absent_;
};

}  // namespace tenon::internal
