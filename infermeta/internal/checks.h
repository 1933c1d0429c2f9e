// Argument checks that several ops share.
#pragma once

#include <algorithm>

#include "tenon/core/tensor_meta.h"

namespace tenon::internal {

inline absl::Status CheckNumeric(std::string_view name, const TensorMeta& tensor) {
  if (tensor.dtype != DType::kBool) return absl::OkStatus();
  return InvalidArgument(name, " is bool, but must have an integer or floating dtype");
}

inline absl::Status CheckFloating(std::string_view name, const TensorMeta& tensor) {
  if (IsFloating(tensor.dtype)) return absl::OkStatus();
  return InvalidArgument(name, " is ", tensor.dtype, ", but must have a floating dtype");
}

// Whether two shapes are equal wherever both are known.
inline bool MayMatch(IntSpan a, IntSpan b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return x == y || x < 0 || y < 0; });
}

// Names the inputs that have no common type.
inline absl::StatusOr<DType> About(std::string_view inputs, const absl::StatusOr<DType>& common) {
  return common.ok() ? common : InvalidArgument(inputs, ": ", common.status().message());
}

}  // namespace tenon::internal
