// Helpers that the C++ tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "tenon/core/infer_context.h"
#include "tenon/tenon.h"

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__), absl::OkStatus())

namespace tenon::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The value of a result that must be OK. GoogleTest reports the exception as a failure.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// Whether `status` has `code` and a message with each of `parts`.
::testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode code,
                                 const std::vector<std::string_view>& parts);

inline ::testing::AssertionResult Refused(const absl::Status& status, std::string_view part) {
  return Fails(status, absl::StatusCode::kInvalidArgument, {part});
}

// A tensor of 0, 1, 2, ... in row-major order.
Tensor Iota(IntSpan shape, DType dtype = DType::kFloat32, Layout layout = kContiguous);

// Any tensor's values, in row-major order.
std::vector<double> Values(const Tensor& tensor);

// Infermeta for an op whose output is like its input.
absl::Status InferSame(InferContext& ctx, const TensorMeta& x, TensorMeta* out);

}  // namespace tenon::test
