#include "tenon/tests/support/testing.h"

#include <numeric>

namespace tenon::test {
namespace {

Tensor CopyAs(const Tensor& tensor, DType dtype, Layout layout) {
  Tensor copy = Must(Tensor::Empty({tensor.meta().shape, dtype, layout}));
  EXPECT_OK(DeviceContext().Copy(tensor, &copy));
  return copy;
}

}  // namespace

::testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode code,
                                 const std::vector<std::string_view>& parts) {
  bool matches = status.code() == code;
  for (const std::string_view part : parts) {
    matches &= status.message().find(part) != std::string_view::npos;
  }
  return ::testing::AssertionResult(matches) << "the status is " << status;
}

Tensor Iota(IntSpan shape, DType dtype, Layout layout) {
  Tensor values = Must(Tensor::Empty({Dims(shape.begin(), shape.end()), DType::kInt64}));
  std::iota(values.mutable_data<int64_t>(), values.mutable_data<int64_t>() + values.numel(), 0);
  return CopyAs(values, dtype, layout);
}

std::vector<double> Values(const Tensor& tensor) {
  const Tensor dense = CopyAs(tensor, DType::kFloat64, kContiguous);
  return {dense.data<double>(), dense.data<double>() + dense.numel()};
}

absl::Status InferSame(InferContext& /*ctx*/, const TensorMeta& x, TensorMeta* out) {
  *out = x;
  return absl::OkStatus();
}

}  // namespace tenon::test
