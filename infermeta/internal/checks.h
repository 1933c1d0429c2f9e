// Argument checks that several ops share.
#pragma once

#include "tenon/core/tensor_meta.h"

namespace tenon::internal {

inline absl::Status CheckNumeric(std::string_view name, const TensorMeta& tensor) {
  if (tensor.dtype != DType::kBool) return absl::OkStatus();
  return InvalidArgument(name, " is bool, but must have an integer or floating dtype");
}

}  // namespace tenon::internal
