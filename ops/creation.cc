// The values are worked out on the host and copied, so no device needs a kernel for them.
#include "tenon/ops/creation.h"

#include "tenon/core/internal/replay.h"
#include "tenon/core/op_declaration.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/creation.h"
#include "tenon/ops/internal/typed_function.h"
#include "tenon/ops/movement.h"

namespace tenon {
namespace {

absl::Status Fill(const CallOptions& options, IntSpan shape, Scalar value,
                  std::optional<DType> /*dtype*/, Tensor* out) {
  TENON_ASSIGN_OR_RETURN(const Tensor one,
                         internal::ConstantTensor(value, out->dtype(), out->device(), options));
  TENON_ASSIGN_OR_RETURN(const Tensor repeated, Expand(one, shape));
  return CopyInto(repeated, out, options);
}

absl::Status CountOut(const CallOptions& options, Scalar start, Scalar stop, Scalar step,
                      std::optional<DType> /*dtype*/, Tensor* out) {
  Tensor values = *out;
  if (!out->device().is_host()) {
    TENON_ASSIGN_OR_RETURN(values, Tensor::Empty({out->meta().shape, out->dtype()}));
  }
  const bool is_whole = internal::CountsExactly(start, stop, step);
  const absl::int128 first = start.Whole().value_or(0);
  const absl::int128 by = step.Whole().value_or(0);
  VisitDType(out->dtype(), [&]<typename T>() {
    T* data = values.mutable_data<T>();
    for (int64_t i = 0; i < values.numel(); ++i) {
      const absl::int128 whole = first + by * i;
      const Scalar exact =
          whole < 0 ? Scalar(static_cast<int64_t>(whole)) : Scalar(static_cast<uint64_t>(whole));
      const double real = start.To<double>() + static_cast<double>(i) * step.To<double>();
      data[i * values.strides()[0]] = (is_whole ? exact : real).To<T>();
    }
  });
  return out->device().is_host() ? absl::OkStatus() : CopyInto(values, out, options);
}

}  // namespace

TENON_DECLARE_OP(full)
    .Doc("A tensor with one value everywhere, on the device of out or of the queue.")
    .Attr<IntList>("shape")
    .Attr<Scalar>("value")
    .OptionalAttr<DType>("dtype")
    .Output("out")
    .Shadowable()
    .Infer(internal::InferFull)
    .Composite(Fill);

absl::Status FullInto(Tensor* out, const FullAttrs& attrs, const CallOptions& options) {
  static const internal::OpHandle op("full");
  return op.Call({}, {attrs.shape, attrs.value, internal::OrNone(attrs.dtype)}, {out}, options);
}

absl::StatusOr<Tensor> Full(const FullAttrs& attrs, const CallOptions& options) {
  return internal::Allocating([&](Tensor* out) { return FullInto(out, attrs, options); });
}

TENON_DECLARE_OP(arange)
    .Doc("start + i * step while that is before stop, on the device of out or of the queue.")
    .Attr<Scalar>("start", 0)
    .Attr<Scalar>("stop")
    .Attr<Scalar>("step", 1)
    .OptionalAttr<DType>("dtype")
    .Output("out")
    .Shadowable()
    .Infer(internal::InferArange)
    .Composite(CountOut);

absl::Status ArangeInto(Tensor* out, const ArangeAttrs& attrs, const CallOptions& options) {
  static const internal::OpHandle op("arange");
  return op.Call({}, {attrs.start, attrs.stop, attrs.step, internal::OrNone(attrs.dtype)}, {out},
                 options);
}

absl::StatusOr<Tensor> Arange(const ArangeAttrs& attrs, const CallOptions& options) {
  return internal::Allocating([&](Tensor* out) { return ArangeInto(out, attrs, options); });
}

}  // namespace tenon
