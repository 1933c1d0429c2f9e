// Gradients are gathered: each element of grad_x visits the windows over it, in row-major order.
// So there are no floating atomics, every run sums in the same order, and halves round once.
#include "tenon/kernels/gpu/internal/pool_lanes.cuh"

namespace tenon::internal::gpu {
namespace {

template <typename T, typename M>
struct GatherParams {
  PoolItems<M> items;
  const T* grad;
  const int64_t* indices;
  T* grad_x;
  int64_t divisor_override;
  IndexTally* tally;
};

template <typename T, typename M>
__global__ void __launch_bounds__(kBlockSize, 2)
    GatherAverages(const __grid_constant__ GatherParams<T, M> params) {
  using Index = typename M::Index;
  using C = ComputeType<T>;
  const auto& items = params.items;
  if (ThreadInGrid() >= items.count) return;
  const Item<M> item = items[ThreadInGrid()];
  const auto ds = items.depth.WindowsOver(item.d);
  const auto hs = items.height.WindowsOver(item.h);
  const auto ws = items.width.WindowsOver(item.w);
  const LaneReader<T, M> grad(params.grad, item.read);
  C sums[M::kLanes] = {};
  TENON_GPU_ROLLED
  for (Index d = ds.begin; d < ds.end; ++d) {
    if (!items.depth.HasTapOn(d, item.d)) continue;
    const auto layers = static_cast<C>(items.depth.CountedTaps(d));
    TENON_GPU_ROLLED
    for (Index h = hs.begin; h < hs.end; ++h) {
      if (!items.height.HasTapOn(h, item.h)) continue;
      const C rows = layers * static_cast<C>(items.height.CountedTaps(h));
      const Index row = (d * items.height.output() + h) * items.width.output();
      TENON_GPU_ROLLED
      for (Index w = ws.begin; w < ws.end; ++w) {
        if (!items.width.HasTapOn(w, item.w)) continue;
        const auto grads = grad.Load((row + w) * items.inner);
        const C divisor = params.divisor_override != 0
                              ? static_cast<C>(params.divisor_override)
                              : rows * static_cast<C>(items.width.CountedTaps(w));
        TENON_GPU_UNROLLED
        for (int i = 0; i < M::kLanes; ++i) sums[i] += grads.template Get<C>(i) / divisor;
      }
    }
  }
  item.written.Store(params.grad_x, sums);
}

template <typename T, typename M>
__global__ void __launch_bounds__(kBlockSize, sizeof(typename M::Index) == 8 ? 2 : 3)
    GatherMaxima(const __grid_constant__ GatherParams<T, M> params) {
  using Index = typename M::Index;
  using C = ComputeType<T>;
  const auto& items = params.items;
  const Item<M> item = items[ThreadInGrid()];
  const auto ds = items.depth.WindowsOver(item.d);
  const auto hs = items.height.WindowsOver(item.h);
  const auto ws = items.width.WindowsOver(item.w);
  const int64_t position = (item.d * items.height.input() + item.h) * items.width.input() + item.w;
  const LaneReader<T, M> grad(params.grad, item.read);
  C sums[M::kLanes] = {};
  const LaneReader<int64_t, M> indices(params.indices, item.read);
  unsigned found[M::kLanes] = {};
  TENON_GPU_ROLLED
  for (Index d = ds.begin; d < ds.end; ++d) {
    TENON_GPU_ROLLED
    for (Index h = hs.begin; h < hs.end; ++h) {
      const Index row = (d * items.height.output() + h) * items.width.output();
      TENON_GPU_ROLLED
      for (Index w = ws.begin; w < ws.end; ++w) {
        // The gradient is loaded whether it is wanted or not, so that it need not await the index.
        const auto named = indices.Load((row + w) * items.inner);
        const auto grads = grad.Load((row + w) * items.inner);
        TENON_GPU_UNROLLED
        for (int i = 0; i < M::kLanes; ++i) {
          const bool is_mine = named.template Get<int64_t>(i) == position;
          sums[i] += is_mine ? grads.template Get<C>(i) : C{0};
          found[i] += is_mine ? 1 : 0;
        }
      }
    }
  }
  const bool has_item = ThreadInGrid() < items.count;
  if (has_item) item.written.Store(params.grad_x, sums);
  if (params.tally == nullptr) return;
  unsigned own = 0;
  TENON_GPU_UNROLLED
  for (int i = 0; i < M::kLanes; ++i) own += has_item && i < item.read.count ? found[i] : 0;
  const unsigned of_warp = __reduce_add_sync(kWholeWarp, own);
  if (threadIdx.x % kWarpSize == 0) {
    atomicAdd(&params.tally->parts[blockIdx.x % IndexTally::kParts].count, of_warp);
  }
}

template <typename T>
struct ScatterParams {
  const T* grad;
  const int64_t* indices;
  T* grad_x;
  IndexChecks checks;
  int64_t planes;
  int64_t inner;
  int64_t input_plane;
  int64_t output_plane;
};

// The positions of one plane that a warp sums at a time.
constexpr int kTile = 1024;

// An index outside its own window is valid, but the gather misses it. If any was missed, this
// works out grad_x again: for each tile, a warp reads all of the plane's indices in order, and each
// thread sums those that name its own positions. It is slow, and no forward pass gives it work.
template <typename T>
__global__ void __launch_bounds__(kWarpSize)
    ScatterIfMissed(const __grid_constant__ ScatterParams<T> params) {
  using C = ComputeType<T>;
  int64_t missed = params.planes * params.output_plane;
  for (const IndexTally::Part& part : params.checks.tally->parts) missed -= part.count;
  if (missed == 0) return;

  C* sums = SharedMemory<C>();
  const int64_t tiles = CeilDiv(params.input_plane, kTile);
  for (int64_t task = blockIdx.x; task < params.planes * tiles; task += gridDim.x) {
    const int64_t plane = task / tiles;
    const int64_t begin = task % tiles * kTile;
    const auto size = static_cast<int>(std::min<int64_t>(params.input_plane - begin, +kTile));
    const int64_t image = plane / params.inner;
    const int64_t channel = plane % params.inner;
    for (int i = threadIdx.x; i < size; i += kWarpSize) sums[i] = 0;
    TENON_GPU_ROLLED
    for (int64_t window = 0; window < params.output_plane; ++window) {
      const int64_t at = (image * params.output_plane + window) * params.inner + channel;
      const int64_t index = params.indices[at];
      if (index < 0 || index >= params.input_plane) {
        Record(params.checks.outside_plane, DataError::kIndexOutsidePlane, index,
               params.input_plane);
      } else if (index >= begin && index < begin + size && index % kWarpSize == threadIdx.x) {
        sums[index - begin] += ConvertValue<C>(params.grad[at]);
      }
    }
    TENON_GPU_ROLLED
    for (int i = threadIdx.x; i < size; i += kWarpSize) {
      params.grad_x[(image * params.input_plane + begin + i) * params.inner + channel] =
          ConvertValue<T>(sums[i]);
    }
  }
}

template <typename T>
cudaError_t LaunchScatter(const PoolCall& call, const T* grad, const int64_t* indices,
                          const IndexChecks& checks, T* grad_x) {
  const PoolWindow& window = call.window;
  const int64_t planes = window.batch * window.channels;
  const int64_t tasks = planes * CeilDiv(window.input_plane(), kTile);
  const Grid grid{std::min<int64_t>(tasks, int64_t{8} * call.multiprocessors), kWarpSize,
                  kTile * sizeof(ComputeType<T>)};
  return Launch(ScatterIfMissed<T>, grid, call.stream,
                {grad, indices, grad_x, checks, planes, call.inner(), window.input_plane(),
                 window.output_plane()});
}

template <typename T, bool kIndexed>
cudaError_t LaunchGather(const PoolCall& call, const T* grad, const int64_t* indices,
                         IndexTally* tally, T* grad_x) {
  constexpr int kLanes = kIndexed ? 4 : 8;
  return WithMode<T, kLanes, kLanes>(call, {grad, indices, grad_x}, [&]<typename M>() {
    const PoolItems<M> items(call, Direction::kBackward);
    const GatherParams<T, M> params{items, grad, indices, grad_x, call.window.divisor_override,
                                    tally};
    if constexpr (kIndexed) {
      return Launch(GatherMaxima<T, M>, Grid::Covering(items.count), call.stream, params);
    } else {
      return Launch(GatherAverages<T, M>, Grid::Covering(items.count), call.stream, params);
    }
  });
}

template <bool kIndexed>
cudaError_t LaunchBackward(const PoolCall& call, const void* grad, const int64_t* indices,
                           const IndexChecks& checks, void* grad_x) {
  return VisitDType(call.dtype, [&]<typename T>() {
    if constexpr (kIsFloating<T>) {
      const auto* from = static_cast<const T*>(grad);
      auto* to = static_cast<T*>(grad_x);
      const cudaError_t error = LaunchGather<T, kIndexed>(call, from, indices, checks.tally, to);
      if (error != cudaSuccess || checks.tally == nullptr) return error;
      return LaunchScatter(call, from, indices, checks, to);
    } else {
      return cudaErrorInvalidValue;
    }
  });
}

}  // namespace

cudaError_t LaunchAveragePoolBackward(const PoolCall& call, const void* grad, void* grad_x) {
  return LaunchBackward<false>(call, grad, nullptr, {}, grad_x);
}

cudaError_t LaunchMaxPoolBackward(const PoolCall& call, const void* grad, const int64_t* indices,
                                  const IndexChecks& checks, void* grad_x) {
  if (checks.tally != nullptr) {
    const cudaError_t error = cudaMemsetAsync(checks.tally, 0, sizeof(IndexTally), call.stream);
    if (error != cudaSuccess) return error;
  }
  return LaunchBackward<true>(call, grad, indices, checks, grad_x);
}

}  // namespace tenon::internal::gpu
