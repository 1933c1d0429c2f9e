// Argument checks that several ops share.
#pragma once

#include "tenon/core/internal/shapes.h"

namespace tenon::internal {

inline absl::Status CheckNumeric(std::string_view name, const TensorMeta& tensor) {
  if (tensor.dtype != DType::kBool) return absl::OkStatus();
  return InvalidArgument(name, " is bool, but must have an integer or floating dtype");
}

inline absl::Status CheckFloating(std::string_view name, const TensorMeta& tensor) {
  if (IsFloating(tensor.dtype)) return absl::OkStatus();
  return InvalidArgument(name, " is ", tensor.dtype, ", but must have a floating dtype");
}

inline absl::Status CheckSpatialRank(std::string_view name, const TensorMeta& tensor,
                                     int spatial_rank) {
  const int leading = tensor.rank() - spatial_rank;
  if (leading == 1 || leading == 2) return absl::OkStatus();
  const std::string_view spatial = std::array{"L", "H, W", "D, H, W"}[spatial_rank - 1];
  return InvalidArgument(name, " has shape ", ToString(tensor.shape), ", but must be (N, C, ",
                         spatial, ") or (C, ", spatial, ")");
}

// Broadcasts `size` with `other`, if they can be. An unknown size must turn out to be 1 or the
// other size, so a known size above 1 decides.
inline bool BroadcastSize(int64_t other, int64_t& size) {
  if (size == 1 || (size == kUnknownDim && other != 1)) size = other;
  return other == size || other == 1 || other == kUnknownDim;
}

// Broadcasts `shape` with `other`, if they can be.
inline bool BroadcastShape(IntSpan other, Dims& shape) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  const size_t lead = shape.size() - other.size();
  for (size_t i = 0; i < other.size(); ++i) {
    if (!BroadcastSize(other[i], shape[lead + i])) return false;
  }
  return true;
}

inline absl::Status CheckSameDType(std::string_view name, const TensorMeta& tensor,
                                   std::string_view model_name, const TensorMeta& model) {
  if (tensor.dtype == model.dtype) return absl::OkStatus();
  return InvalidArgument(name, " is ", tensor.dtype, ", but must be ", model.dtype, ", as ",
                         model_name, " is");
}

// Names the inputs that have no common type.
inline absl::StatusOr<DType> About(std::string_view inputs, const absl::StatusOr<DType>& common) {
  return common.ok() ? common : InvalidArgument(inputs, ": ", common.status().message());
}

}  // namespace tenon::internal
