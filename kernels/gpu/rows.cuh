// A loop for a CUDA kernel that works on whole rows, as a softmax or a norm does. A warp takes each
// row, and tenon's own kernels use it.
//
//   struct Normalize {
//     template <typename Row>
//     __device__ void operator()(const Row& row) const {
//       const auto total = row.Sum([&](int64_t i) { return row[i]; });
//       row.Fill([&](int64_t i) { return row[i] / total; });
//     }
//   };
//   gpu::ForEachRow<T>(RowWalk::Of(x, axes, *out), x.data<T>(), result, Normalize(), stream);
#pragma once

#include "tenon/kernels/functors/reduction.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/kernels/gpu/internal/convert.cuh"
#include "tenon/kernels/gpu/internal/launch.cuh"

namespace tenon {
namespace internal::gpu {

static_assert(kSumLanes == kWarpSize);

template <typename C>
__device__ __forceinline__ C Joined(Reducer reducer, C a, C b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<C, float>) {
    if (reducer == Reducer::kMax) {  // The instruction orders NaN and zeros as Extreme does.
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
  }
#endif
  if (reducer != Reducer::kSum) return Extreme(reducer, a, b);
  if constexpr (std::is_integral_v<C>) {
    return static_cast<C>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
#ifdef __CUDA_ARCH__  // By default nvcc would fuse a product into this sum.
    if constexpr (std::is_same_v<C, float>) return __fadd_rn(a, b);
    if constexpr (std::is_same_v<C, double>) return __dadd_rn(a, b);
#endif
    return a + b;
  }
}

// Every thread of the warp brings a lane, and gets them all joined.
template <typename C>
__device__ __forceinline__ C FoldWarp(Reducer reducer, C lane) {
  TENON_GPU_UNROLLED
  for (int half = kWarpSize / 2; half > 0; half /= 2) {
    lane = Joined(reducer, lane, __shfl_xor_sync(kWholeWarp, lane, half));
  }
  return lane;
}

// OrderedSum's order, for terms [first, end), which are at most kSumChunk spans of kSpan.
template <typename C, int64_t kSpan, typename Term>
__device__ __forceinline__ C ReduceInWarp(Reducer reducer, int64_t first, int64_t end, Term term) {
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  C own = IdentityOf<C>(reducer);
  if constexpr (kSpan == 1) {
    for (int64_t i = first + lane; i < end; i += kWarpSize) own = Joined<C>(reducer, own, term(i));
  } else {
    TENON_GPU_ROLLED
    for (int64_t i = first; i < end; i += kSpan) {
      const C part = ReduceInWarp<C, kSpan / kSumChunk>(reducer, i, std::min(end, i + kSpan), term);
      if (end - first <= kSpan) return part;
      if ((i - first) / kSpan % kWarpSize == lane) own = Joined(reducer, own, part);
    }
  }
  return FoldWarp(reducer, own);
}

}  // namespace internal::gpu

namespace gpu {

// One row of x and of out, as each of its warp's threads sees it. All must make the same calls.
template <typename T>
class Row {
 public:
  using Value = ComputeType<T>;

  __device__ Row(const StridedAxes<2>& elements, const T* x, T* out)
      : elements_(elements), x_(x), out_(out) {}

  __device__ int64_t length() const { return elements_.count; }
  __device__ Value operator[](int64_t i) const {
    return internal::gpu::ConvertValue<Value>(x_[elements_.At(i)[0]]);
  }

  __device__ Value front() const { return (*this)[0]; }

  // A term that several passes use. This row computes it in each.
  template <typename Term>
  __device__ Term Keep(Term term) const {
    return term;
  }

  // Of `term(i)` for each position i, with the bits of `sum`, `amax` and `amin`.
  template <typename Term>
  __device__ Value Sum(Term term) const {
    return Reduce(internal::Reducer::kSum, term);
  }
  template <typename Term>
  __device__ Value Max(Term term) const {
    return Reduce(internal::Reducer::kMax, term);
  }
  template <typename Term>
  __device__ Value Min(Term term) const {
    return Reduce(internal::Reducer::kMin, term);
  }

  // Writes `result(i)` at each position, where out has x's shape.
  template <typename Result>
  __device__ void Fill(Result result) const {
    for (int64_t i = threadIdx.x % kSumLanes; i < length(); i += kSumLanes) {
      out_[elements_.At(i)[1]] = internal::gpu::ConvertValue<T>(static_cast<Value>(result(i)));
    }
  }

  // Writes the row's one result, where out is a reduction's.
  __device__ void Give(Value result) const {
    if (threadIdx.x % kSumLanes == 0) *out_ = internal::gpu::ConvertValue<T>(result);
  }

 private:
  template <typename Term>
  __device__ Value Reduce(internal::Reducer reducer, Term term) const {
    constexpr int64_t kSpan = kSumChunk * kSumChunk * kSumChunk;  // For 2^40 elements.
    return internal::gpu::ReduceInWarp<Value, kSpan>(reducer, 0, length(), term);
  }

  const StridedAxes<2>& elements_;
  const T* x_;
  T* out_;
};

}  // namespace gpu

namespace internal::gpu {

template <typename T, typename Body>
struct RowParams {
  RowWalk walk;
  const T* x;
  T* out;
  Body body;
};

template <typename T, typename Body>
__global__ void __launch_bounds__(kBlockSize, 2)
    RunRows(const __grid_constant__ RowParams<T, Body> params) {
  const int64_t row = ThreadInGrid() / kWarpSize;
  if (row >= params.walk.rows.count) return;
  const auto starts = params.walk.rows.At(row);
  params.body(
      tenon::gpu::Row<T>(params.walk.elements, params.x + starts[0], params.out + starts[1]));
}

}  // namespace internal::gpu

namespace gpu {

// Adds `body(row)` for each row to the stream. T is a floating type.
template <typename T, typename Body>
cudaError_t ForEachRow(const RowWalk& walk, const T* x, T* out, const Body& body,
                       cudaStream_t stream) {
  if (walk.rows.count == 0) return cudaSuccess;
  return internal::gpu::Launch(internal::gpu::RunRows<T, Body>,
                               internal::gpu::Grid::Covering(walk.rows.count * kSumLanes), stream,
                               {walk, x, out, body});
}

}  // namespace gpu
}  // namespace tenon
