#pragma once

#include <string>

#include "tenon/core/device.h"
#include "tenon/core/dims.h"
#include "tenon/core/dtype.h"
#include "tenon/core/layout.h"

namespace tenon {

// All that shape inference knows of a tensor. Sizes may be kUnknownDim.
//
//   TensorMeta images{{kUnknownDim, 3, 224, 224}, DType::kFloat32, kChannelsLast};
struct TensorMeta {
  Dims shape;
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kContiguous;
  Device device = {};

  int rank() const { return static_cast<int>(shape.size()); }
  bool has_unknown_dims() const;

  // Whether the elements lie as `wanted` would put them.
  bool IsLaidOut(Layout wanted) const {
    if (layout == wanted || wanted == Layout::kAny || wanted == Layout::kStrided) return true;
    return layout != Layout::kStrided && DenseLayoutsCoincide(shape);
  }

  // Refuses a rank above kMaxRank, a size below kUnknownDim, or more than 2^63 bytes.
  absl::Status Validate() const;

  // The bytes that a dense tensor of this shape takes. Every size must be known.
  absl::StatusOr<int64_t> ByteSize() const;

  // "float32[2, 3]", then any layout but contiguous and any device but the host.
  std::string ToString() const;

  friend bool operator==(const TensorMeta&, const TensorMeta&) = default;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const TensorMeta& meta) {
    sink.Append(meta.ToString());
  }
};

}  // namespace tenon
