#include "tenon/kernels/gpu/internal/row_kernels.h"
#include "tenon/kernels/gpu/rows.cuh"

namespace tenon::internal::gpu {
namespace {

constexpr int kWarps = kBlockSize / kWarpSize;

// Other libraries' bools may hold any byte.
template <typename C, typename T>
__device__ __forceinline__ C LoadAs(const void* x, int64_t offset) {
  if constexpr (std::is_same_v<T, bool>) {
    return static_cast<const uint8_t*>(x)[offset] != 0;
  } else {
    return ConvertValue<C>(static_cast<const T*>(x)[offset]);
  }
}

struct ChunkParams {
  RowCall call;
  Reducer reducer;
  double divisor;
  int64_t chunks;
  // Whether neighbouring rows are neighbours in memory, and so should be read by neighbouring
  // threads. Their lanes then change hands in shared memory.
  bool is_across;
};

// A warp ends with one chunk of one row.
template <typename T>
__global__ void __launch_bounds__(kBlockSize, 4)
    ReduceChunks(const __grid_constant__ ChunkParams params) {
  using C = WideType<T>;
  const RowWalk& walk = params.call.walk;
  const int thread = static_cast<int>(threadIdx.x);
  const int64_t items = walk.rows.count * params.chunks;
  const int lane = params.is_across ? thread / kWarps : thread % kWarpSize;
  int64_t item =
      int64_t{blockIdx.x} * kWarps + (params.is_across ? thread % kWarps : thread / kWarpSize);
  C own = IdentityOf<C>(params.reducer);
  if (item < items) {
    const int64_t start = walk.rows.At(item % walk.rows.count)[0];
    const int64_t first = item / walk.rows.count * kSumChunk;
    const int64_t end = std::min(walk.elements.count, first + kSumChunk);
    for (int64_t i = first + lane; i < end; i += kWarpSize) {
      own =
          Joined(params.reducer, own, LoadAs<C, T>(params.call.x, start + walk.elements.At(i)[0]));
    }
  }
  if (params.is_across) {
    SharedMemory<C>()[thread % kWarps * (kWarpSize + 1) + lane] = own;
    __syncthreads();
    own = SharedMemory<C>()[thread / kWarpSize * (kWarpSize + 1) + thread % kWarpSize];
    item = int64_t{blockIdx.x} * kWarps + thread / kWarpSize;
  }
  if (item >= items) return;
  own = FoldWarp(params.reducer, own);
  if (thread % kWarpSize != 0) return;
  if constexpr (std::is_floating_point_v<C>) own /= static_cast<C>(params.divisor);
  const int64_t place = walk.rows.At(item % walk.rows.count)[1] + item / walk.rows.count;
  VisitDType(params.call.out_dtype, [&]<typename U>() {
    if constexpr (kIsFloating<U> == kIsFloating<T>) {
      static_cast<U*>(params.call.out)[place] = ConvertValue<U>(own);
    }
  });
}

// The same for the sums of evenly spaced dense rows.
struct DenseSumParams {
  const void* x;
  void* out;
  std::array<int64_t, 2> steps;
  int64_t length;
  int32_t items;
  Divider<int32_t> chunks;
  float divisor;
  bool keeps_floats;  // As a pass before the last does.
};

template <typename T, int kPerLane>
__global__ void __launch_bounds__(kBlockSize, 4)
    SumDenseChunks(const __grid_constant__ DenseSumParams params) {
  if (ThreadInGrid() / kWarpSize >= params.items) return;
  auto row = static_cast<int32_t>(ThreadInGrid() / kWarpSize);
  const int64_t chunk = params.chunks.Peel(row);
  const auto lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const T* x = static_cast<const T*>(params.x) + row * params.steps[0] + chunk * kSumChunk + lane;
  const auto left =
      static_cast<int>(std::min(params.length - chunk * kSumChunk, +kSumChunk)) - lane;
  float terms[kPerLane];
  TENON_GPU_UNROLLED
  for (int k = 0; k < kPerLane; ++k)
    terms[k] = ConvertValue<float>(k * kWarpSize < left ? x[k * kWarpSize] : T());
  float own = 0;  // It is never -0, so adding zeros changes nothing.
  TENON_GPU_UNROLLED
  for (const float term : terms) own += term;
  own = FoldWarp(Reducer::kSum, own) / params.divisor;
  if (lane != 0) return;
  const int64_t place = row * params.steps[1] + chunk;
  if (params.keeps_floats) {
    static_cast<float*>(params.out)[place] = own;
  } else {
    static_cast<T*>(params.out)[place] = ConvertValue<T>(own);
  }
}

cudaError_t LaunchDenseSum(const RowCall& call, double divisor, int64_t chunks,
                           cudaStream_t stream) {
  const int64_t items = call.walk.rows.count * chunks;
  const int64_t length = call.walk.elements.count;
  return VisitDType(call.x_dtype, [&]<typename U>() {
    using T = std::conditional_t<kIsHalf<U>, U, float>;
    return Launch(
        length <= 8 * kWarpSize ? SumDenseChunks<T, 8> : SumDenseChunks<T, 32>,
        Grid::Covering(items * kWarpSize), stream,
        {call.x, call.out, call.walk.rows.innermost().strides, length, static_cast<int32_t>(items),
         Divider<int32_t>(chunks), static_cast<float>(divisor), call.out_dtype == DType::kFloat32});
  });
}

// A thread takes each row.
template <typename T>
__global__ void __launch_bounds__(kBlockSize, 2) Cumsum(const __grid_constant__ RowCall call) {
  using C = SumType<T>;
  using Out = std::conditional_t<kIsFloating<T>, T, C>;
  if (ThreadInGrid() >= call.walk.rows.count) return;
  const auto starts = call.walk.rows.At(ThreadInGrid());
  const auto steps = call.walk.elements.innermost().strides;
  RunningSum<C> sum;
  for (int64_t i = 0; i < call.walk.elements.count; ++i) {
    static_cast<Out*>(call.out)[starts[1] + i * steps[1]] =
        ConvertValue<Out>(sum.Add(LoadAs<C, T>(call.x, starts[0] + i * steps[0])));
  }
}

}  // namespace

cudaError_t LaunchReduceChunks(const RowCall& call, Reducer reducer, double divisor,
                               cudaStream_t stream) {
  const int64_t chunks = std::max<int64_t>(CeilDiv(call.walk.elements.count, kSumChunk), 1);
  if (reducer == Reducer::kSum && IsFloating(call.x_dtype) && SizeOf(call.x_dtype) <= 4 &&
      (call.out_dtype == call.x_dtype || call.out_dtype == DType::kFloat32) &&
      call.walk.rows.rank <= 1 && call.walk.elements.rank == 1 &&
      call.walk.elements.innermost().strides[0] == 1 && IsNarrow(call.walk.rows.count * chunks)) {
    return LaunchDenseSum(call, divisor, chunks, stream);
  }
  const bool is_across = call.walk.rows.innermost().strides[0] == 1;
  const Grid grid{CeilDiv(call.walk.rows.count * chunks, kWarps), kBlockSize,
                  is_across ? kWarps * (kWarpSize + 1) * sizeof(double) : 0};
  return VisitDType(call.x_dtype, [&]<typename T>() {
    return Launch(ReduceChunks<T>, grid, stream, {call, reducer, divisor, chunks, is_across});
  });
}

cudaError_t LaunchCumsum(const RowCall& call, cudaStream_t stream) {
  return VisitDType(call.x_dtype, [&]<typename T>() {
    return Launch(Cumsum<T>, Grid::Covering(call.walk.rows.count), stream, call);
  });
}

}  // namespace tenon::internal::gpu
