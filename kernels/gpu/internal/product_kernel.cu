// Tiled products in OrderedDot's order. Tensor cores sum in an order of their own, so none is used.
#include "tenon/kernels/functors/reduction.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/gpu/internal/convert.cuh"
#include "tenon/kernels/gpu/internal/launch.cuh"
#include "tenon/kernels/gpu/internal/product_kernels.h"

namespace tenon::internal::gpu {
namespace {

// A block computes a square of kSide, and each thread kEach by kEach of it.
constexpr int kThreadsAcross = 16;
constexpr int kEach = 4;
constexpr int kSide = kThreadsAcross * kEach;
constexpr int kDepth = 32;
constexpr int kPitch = kSide + 1;  // So that a column of shared memory is in different banks.
static_assert(kThreadsAcross * kThreadsAcross == kBlockSize && kProductBlock % kDepth == 0);

template <typename T>
__device__ __forceinline__ SumType<T> TermAt(const void* data, int64_t offset) {
  return ConvertValue<SumType<T>>(static_cast<const T*>(data)[offset]);
}

template <typename T>
struct Matrices {
  using Call = MatmulCall;
  static constexpr const MatmulCall& ProductOf(const Call& call) { return call; }

  static __device__ __forceinline__ auto X(const Call& call, int64_t start, int64_t row,
                                           int64_t k) {
    return TermAt<T>(call.x, start + row * call.walk.x.row + k * call.walk.x.column);
  }
  static __device__ __forceinline__ auto Y(const Call& call, int64_t start, int64_t k,
                                           int64_t column) {
    return TermAt<T>(call.y, start + k * call.walk.y.row + column * call.walk.y.column);
  }
  static __device__ __forceinline__ auto Finished(const Call& /*call*/, int64_t /*matrix*/,
                                                  int64_t /*column*/, SumType<T> sum) {
    return sum;
  }
};

// The windows are unfolded as they are read.
template <typename T>
struct Windows {
  using Call = ConvCall;
  static constexpr const MatmulCall& ProductOf(const Call& call) { return call.product; }

  static __device__ __forceinline__ SumType<T> X(const Call& call, int64_t offset, int64_t pixel,
                                                 int64_t k) {
    offset += k % call.channels * call.product.walk.x.column;
    int64_t tap = k / call.channels;
    TENON_GPU_UNROLLED
    for (int i = 2; i >= 0; --i) {
      const WindowAxis& axis = call.axes[i];
      const int64_t position =
          pixel % axis.output * axis.stride - axis.pad_begin + tap % axis.kernel * axis.dilation;
      if (position < 0 || position >= axis.input) return 0;
      offset += position * call.x_strides[i];
      pixel /= axis.output;
      tap /= axis.kernel;
    }
    return TermAt<T>(call.product.x, offset);
  }

  static __device__ __forceinline__ auto Y(const Call& call, int64_t offset, int64_t k,
                                           int64_t column) {
    offset += k % call.channels * call.product.walk.y.row + column * call.product.walk.y.column;
    int64_t tap = k / call.channels;
    TENON_GPU_UNROLLED
    for (int i = 2; i >= 0; --i) {
      offset += tap % call.axes[i].kernel * call.weight_strides[i];
      tap /= call.axes[i].kernel;
    }
    return TermAt<T>(call.product.y, offset);
  }

  static __device__ __forceinline__ auto Finished(const Call& call, int64_t matrix, int64_t column,
                                                  SumType<T> sum) {
    const int64_t channel = matrix % call.groups * call.product.walk.n + column;
    return call.bias != nullptr ? sum + TermAt<T>(call.bias, channel * call.bias_stride) : sum;
  }
};

// Fills tile[k][i] for `count` values of i. Neighbouring threads take whichever are neighbours in
// memory.
template <typename C, typename Term>
__device__ __forceinline__ void LoadTile(C* tile, int64_t count, int depth, bool is_dense_in_k,
                                         Term term) {
  TENON_GPU_ROLLED
  for (int item = static_cast<int>(threadIdx.x); item < kSide * kDepth; item += kBlockSize) {
    const int k = is_dense_in_k ? item % kDepth : item / kSide;
    const int i = is_dense_in_k ? item / kDepth : item % kSide;
    if (k < depth) tile[k * kPitch + i] = i < count ? term(i, k) : C{0};
  }
}

template <typename C>
__device__ __forceinline__ void ExtendChains(const C* x, const C* y, C (&chains)[kEach][kEach]) {
  TENON_GPU_UNROLLED
  for (int r = 0; r < kEach; ++r) {
    TENON_GPU_UNROLLED
    for (int c = 0; c < kEach; ++c) {
      if constexpr (std::is_floating_point_v<C>) {
        chains[r][c] = std::fma(x[r * kThreadsAcross], y[c * kThreadsAcross], chains[r][c]);
      } else {
        chains[r][c] += x[r * kThreadsAcross] * y[c * kThreadsAcross];
      }
    }
  }
}

template <typename T, typename Source>
__global__ void __launch_bounds__(kBlockSize, 1)
    Multiply(const __grid_constant__ typename Source::Call call) {
  using C = SumType<T>;
  const MatmulWalk& walk = Source::ProductOf(call).walk;
  const int64_t across = CeilDiv(walk.n, kSide);
  const int64_t down = CeilDiv(walk.m, kSide);
  const int64_t matrix = blockIdx.x / across / down;
  const int64_t top = blockIdx.x / across % down * kSide;
  const int64_t left = blockIdx.x % across * kSide;
  const int own_row = static_cast<int>(threadIdx.x) / kThreadsAcross;
  const int own_column = static_cast<int>(threadIdx.x) % kThreadsAcross;
  const bool has_outputs = top + own_row < walk.m && left + own_column < walk.n;
  const auto starts = walk.batch.At(matrix);
  C* x_tile = SharedMemory<C>();
  C* y_tile = x_tile + kDepth * kPitch;
  C totals[kEach][kEach] = {};
  C chains[kEach][kEach] = {};
  TENON_GPU_ROLLED
  for (int64_t first = 0; first < walk.k; first += kDepth) {
    const int depth = static_cast<int>(std::min(int64_t{kDepth}, walk.k - first));
    if (first > 0) __syncthreads();
    LoadTile(x_tile, walk.m - top, depth, walk.x.column == 1,
             [&](int i, int k) { return Source::X(call, starts[0], top + i, first + k); });
    LoadTile(y_tile, walk.n - left, depth, walk.y.column != 1,
             [&](int i, int k) { return Source::Y(call, starts[1], first + k, left + i); });
    __syncthreads();
    for (int k = 0; has_outputs && k < depth; ++k) {
      ExtendChains(x_tile + k * kPitch + own_row, y_tile + k * kPitch + own_column, chains);
    }
    if ((first + depth) % kProductBlock != 0 && first + depth != walk.k) continue;
    TENON_GPU_UNROLLED
    for (int i = 0; i < kEach * kEach; ++i) {
      C& total = totals[i / kEach][i % kEach];
      C& chain = chains[i / kEach][i % kEach];
      total = first < kProductBlock ? chain : total + chain;
      chain = 0;
    }
  }
  TENON_GPU_UNROLLED
  for (int i = 0; i < kEach * kEach; ++i) {
    const int64_t row = top + own_row + int64_t{i / kEach} * kThreadsAcross;
    const int64_t column = left + own_column + int64_t{i % kEach} * kThreadsAcross;
    if (row >= walk.m || column >= walk.n) continue;
    static_cast<T*>(
        Source::ProductOf(call).out)[starts[2] + row * walk.out.row + column * walk.out.column] =
        ConvertValue<T>(Source::Finished(call, matrix, column, totals[i / kEach][i % kEach]));
  }
}

template <typename T, typename Source>
cudaError_t LaunchProduct(const typename Source::Call& call, cudaStream_t stream) {
  const MatmulWalk& walk = Source::ProductOf(call).walk;
  const Grid grid{walk.batch.count * CeilDiv(walk.m, kSide) * CeilDiv(walk.n, kSide), kBlockSize,
                  sizeof(SumType<T>) * 2 * kDepth * kPitch};
  return Launch(Multiply<T, Source>, grid, stream, call);
}

}  // namespace

cudaError_t LaunchMatmul(const MatmulCall& call, DType dtype, cudaStream_t stream) {
  return VisitDType(dtype, [&]<typename U>() {
    using T = std::conditional_t<kIsFloating<U>, U, BitsOf<U>>;  // Integers wrap.
    return LaunchProduct<T, Matrices<T>>(call, stream);
  });
}

cudaError_t LaunchConv(const ConvCall& call, DType dtype, cudaStream_t stream) {
  return VisitDType(dtype, [&]<typename U>() {
    using T = std::conditional_t<kIsFloating<U>, U, float>;
    return LaunchProduct<T, Windows<T>>(call, stream);
  });
}

}  // namespace tenon::internal::gpu
