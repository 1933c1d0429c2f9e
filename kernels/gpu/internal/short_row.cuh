// The Row of rows.cuh for a dense row of at most one chunk, which its warp holds in registers.
#pragma once

#include "tenon/kernels/gpu/internal/words.cuh"
#include "tenon/kernels/gpu/rows.cuh"

namespace tenon::internal::gpu {

// A position in a short row. Its turn is a constant once loops are unrolled.
struct Place {
  // From anything laid out as the row is.
  template <typename T>
  __device__ __forceinline__ float In(const T* row, float otherwise) const {
    const uintptr_t own = std::bit_cast<uintptr_t>(row) + threadIdx.x % kWarpSize * sizeof(T);
    const auto* bits = Pinned(std::bit_cast<const BitsOf<T>*>(own));
    uint32_t word = std::bit_cast<BitsOf<T>>(ConvertValue<T>(otherwise));
    if (exists) word = bits[turn * kWarpSize];
    return ConvertValue<float>(Words{{word}}.Get<T>(0));
  }

  int turn;
  bool exists;
};

template <typename T, int kPerLane>
class ShortRow {
 public:
  using Value = float;

  struct Kept {
    __device__ __forceinline__ float operator()(Place place) const { return values[place.turn]; }

    float values[kPerLane];
  };

  // Places past the end repeat the first element, which changes no maximum.
  __device__ __forceinline__ ShortRow(const T* x, int length, T* out)
      : first_(ConvertValue<float>(*x)),
        length_(length),
        left_(length - static_cast<int>(threadIdx.x) % kWarpSize),
        out_(out),
        x_(Keep([&](Place place) { return place.In(x, first_); })) {}

  __device__ __forceinline__ int length() const { return length_; }
  __device__ __forceinline__ float front() const { return first_; }
  __device__ __forceinline__ float operator[](Place place) const { return x_(place); }

  template <typename Term>
  __device__ __forceinline__ Kept Keep(const Term& term) const {
    Kept kept;
    TENON_GPU_UNROLLED
    for (int turn = 0; turn < kPerLane; ++turn) kept.values[turn] = term(At(turn));
    return kept;
  }

  template <typename Term>
  __device__ __forceinline__ float Sum(const Term& term) const {
    float own = 0;
    TENON_GPU_UNROLLED
    for (int turn = 0; turn < kPerLane; ++turn) {
      if (At(turn).exists) own = Joined<float>(Reducer::kSum, own, term(At(turn)));
    }
    return FoldWarp(Reducer::kSum, own);
  }

  template <typename Term>
  __device__ __forceinline__ float Max(const Term& term) const {
    float own = term(At(0));
    TENON_GPU_UNROLLED
    for (int turn = 1; turn < kPerLane; ++turn)
      own = Joined<float>(Reducer::kMax, own, term(At(turn)));
    return FoldWarp(Reducer::kMax, own);
  }

  template <typename Result>
  __device__ __forceinline__ void Fill(const Result& result) const {
    const Kept results = Keep(result);
    T* own = Pinned(out_ + threadIdx.x % kWarpSize);
    TENON_GPU_UNROLLED
    for (int turn = 0; turn < kPerLane; ++turn) {
      const T rounded = ConvertValue<T>(results.values[turn]);
      if (At(turn).exists) own[turn * kWarpSize] = rounded;
    }
  }

 private:
  // A row that fits half as many registers has a kernel of its own, unless it is of the shortest.
  __device__ __forceinline__ Place At(int turn) const {
    return {turn, (kPerLane > 8 && turn < kPerLane / 2) || turn * kWarpSize < left_};
  }

  float first_;
  int length_;
  int left_;
  T* out_;
  Kept x_;
};

// Evenly spaced dense rows, in elements.
template <typename Body>
struct ShortRowParams {
  const void* x;
  void* out;
  int64_t rows;
  std::array<int64_t, 2> steps;
  int length;
  Body body;
};

template <typename T, int kPerLane, typename Body>
__global__ void __launch_bounds__(kBlockSize, 2)
    RunShortRows(const __grid_constant__ ShortRowParams<Body> params) {
  const int64_t row = ThreadInGrid() / kWarpSize;
  if (row >= params.rows) return;
  params.body(ShortRow<T, kPerLane>(static_cast<const T*>(params.x) + row * params.steps[0],
                                    params.length,
                                    static_cast<T*>(params.out) + row * params.steps[1]));
}

inline bool AreShortRows(const RowWalk& walk, DType dtype) {
  return dtype != DType::kFloat64 && walk.rows.rank <= 1 && walk.elements.rank == 1 &&
         walk.elements.innermost().strides == std::array<int64_t, 2>{1, 1} &&
         walk.elements.count <= kSumChunk;
}

template <typename T, typename Body>
cudaError_t ForEachShortRow(const RowWalk& walk, const T* x, T* out, const Body& body,
                            cudaStream_t stream) {
  const auto length = static_cast<int>(walk.elements.count);
  auto* kernel = RunShortRows<T, 32, Body>;
  if (length <= 16 * kWarpSize) kernel = RunShortRows<T, 16, Body>;
  if (length <= 8 * kWarpSize) kernel = RunShortRows<T, 8, Body>;
  return Launch(kernel, Grid::Covering(walk.rows.count * kWarpSize), stream,
                {x, out, walk.rows.count, walk.rows.innermost().strides, length, body});
}

}  // namespace tenon::internal::gpu
