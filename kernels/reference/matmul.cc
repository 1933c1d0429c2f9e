#include "tenon/kernels/functors/reduction.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/kernels/reference/internal/registration.h"

namespace tenon::internal::reference {
namespace {

template <typename T>
absl::Status MatmulKernel(const CpuContext& /*ctx*/, const Tensor& x, const Tensor& y,
                          Tensor* out) {
  using C = SumType<T>;
  const MatmulWalk walk = MatmulWalk::Of(x, y, *out);
  for (int64_t matrix = 0; matrix < walk.batch.count; ++matrix) {
    const auto starts = walk.batch.At(matrix);
    for (int64_t i = 0; i < walk.m * walk.n; ++i) {
      const int64_t row = starts[0] + i / walk.n * walk.x.row;
      const int64_t column = starts[1] + i % walk.n * walk.y.column;
      out->mutable_data<T>()[starts[2] + i / walk.n * walk.out.row + i % walk.n * walk.out.column] =
          Convert<T>(OrderedDot<C>(
              walk.k, [&](int64_t k) { return Convert<C>(x.data<T>()[row + k * walk.x.column]); },
              [&](int64_t k) { return Convert<C>(y.data<T>()[column + k * walk.y.row]); }));
    }
  }
  return absl::OkStatus();
}

TENON_REFERENCE(tenon::matmul, MatmulKernel, TENON_NUMERIC_TYPES);

}  // namespace
}  // namespace tenon::internal::reference
