// The steps that the built-in mappings are made of.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/core/call.h"
#include "tenon/core/internal/owned_operand.h"
#include "tenon/ops/dialects/mapping.h"

namespace tenon::internal {

using Outputs = absl::StatusOr<std::vector<Tensor>>;

// The first output of a tenon op, run with the call's options.
absl::StatusOr<Tensor> Run(const HostCall& call, std::string_view op,
                           absl::Span<const Operand> inputs,
                           absl::Span<const NamedAttribute> attributes = {});

// "max_pool", 2 and "_backward" give "max_pool2d_backward".
std::string PoolOp(std::string_view family, int spatial_rank, std::string_view suffix = "");

// `tensor` itself where it has that dtype.
absl::StatusOr<Tensor> CastTo(const HostCall& call, const Tensor& tensor, DType dtype);

// What is left of `number` once it is stored as a `dtype`.
Scalar StoredAs(const Scalar& number, DType dtype);

// A tensor as CastTo gives it, or a scalar as StoredAs does.
absl::StatusOr<OwnedOperand> ConvertTo(const HostCall& call, const Operand& operand, DType dtype);

// A contiguous tensor whose element i, in row-major order, is `element(i)`.
absl::StatusOr<Tensor> Tabulate(const HostCall& call, const TensorMeta& meta,
                                absl::FunctionRef<Scalar(int64_t)> element);

// A dense tensor with `value` everywhere.
absl::StatusOr<Tensor> Filled(const HostCall& call, const TensorMeta& meta, const Scalar& value);

// The values of a short tensor, in row-major order. It waits for the tensor's device.
absl::StatusOr<std::vector<Scalar>> NumbersIn(const Tensor& tensor, const CallOptions& options);

// A view with dim `from` moved to place `to`.
absl::StatusOr<Tensor> MoveDim(const Tensor& tensor, int from, int to);

// A view with `count` more dims of size 1 at the end.
absl::StatusOr<Tensor> WithTrailingDims(const Tensor& tensor, int64_t count);

// The position in `choices` of a string attribute's value.
absl::StatusOr<size_t> Choice(const HostCall& call, std::string_view attribute,
                              absl::Span<const std::string_view> choices);

// Refuses a list attribute that has neither `length` nor `other_length` values.
absl::Status CheckLength(const HostCall& call, std::string_view attribute, size_t length,
                         size_t other_length);

}  // namespace tenon::internal
