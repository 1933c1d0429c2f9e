#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/matmul/gemm.h"

namespace tenon::internal {
namespace {

// Integers wrap, so their order does not matter and unsigned ones serve for the signed.
template <typename U>
void MultiplyIntegers(const CpuContext& ctx, const MatmulWalk& walk, const U* x, const U* y,
                      U* out) {
  const int workers = ProductWorkers(ctx, {walk.batch.count, walk.m, walk.k, walk.n, 16});
  ctx.ParallelFor(workers, walk.batch.count * walk.m, [&](int, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const auto starts = walk.batch.At(index / walk.m);
      const U* row = x + starts[0] + index % walk.m * walk.x.row;
      U* sums = out + starts[2] + index % walk.m * walk.out.row;
      std::fill_n(sums, walk.n, 0);
      for (int64_t k = 0; k < walk.k; ++k) {
        const std::common_type_t<U, unsigned> factor = row[k * walk.x.column];
        const U* terms = y + starts[1] + k * walk.y.row;
        for (int64_t c = 0; c < walk.n; ++c) sums[c] += factor * terms[c * walk.y.column];
      }
    }
  });
}

template <typename T>
absl::Status MatmulKernel(const CpuContext& ctx, const Tensor& x, const Tensor& y, Tensor* out) {
  const MatmulWalk walk = MatmulWalk::Of(x, y, *out);
  if constexpr (std::is_integral_v<T>) {
    using U = std::make_unsigned_t<T>;
    MultiplyIntegers(ctx, walk, static_cast<const U*>(x.data()), static_cast<const U*>(y.data()),
                     static_cast<U*>(out->mutable_data()));
  } else {
    using C = ComputeType<T>;
    const Gemm<C> gemm(ctx, walk, x.dtype());
    TENON_ASSIGN_OR_RETURN(C * scratch, ctx.Scratch<C>(gemm.scratch_values()));
    gemm.Run(ctx, scratch, x.data(), y.data(), out->mutable_data());
  }
  return absl::OkStatus();
}

size_t MatmulScratch(const CpuContext& ctx, const Tensor& x, const Tensor& y, Tensor* out) {
  if (!IsFloating(x.dtype())) return 0;
  const MatmulWalk walk = MatmulWalk::Of(x, y, *out);
  return ScratchFootprint(x.dtype() == DType::kFloat64
                              ? Gemm<double>(ctx, walk, x.dtype()).scratch_values() * sizeof(double)
                              : Gemm<float>(ctx, walk, x.dtype()).scratch_values() * sizeof(float));
}

std::string_view MatmulVariant(const CpuContext& ctx, const Tensor& x, const Tensor& y,
                               Tensor* out) {
  if (!IsFloating(x.dtype())) return "integer_rows";
  const MatmulWalk walk = MatmulWalk::Of(x, y, *out);
  return x.dtype() == DType::kFloat64 ? Gemm<double>(ctx, walk, x.dtype()).variant()
                                      : Gemm<float>(ctx, walk, x.dtype()).variant();
}

TENON_REGISTER_KERNEL(tenon::matmul, kCpu, kAnyLayout, MatmulKernel, TENON_NUMERIC_TYPES)
    .Scratch(MatmulScratch)
    .Variant(MatmulVariant)
    .Exact();

}  // namespace
}  // namespace tenon::internal
