// ONNX's pooling ops, of every opset.
#include <algorithm>

#include "absl/numeric/int128.h"
#include "tenon/ops/dialects/onnx/attributes.h"

namespace tenon::internal {
namespace {

constexpr int kMaxSpatialRank = 3;

absl::StatusOr<int> SpatialRank(const Tensor& x, int most) {
  if (x.rank() > 2 && x.rank() - 2 <= most) return x.rank() - 2;
  return InvalidArgument("X has shape ", ToString(x.shape()), ", but must have N, C and 1 to ",
                         most, " spatial dims");
}

int64_t PlaneSize(const Tensor& x) {
  int64_t size = 1;
  for (const int64_t dim : x.shape().subspan(2)) size *= dim;
  return size;
}

// ONNX counts windows by a division that truncates, so one that passes the padded input's end by
// less than a stride still counts. Without the taps that hang over, tenon has that window too.
int64_t TapsThatFit(absl::int128 padded, int64_t kernel, int64_t stride, int64_t dilation) {
  if (padded < 1 || kernel < 1 || dilation < 1) return kernel;
  const absl::int128 overhang = absl::int128(kernel - 1) * dilation + 1 - padded;
  return overhang > 0 && overhang < stride ? static_cast<int64_t>((padded - 1) / dilation + 1)
                                           : kernel;
}

absl::StatusOr<std::vector<NamedAttribute>> WindowOf(const HostCall& call, size_t rank) {
  TENON_RETURN_IF_ERROR(CheckLength(call, "kernel_shape", rank, rank));
  TENON_ASSIGN_OR_RETURN(Dims kernel, ListOr(call, "kernel_shape", rank, 1));
  TENON_ASSIGN_OR_RETURN(Dims strides, ListOr(call, "strides", rank, 1));
  TENON_ASSIGN_OR_RETURN(const Dims dilations, ListOr(call, "dilations", rank, 1));
  TENON_ASSIGN_OR_RETURN(Dims pads, ListOr(call, "pads", 2 * rank, 0));
  TENON_ASSIGN_OR_RETURN(AutoPad auto_pad, AutoPadOf(call));
  // As in ONNX Runtime, auto_pad overrides pads, and ceil_mode applies beside VALID.
  if (auto_pad != AutoPad::kExplicit) std::ranges::fill(pads, 0);
  if (auto_pad == AutoPad::kValid) auto_pad = AutoPad::kExplicit;
  for (size_t i = 0; i < rank && auto_pad == AutoPad::kExplicit; ++i) {
    const absl::int128 padded =
        absl::int128(call.tensor(0).shape()[2 + i]) + pads[i] + pads[rank + i];
    const int64_t taps = TapsThatFit(padded, kernel[i], strides[i], dilations[i]);
    // The shorter window must not find room for a second.
    if (std::exchange(kernel[i], taps) != taps) strides[i] = INT64_MAX;
  }
  return std::vector<NamedAttribute>{{"kernel_size", IntList(kernel)},
                                     {"stride", IntList(strides)},
                                     {"padding", IntList(pads)},
                                     {"dilation", IntList(dilations)},
                                     {"ceil_mode", call.Attr<bool>("ceil_mode")},
                                     {"auto_pad", kAutoPadNames[static_cast<size_t>(auto_pad)]}};
}

// Takes the coordinates off each row-major offset, last first, and puts them together again.
absl::StatusOr<Tensor> ColumnMajor(const HostCall& call, const Tensor& offsets, IntSpan plane) {
  Tensor leading = offsets;
  TENON_ASSIGN_OR_RETURN(Tensor result, Run(call, "remainder", {leading, plane.back()}));
  for (size_t axis = plane.size() - 1; axis > 0; --axis) {
    const int64_t size = plane[axis - 1];
    TENON_ASSIGN_OR_RETURN(leading, Run(call, "floor_divide", {leading, plane[axis]}));
    TENON_ASSIGN_OR_RETURN(const Tensor coordinate, Run(call, "remainder", {leading, size}));
    TENON_ASSIGN_OR_RETURN(result, Run(call, "add", {coordinate, result}, {{"alpha", size}}));
  }
  return result;
}

// ONNX counts from the start of X, where tenon counts from the start of each plane.
absl::Status Flatten(const HostCall& call, const Tensor& x, Tensor* indices) {
  if (call.Attr<bool>("storage_order") && x.rank() > 3) {
    TENON_ASSIGN_OR_RETURN(*indices, ColumnMajor(call, *indices, x.shape().subspan(2)));
  }
  TensorMeta meta{{x.shape()[0], x.shape()[1]}, DType::kInt64, kContiguous, x.device()};
  meta.shape.resize(x.rank(), 1);
  const int64_t plane = PlaneSize(x);
  TENON_ASSIGN_OR_RETURN(const Tensor starts,
                         Tabulate(call, meta, [&](int64_t i) -> Scalar { return i * plane; }));
  return CallInto("add", {*indices, starts}, {indices}, {}, call.options());
}

Outputs MaxPool(const HostCall& call) {
  const Tensor& x = call.tensor(0);
  TENON_ASSIGN_OR_RETURN(const int rank, SpatialRank(x, kMaxSpatialRank));
  TENON_ASSIGN_OR_RETURN(const std::vector<NamedAttribute> window, WindowOf(call, rank));
  const bool with_indices = call.num_outputs() == 2;
  Outputs outputs = Call(PoolOp("max_pool", rank, with_indices ? "_with_indices" : ""), {x}, window,
                         call.options());
  if (outputs.ok() && with_indices) TENON_RETURN_IF_ERROR(Flatten(call, x, &outputs->back()));
  return outputs;
}

absl::StatusOr<Tensor> AveragePool(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const int rank, SpatialRank(call.tensor(0), kMaxSpatialRank));
  TENON_ASSIGN_OR_RETURN(std::vector<NamedAttribute> window, WindowOf(call, rank));
  window.push_back({"count_include_pad", call.Attr<bool>("count_include_pad")});
  return Run(call, PoolOp("avg_pool", rank), call.inputs(), window);
}

absl::StatusOr<Tensor> GlobalPool(const HostCall& call, std::string_view family) {
  Tensor x = call.tensor(0);
  TENON_ASSIGN_OR_RETURN(const int rank, SpatialRank(x, kMaxRank - 2));
  const int pooled_rank = rank <= kMaxSpatialRank ? rank : 1;
  if (pooled_rank != rank) {  // The whole plane is one window, so it may as well be one row.
    if (x.layout() == Layout::kStrided) {
      TENON_ASSIGN_OR_RETURN(x, x.Clone(kContiguous, call.options()));
    }
    const Dims rows{x.shape()[0], x.shape()[1], PlaneSize(x)};
    TENON_ASSIGN_OR_RETURN(x, x.View(rows, DenseStrides(rows, x.layout())));
  }
  TENON_ASSIGN_OR_RETURN(const Tensor pooled,
                         Run(call, PoolOp(family, pooled_rank), {x}, {{"output_size", 1}}));
  return WithTrailingDims(pooled, rank - pooled_rank);
}

void Pool(MappingDeclaration& op) { op.Input("X").Becomes("x").Output("Y"); }

void Windowed(MappingDeclaration& op) {
  op.With(Pool).Attr<IntList>("kernel_shape").Becomes("kernel_size");
  op.OptionalAttr<IntList>("strides").Becomes("stride");
  op.OptionalAttr<IntList>("pads").Becomes("padding");
  op.OptionalAttr<IntList>("dilations").Becomes("dilation");
  op.Attr<bool>("ceil_mode", false).Attr<std::string>("auto_pad", "NOTSET");
}

void Global(MappingDeclaration& op, std::string_view family) {
  op.With(Pool).Map([family](const HostCall& call) { return GlobalPool(call, family); });
}

TENON_REGISTER_MAPPING("onnx", "MaxPool")
    .With(Windowed)
    .Attr<bool>("storage_order", false)
    .OptionalOutput("Indices")
    .Map(MaxPool);
TENON_REGISTER_MAPPING("onnx", "AveragePool")
    .With(Windowed)
    .Attr<bool>("count_include_pad", false)
    .Map(AveragePool);
TENON_REGISTER_MAPPING("onnx", "GlobalMaxPool").With(Global, "adaptive_max_pool");
TENON_REGISTER_MAPPING("onnx", "GlobalAveragePool").With(Global, "adaptive_avg_pool");

}  // namespace
}  // namespace tenon::internal
