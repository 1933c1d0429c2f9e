#include "tenon/kernels/functors/reduction.h"

#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/kernels/reference/internal/elements.h"
#include "tenon/kernels/reference/internal/registration.h"

namespace tenon::internal::reference {
namespace {

template <typename C>
absl::Status ReduceRows(Reducer reducer, const Tensor& x, IntSpan axes, Tensor* out) {
  const RowWalk walk = RowWalk::Of(x, axes, *out);
  for (int64_t row = 0; row < walk.rows.count; ++row) {
    const auto [from, to] = walk.rows.At(row);
    OrderedSum<std::conditional_t<std::is_integral_v<C>, uint64_t, C>> sum;
    C extreme = IdentityOf<C>(reducer);
    for (int64_t i = 0; i < walk.elements.count; ++i) {
      const C value = ReadAt<C>(x, from + walk.elements.At(i)[0]);
      sum.Add(value);
      extreme = Extreme(reducer, extreme, value);
    }
    WriteAt(out, to, reducer == Reducer::kSum ? static_cast<C>(sum.Take()) : extreme);
  }
  return absl::OkStatus();
}

template <Reducer kReducer>
struct Reducing {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Tensor& x, IntSpan axes,
                             bool /*keepdims*/, Tensor* out) {
    return ReduceRows<WideType<T>>(kReducer, x, axes, out);
  }
};

template <typename C>
absl::Status SumRunning(const Tensor& x, int64_t axis, Tensor* out) {
  const RowWalk walk = RowWalk::Of(x, IntSpan{axis}, *out);
  for (int64_t row = 0; row < walk.rows.count; ++row) {
    const auto [from, to] = walk.rows.At(row);
    RunningSum<C> sum;
    for (int64_t i = 0; i < walk.elements.count; ++i) {
      const auto [read, written] = walk.elements.At(i);
      WriteAt(out, to + written, sum.Add(ReadAt<C>(x, from + read)));
    }
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status CumsumKernel(const CpuContext& /*ctx*/, const Tensor& x, int64_t axis, Tensor* out) {
  return SumRunning<SumType<T>>(x, axis, out);
}

TENON_REFERENCE(tenon::sum, Reducing<Reducer::kSum>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(tenon::amax, Reducing<Reducer::kMax>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(tenon::amin, Reducing<Reducer::kMin>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(tenon::cumsum, CumsumKernel, TENON_ALL_TYPES);

}  // namespace
}  // namespace tenon::internal::reference
