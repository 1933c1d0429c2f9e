// Linear quantisation, by ONNX's rules. A scale or a zero point is one value, a list along `axis`,
// or a tensor of x's rank that broadcasts to it. An absent zero point, {}, is 0.
#pragma once

#include <optional>

#include "tenon/core/operand.h"

namespace tenon {

struct QuantizeAttrs {
  // The result's. Unset: the zero point's or uint8 to quantise, and the scale's to dequantise.
  std::optional<DType> dtype = std::nullopt;
  int64_t axis = 1;
};

// round(x / scale) + zero_point, with halves going to the even number, saturated.
absl::StatusOr<Tensor> Quantize(const Tensor& x, const Operand& scale, const Operand& zero_point,
                                const QuantizeAttrs& attrs = {}, const CallOptions& options = {});
absl::Status QuantizeInto(const Tensor& x, const Operand& scale, const Operand& zero_point,
                          Tensor* out, const QuantizeAttrs& attrs = {},
                          const CallOptions& options = {});

// (x - zero_point) * scale.
absl::StatusOr<Tensor> Dequantize(const Tensor& x, const Operand& scale, const Operand& zero_point,
                                  const QuantizeAttrs& attrs = {}, const CallOptions& options = {});
absl::Status DequantizeInto(const Tensor& x, const Operand& scale, const Operand& zero_point,
                            Tensor* out, const QuantizeAttrs& attrs = {},
                            const CallOptions& options = {});

}  // namespace tenon
