#include "tenon/ops/pooling.h"

#include "tenon/core/internal/typed_call.h"
#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/pooling.h"

namespace tenon {
namespace {

std::string_view Name(AutoPad mode) {
  const auto index = static_cast<size_t>(mode);
  return index < internal::kAutoPadNames.size() ? internal::kAutoPadNames[index] : "unknown";
}

template <int kSpatialRank>
void MaxPool(OpDeclaration& op) {
  const WindowAttrs defaults{};
  op.Doc("The largest value of each window. NaN wins, and padding never does.")
      .Input("x")
      .Attr<IntList>("kernel_size")
      .Attr<IntList>("stride", defaults.stride)
      .Attr<IntList>("padding", defaults.padding)
      .Attr<IntList>("dilation", defaults.dilation)
      .Attr<bool>("ceil_mode", defaults.ceil_mode)
      .Attr<std::string>("auto_pad", std::string(Name(defaults.auto_pad)))
      .Output("values")
      .Infer(InferMaxPool<kSpatialRank>);
}

absl::Status CallPooling(const internal::OpHandle& op, const Tensor& x, Tensor* out,
                         const WindowAttrs& window, const CallOptions& options) {
  return op.Call({x},
                 {window.kernel_size, window.stride, window.padding, window.dilation,
                  window.ceil_mode, Name(window.auto_pad)},
                 {out}, options);
}

}  // namespace

// Declares the op and defines its two typed functions.
#define TENON_MAX_POOL(name, Function, rank)                                           \
  TENON_DECLARE_OP(name).With(MaxPool<rank>);                                          \
  absl::Status Function##Into(const Tensor& x, Tensor* out, const WindowAttrs& window, \
                              const CallOptions& options) {                            \
    static const internal::OpHandle op(#name);                                         \
    return CallPooling(op, x, out, window, options);                                   \
  }                                                                                    \
  absl::StatusOr<Tensor> Function(const Tensor& x, const WindowAttrs& window,          \
                                  const CallOptions& options) {                        \
    return internal::Allocating(                                                       \
        [&](Tensor* out) { return Function##Into(x, out, window, options); });         \
  }

TENON_MAX_POOL(max_pool1d, MaxPool1d, 1)
TENON_MAX_POOL(max_pool2d, MaxPool2d, 2)
TENON_MAX_POOL(max_pool3d, MaxPool3d, 3)

}  // namespace tenon
