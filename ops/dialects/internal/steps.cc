#include "tenon/ops/dialects/internal/steps.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace tenon::internal {

absl::StatusOr<Tensor> Run(const HostCall& call, std::string_view op,
                           absl::Span<const Operand> inputs,
                           absl::Span<const NamedAttribute> attributes) {
  Tensor out;
  TENON_RETURN_IF_ERROR(CallInto(op, inputs, {&out}, attributes, call.options()));
  return out;
}

std::string PoolOp(std::string_view family, int spatial_rank, std::string_view suffix) {
  return absl::StrCat(family, spatial_rank, "d", suffix);
}

absl::StatusOr<Tensor> CastTo(const HostCall& call, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  return Run(call, "cast", {tensor}, {{"dtype", dtype}});
}

Scalar StoredAs(const Scalar& number, DType dtype) {
  return VisitDType(
      dtype, [&]<typename T>() -> Scalar { return static_cast<ComputeType<T>>(number.To<T>()); });
}

absl::StatusOr<OwnedOperand> ConvertTo(const HostCall& call, const Operand& operand, DType dtype) {
  if (operand.is_absent()) return OwnedOperand();
  if (operand.is_scalar()) return OwnedOperand(Operand(StoredAs(operand.scalar(), dtype)));
  TENON_ASSIGN_OR_RETURN(Tensor converted, CastTo(call, *operand.tensor(), dtype));
  return OwnedOperand(std::move(converted));
}

absl::StatusOr<Tensor> Tabulate(const HostCall& call, const TensorMeta& meta,
                                absl::FunctionRef<Scalar(int64_t)> element) {
  // The options of a call on a device name that device's allocator and queue.
  const CallOptions on_host = meta.device.is_host() ? call.options() : CallOptions{};
  TENON_ASSIGN_OR_RETURN(Tensor table, Tensor::Empty({meta.shape, meta.dtype}, on_host));
  VisitDType(meta.dtype, [&]<typename T>() {
    T* values = table.mutable_data<T>();
    for (int64_t i = 0; i < table.numel(); ++i) values[i] = element(i).To<T>();
  });
  return table.To(meta.device, call.options());
}

absl::StatusOr<Tensor> Filled(const HostCall& call, const TensorMeta& meta, const Scalar& value) {
  TENON_ASSIGN_OR_RETURN(
      const Tensor one,
      Tabulate(call, {{}, meta.dtype, kContiguous, meta.device}, [&](int64_t) { return value; }));
  TENON_ASSIGN_OR_RETURN(const Tensor repeated, one.View(meta.shape, Dims(meta.rank(), 0)));
  return repeated.Clone(meta.layout, call.options());
}

absl::StatusOr<std::vector<Scalar>> NumbersIn(const Tensor& tensor, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(Tensor dense, tensor.To(Device(), options));
  if (dense.layout() != kContiguous) {
    TENON_ASSIGN_OR_RETURN(dense, dense.Clone());
  }
  return VisitDType(dense.dtype(), [&]<typename T>() {
    std::vector<Scalar> numbers(dense.numel());
    std::transform(dense.data<T>(), dense.data<T>() + dense.numel(), numbers.begin(),
                   [](T value) { return Scalar(static_cast<ComputeType<T>>(value)); });
    return numbers;
  });
}

absl::StatusOr<Tensor> MoveDim(const Tensor& tensor, int from, int to) {
  const auto moved = [&](IntSpan values) {
    Dims dims(values.begin(), values.end());
    dims.erase(dims.begin() + from);
    dims.insert(dims.begin() + to, values[from]);
    return dims;
  };
  return tensor.View(moved(tensor.shape()), moved(tensor.strides()));
}

absl::StatusOr<Tensor> WithTrailingDims(const Tensor& tensor, int64_t count) {
  const auto extended = [&](IntSpan values) {
    Dims dims(values.begin(), values.end());
    dims.resize(dims.size() + count, 1);
    return dims;
  };
  return tensor.View(extended(tensor.shape()), extended(tensor.strides()));
}

absl::StatusOr<size_t> Choice(const HostCall& call, std::string_view attribute,
                              absl::Span<const std::string_view> choices) {
  const auto value = call.Attr<std::string_view>(attribute);
  const auto* found = std::ranges::find(choices, value);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  return InvalidArgument(attribute, " is '", value, "', but must be '",
                         absl::StrJoin(choices, "' or '"), "'");
}

absl::Status CheckLength(const HostCall& call, std::string_view attribute, size_t length,
                         size_t other_length) {
  const auto values = call.Attr<IntSpan>(attribute);
  if (!call.Has(attribute) || values.size() == length || values.size() == other_length) {
    return absl::OkStatus();
  }
  return InvalidArgument(attribute, " is ", ToString(values), ", but its length must be ", length,
                         other_length != length ? absl::StrCat(" or ", other_length) : "");
}

}  // namespace tenon::internal
