// How threads share out a pooling.
//
// A thread writes one spatial position of a few planes, its lanes. They have the same windows, so
// geometry and loops are paid for once, and each tap gives several independent loads. With channels
// last the lanes are neighbouring channels, read as one vector. Otherwise they are whole planes or
// images apart, and it is a warp's threads that read neighbours.
#pragma once

#include <initializer_list>

#include "tenon/kernels/gpu/internal/index_width.h"
#include "tenon/kernels/gpu/internal/launch.cuh"
#include "tenon/kernels/gpu/internal/pool_axis.h"
#include "tenon/kernels/gpu/internal/pool_kernels.h"
#include "tenon/kernels/gpu/internal/words.cuh"

namespace tenon::internal::gpu {

// Whether every offset, and every step of the geometry, fits 32 bits.
inline bool IsNarrow(const PoolCall& call) {
  const auto fits = [](const WindowAxis& axis) {
    // A warp may stride over a window's taps.
    const int64_t reach = std::max({axis.input, axis.output, axis.pad_begin, axis.pad_end,
                                    axis.extent(), axis.stride, axis.dilation});
    return reach <= INT32_MAX / (4 * kWarpSize) &&
           (!axis.uneven || IsNarrow((axis.input + 1) * (axis.output + 1)));
  };
  return IsNarrow(call.input_count()) && IsNarrow(call.output_count()) &&
         std::ranges::all_of(call.window.axes, fits);
}

// What a kernel is compiled for.
template <typename IndexType, int kLaneCount, bool kLanesAreVector>
struct Mode {
  using Index = IndexType;
  static constexpr int kLanes = kLaneCount;
  static constexpr bool kVector = kLanesAreVector;
};

// Calls `launch.template operator()<Mode>()`. A vector is 16 bytes of T, but of kMostInVector lanes
// at most. 64-bit offsets take twice the registers and are rare, so they get two lanes, apart.
// Null tensors are those that the call lacks.
template <typename T, int kMostInVector, int kLanesApart, typename Launcher>
cudaError_t WithMode(const PoolCall& call, std::initializer_list<const void*> tensors,
                     const Launcher& launch) {
  constexpr int kInVector = std::min<int>(kVectorBytes / sizeof(T), kMostInVector);
  const auto is_aligned = [](const void* tensor) {
    return reinterpret_cast<uintptr_t>(tensor) % kVectorBytes == 0;
  };
  if (!IsNarrow(call)) return launch.template operator()<Mode<int64_t, 2, false>>();
  if (call.inner() % kInVector == 0 && std::ranges::all_of(tensors, is_aligned)) {
    return launch.template operator()<Mode<int32_t, kInVector, true>>();
  }
  return launch.template operator()<Mode<int32_t, sizeof(T) == 8 ? 4 : kLanesApart, false>>();
}

// Where one thread's lanes are in a tensor. Only the first `count` exist.
template <typename M>
struct Lanes {
  template <typename T, typename C>
  __device__ __forceinline__ void Store(T* tensor, const C (&values)[M::kLanes]) const {
    T* to = tensor + first;
    constexpr int kEach = M::kVector ? std::min<int>(M::kLanes, kVectorBytes / sizeof(T)) : 1;
    TENON_GPU_UNROLLED
    for (int lane = 0; lane < M::kLanes; lane += kEach) {
      Words words;
      TENON_GPU_UNROLLED
      for (int i = 0; i < kEach; ++i) words.Set(i, ConvertValue<T>(values[lane + i]));
      if (M::kVector || lane < count)
        words.Store(to + lane * (M::kVector ? 1 : step), kEach * sizeof(T));
    }
  }

  typename M::Index first;
  typename M::Index step;
  int count;
};

// Reads a tap of each lane. Lanes that do not exist repeat the last one that does.
template <typename T, typename M>
class LaneReader {
  static constexpr int kEach = M::kVector ? std::min<int>(M::kLanes, kVectorBytes / sizeof(T)) : 1;
  static constexpr int kLoads = M::kLanes / kEach;

 public:
  struct Taps {
    template <typename C>
    __device__ __forceinline__ C Get(int lane) const {
      return ConvertValue<C>(loaded[lane / kEach].template Get<T>(lane % kEach));
    }

    Words loaded[kLoads];
  };

  __device__ __forceinline__ LaneReader(const T* tensor, const Lanes<M>& lanes) {
    TENON_GPU_UNROLLED
    for (int i = 0; i < kLoads; ++i) {
      planes_[i] =
          Pinned(tensor + (lanes.first +
                           (M::kVector ? i * kEach : std::min(i, lanes.count - 1) * lanes.step)));
    }
  }

  // `offset` is from a plane's first element.
  __device__ __forceinline__ Taps Load(std::make_unsigned_t<typename M::Index> offset) const {
    Taps taps;
    TENON_GPU_UNROLLED
    for (int i = 0; i < kLoads; ++i)
      taps.loaded[i] = Words::Load(planes_[i] + offset, kEach * sizeof(T));
    return taps;
  }

 private:
  const T* planes_[kLoads];
};

template <typename M>
struct Item {
  typename M::Index d;
  typename M::Index h;
  typename M::Index w;
  Lanes<M> read;     // At its planes' first elements.
  Lanes<M> written;  // At (d, h, w).
};

enum class Direction : uint8_t { kForward, kBackward };

template <typename M>
class PoolItems {
  using Index = typename M::Index;
  static constexpr int kLanes = M::kLanes;

 public:
  PoolItems(const PoolCall& call, Direction direction)
      : depth(call.window.axes[0], call.window.count_include_pad),
        height(call.window.axes[1], call.window.count_include_pad),
        width(call.window.axes[2], call.window.count_include_pad),
        inner(static_cast<Index>(call.inner())),
        outer_(static_cast<Index>(call.outer())),
        across_inner_(M::kVector || (outer_ < kLanes && outer_ < inner)),
        inner_items_(across_inner_ ? CeilDiv(inner, kLanes) : inner) {
    const bool forward = direction == Direction::kForward;
    const PoolWindow& window = call.window;
    for (int axis = 0; axis < 3; ++axis) {
      sizes_[axis] = Divider<Index>(forward ? window.axes[axis].output : window.axes[axis].input);
    }
    const int64_t written_plane = forward ? window.output_plane() : window.input_plane();
    read_image_ =
        static_cast<Index>((forward ? window.input_plane() : window.output_plane()) * inner);
    written_image_ = static_cast<Index>(written_plane * inner);
    count =
        (across_inner_ ? outer_ : CeilDiv(outer_, kLanes)) * written_plane * inner_items_.divisor();
  }

  // Threads past the end get the last item, so that they can take part in their warp's shuffles.
  __device__ __forceinline__ Item<M> operator[](int64_t number) const {
    auto image = static_cast<Index>(std::min(number, count - 1));
    Index channel = inner_items_.Peel(image);
    const Index w = sizes_[2].Peel(image);
    const Index h = sizes_[1].Peel(image);
    const Index d = sizes_[0].Peel(image);
    const bool across_inner = M::kVector || across_inner_;
    channel *= across_inner ? kLanes : 1;
    image *= across_inner ? 1 : kLanes;
    const auto lanes =
        static_cast<int>(std::min<Index>(across_inner ? inner - channel : outer_ - image, +kLanes));
    const Index position = (d * sizes_[1].divisor() + h) * sizes_[2].divisor() + w;
    return {d,
            h,
            w,
            {image * read_image_ + channel, across_inner ? 1 : read_image_, lanes},
            {image * written_image_ + position * inner + channel, across_inner ? 1 : written_image_,
             lanes}};
  }

  PoolAxis<Index> depth;
  PoolAxis<Index> height;
  PoolAxis<Index> width;
  Index inner;
  int64_t count = 0;

 private:
  Index outer_;
  bool across_inner_;
  Divider<Index> inner_items_;
  Divider<Index> sizes_[3];  // Of the tensor that is written.
  Index read_image_ = 0;
  Index written_image_ = 0;
};

}  // namespace tenon::internal::gpu
