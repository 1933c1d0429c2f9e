#include "tenon/ops/histogram.h"

#include "tenon/core/internal/typed_call.h"
#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/histogram.h"

namespace tenon {
namespace {

constexpr HistogramAttrs kDefaults;

void Bins(OpDeclaration& op) {
  op.Attr<int64_t>("bins", kDefaults.bins)
      .Attr<Scalar>("min", kDefaults.min)
      .Attr<Scalar>("max", kDefaults.max);
}

TENON_DECLARE_OP(histogram)
    .Doc("Counts x in equal bins from min to max; equal bounds mean the data's range.")
    .Input("x")
    .OptionalInput("weight")
    .With(Bins)
    .Attr<bool>("density", kDefaults.density)
    .Attr<int64_t>("batch_dims", kDefaults.batch_dims)
    .Output("counts")
    .Infer(InferHistogram);

TENON_DECLARE_OP(histogram_edges)
    .Doc("The bins + 1 edges that histogram uses for x.")
    .Input("x")
    .With(Bins)
    .Output("edges")
    .Infer(InferHistogramEdges);

absl::Status CallHistogram(const Tensor& x, const Operand& weight, Tensor* out,
                           const HistogramAttrs& attrs, const CallOptions& options) {
  static const internal::OpHandle op("histogram");
  return op.Call({x, weight}, {attrs.bins, attrs.min, attrs.max, attrs.density, attrs.batch_dims},
                 {out}, options);
}

}  // namespace

absl::Status HistogramInto(const Tensor& x, Tensor* out, const HistogramAttrs& attrs,
                           const CallOptions& options) {
  return CallHistogram(x, std::nullopt, out, attrs, options);
}

absl::StatusOr<Tensor> Histogram(const Tensor& x, const HistogramAttrs& attrs,
                                 const CallOptions& options) {
  return internal::Allocating([&](Tensor* out) { return HistogramInto(x, out, attrs, options); });
}

absl::Status WeightedHistogramInto(const Tensor& x, const Tensor& weight, Tensor* out,
                                   const HistogramAttrs& attrs, const CallOptions& options) {
  return CallHistogram(x, weight, out, attrs, options);
}

absl::StatusOr<Tensor> WeightedHistogram(const Tensor& x, const Tensor& weight,
                                         const HistogramAttrs& attrs, const CallOptions& options) {
  return internal::Allocating(
      [&](Tensor* out) { return CallHistogram(x, weight, out, attrs, options); });
}

absl::Status HistogramEdgesInto(const Tensor& x, Tensor* out, const HistogramEdgesAttrs& attrs,
                                const CallOptions& options) {
  static const internal::OpHandle op("histogram_edges");
  return op.Call({x}, {attrs.bins, attrs.min, attrs.max}, {out}, options);
}

absl::StatusOr<Tensor> HistogramEdges(const Tensor& x, const HistogramEdgesAttrs& attrs,
                                      const CallOptions& options) {
  return internal::Allocating(
      [&](Tensor* out) { return HistogramEdgesInto(x, out, attrs, options); });
}

}  // namespace tenon
