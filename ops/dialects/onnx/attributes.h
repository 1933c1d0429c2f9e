// What the ONNX mappings read alike.
#pragma once

#include "tenon/infermeta/internal/window_axes.h"
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {

// An attribute that holds a TensorProto.DataType.
inline absl::StatusOr<DType> OnnxDType(const HostCall& call, std::string_view attribute) {
  // In DType's order.
  constexpr std::array<int64_t, kAllDTypes.size()> kNumbers{9,  3,  5,  6,  7, 2, 4,
                                                            12, 13, 10, 16, 1, 11};
  const auto* found = std::ranges::find(kNumbers, call.Attr<int64_t>(attribute));
  if (found != kNumbers.end()) return kAllDTypes[found - kNumbers.begin()];
  return InvalidArgument(attribute, " is ", call.Attr<int64_t>(attribute),
                         ", which is no dtype that tenon has");
}

// ONNX Runtime reads an empty list as an absent one.
inline absl::StatusOr<Dims> ListOr(const HostCall& call, std::string_view name, size_t length,
                                   int64_t otherwise) {
  const auto values = call.Attr<IntSpan>(name);
  if (values.empty()) return Dims(length, otherwise);
  TENON_RETURN_IF_ERROR(CheckLength(call, name, length, length));
  return Dims(values.begin(), values.end());
}

// ONNX Runtime reads an empty string as NOTSET.
inline absl::StatusOr<AutoPad> AutoPadOf(const HostCall& call) {
  if (call.Attr<std::string_view>("auto_pad").empty()) return AutoPad::kExplicit;
  // In AutoPad's order.
  TENON_ASSIGN_OR_RETURN(const size_t choice,
                         Choice(call, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  return static_cast<AutoPad>(choice);
}

}  // namespace tenon::internal
