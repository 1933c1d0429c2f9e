// Max pools of 3x3 and 3x3x3 windows. A thread slides over a small box of outputs, one axis at a
// time in registers, so neighbouring windows share their loads and comparisons. There is no loop
// and no test of a border: a tap in the padding is clamped to one that its window holds anyway.
#include "tenon/kernels/functors/pooling.h"
#include "tenon/kernels/gpu/internal/pool_lanes.cuh"

namespace tenon::internal::gpu {
namespace {

constexpr int kSide = 3;

// Of one float, or of each of two halves. NaN wins.
template <typename T>
__device__ __forceinline__ uint32_t LargerBits(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) asm("max.NaN.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (std::is_same_v<T, Float16>) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (std::is_same_v<T, BFloat16>) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  Words larger;
  for (int i = 0; i < int{4 / sizeof(T)}; ++i) {
    const T first = Words{{a}}.Get<T>(i);
    const T second = Words{{b}}.Get<T>(i);
    larger.Set(i, functors::Displaces<float>(second, first) ? second : first);
  }
  return larger.word[0];
#endif
}

// A thread's outputs. kBytes is one element, or a vector of channels.
template <int kElementBytes, int kBoxDepth, int kBoxHeight, int kBoxWidth, int kWindowStride>
struct Box {
  static constexpr int kBytes = kElementBytes;
  static constexpr int kDepth = kBoxDepth;  // 1 where windows have no depth.
  static constexpr int kHeight = kBoxHeight;
  static constexpr int kWidth = kBoxWidth;
  static constexpr int kStride = kWindowStride;
  static constexpr int kWindowDepth = kDepth == 1 ? 1 : kSide;

  static constexpr int Reach(int outputs) { return (outputs - 1) * kStride + kSide; }
};

struct SlidingParams {
  struct Axis {
    // Where tap `i` of the windows from `first` on is, in bytes.
    __device__ __forceinline__ uint32_t Tap(int first, int stride, int i) const {
      return std::min(std::max(first * stride + i - pad, 0), input - 1) * input_step;
    }

    Divider<int32_t> boxes;
    int32_t input;
    int32_t output;
    int32_t pad;
    uint32_t input_step;
    uint32_t output_step;
  };

  const std::byte* x;
  std::byte* values;
  int32_t count;
  Divider<int32_t> vectors;  // In a pixel.
  std::array<Axis, 3> axes;
  int64_t input_image;
  int64_t output_image;
};

template <typename T, typename B>
__device__ __forceinline__ Words LargerWords(Words a, const Words& b) {
  TENON_GPU_UNROLLED
  for (int k = 0; 4 * k < B::kBytes; ++k) a.word[k] = LargerBits<T>(a.word[k], b.word[k]);
  return a;
}

// Of the taps of the `window`th window along an axis. Two neighbours compare the pair that they
// share first, so the compiler does that once.
template <typename T, typename B>
__device__ __forceinline__ Words Largest(const Words* taps, int window, int step) {
  const Words* own = taps + window * B::kStride * step;
  if (window % 2 == 0)
    return LargerWords<T, B>(own[0], LargerWords<T, B>(own[step], own[2 * step]));
  return LargerWords<T, B>(LargerWords<T, B>(own[0], own[step]), own[2 * step]);
}

template <typename T, typename B>
__global__ void __launch_bounds__(kBlockSize, B::kWidth == 4 ? 1 : 2)
    SlidingMax(const __grid_constant__ SlidingParams params) {
  constexpr int kSlices = B::kDepth + B::kWindowDepth - 1;
  constexpr int kRows = B::Reach(B::kHeight);
  constexpr int kColumns = B::Reach(B::kWidth);
  constexpr int kArea = B::kHeight * B::kWidth;
  const auto& [depth, height, width] = params.axes;
  if (ThreadInGrid() >= params.count) return;
  auto image = static_cast<int32_t>(ThreadInGrid());
  const int channel = params.vectors.Peel(image) * B::kBytes;
  const int w = width.boxes.Peel(image) * B::kWidth;
  const int h = height.boxes.Peel(image) * B::kHeight;
  const int d = depth.boxes.Peel(image) * B::kDepth;
  const std::byte* x = params.x + (image * params.input_image + channel);
  std::byte* values = params.values + (image * params.output_image + channel) +
                      (d * depth.output_step + h * height.output_step + w * width.output_step);
  const std::byte* columns[kColumns];
  TENON_GPU_UNROLLED
  for (int i = 0; i < kColumns; ++i) columns[i] = Pinned(x + width.Tap(w, B::kStride, i));

  Words planes[kSlices * kArea];
  TENON_GPU_UNROLLED
  for (int slice = 0; slice < kSlices; ++slice) {
    Words rows[kRows * B::kWidth];
    TENON_GPU_UNROLLED
    for (int row = 0; row < kRows; ++row) {
      const uint32_t offset = depth.Tap(d, 1, slice) + height.Tap(h, B::kStride, row);
      Words taps[kColumns];
      TENON_GPU_UNROLLED
      for (int i = 0; i < kColumns; ++i) taps[i] = Words::Load(columns[i] + offset, B::kBytes);
      TENON_GPU_UNROLLED
      for (int i = 0; i < B::kWidth; ++i) rows[row * B::kWidth + i] = Largest<T, B>(taps, i, 1);
    }
    const int done = slice + 1 - B::kWindowDepth;
    TENON_GPU_UNROLLED
    for (int i = 0; i < kArea; ++i) {
      const int row = i / B::kWidth;
      const int column = i % B::kWidth;
      planes[slice * kArea + i] = Largest<T, B>(rows + column, row, B::kWidth);
      if (done < 0) continue;
      const Words largest =
          B::kWindowDepth == 1 ? planes[i] : Largest<T, B>(planes + i, done, kArea);
      std::byte* line = values + (done * depth.output_step + row * height.output_step);
      if (d + done < depth.output && h + row < height.output && w + column < width.output)
        largest.Store(line + column * B::kBytes, B::kBytes);
    }
  }
}

template <typename T, typename B>
cudaError_t LaunchBoxes(const PoolCall& call, const void* x, void* values) {
  static_assert(B::kBytes == sizeof(T) || B::kWidth == 1, "a box's columns are neighbours");
  const std::array box{B::kDepth, B::kHeight, B::kWidth};
  const int64_t pixel = call.inner() * sizeof(T);
  SlidingParams params{static_cast<const std::byte*>(x),
                       static_cast<std::byte*>(values),
                       0,
                       Divider<int32_t>(pixel / B::kBytes),
                       {},
                       pixel,
                       pixel};
  int64_t count = call.outer() * (pixel / B::kBytes);
  for (int i = 2; i >= 0; --i) {
    const WindowAxis& axis = call.window.axes[i];
    const int64_t boxes = CeilDiv(axis.output, box[i]);
    params.axes[i] = {Divider<int32_t>(boxes),
                      static_cast<int32_t>(axis.input),
                      static_cast<int32_t>(axis.output),
                      static_cast<int32_t>(axis.pad_begin),
                      static_cast<uint32_t>(params.input_image),
                      static_cast<uint32_t>(params.output_image)};
    params.input_image *= axis.input;
    params.output_image *= axis.output;
    count *= boxes;
  }
  params.count = static_cast<int32_t>(count);
  return Launch(SlidingMax<T, B>, Grid::Covering(count), call.stream, params);
}

template <typename T>
cudaError_t LaunchSliding(const PoolCall& call, const void* x, void* values) {
  const bool has_depth = call.window.axes[0].kernel != 1;
  const bool skips = call.window.axes[2].stride == 2;
  if (call.inner() == 1) {
    if (has_depth) return LaunchBoxes<T, Box<sizeof(T), 3, 4, 4, 1>>(call, x, values);
    if (skips) return LaunchBoxes<T, Box<sizeof(T), 1, 4, 2, 2>>(call, x, values);
    return LaunchBoxes<T, Box<sizeof(T), 1, 8, 2, 1>>(call, x, values);
  }
  if (has_depth) return LaunchBoxes<T, Box<kVectorBytes, 2, 2, 1, 1>>(call, x, values);
  if (skips) return LaunchBoxes<T, Box<kVectorBytes, 1, 2, 1, 2>>(call, x, values);
  return LaunchBoxes<T, Box<kVectorBytes, 1, 4, 1, 1>>(call, x, values);
}

}  // namespace

bool SuitsSlidingMax(const PoolCall& call, const void* x, const void* values) {
  const auto& [depth, height, width] = call.window.axes;
  const auto slides = [&](const WindowAxis& axis) {
    return !axis.uneven && axis.kernel == kSide && axis.dilation == 1 &&
           axis.stride == width.stride;
  };
  const int64_t pixel = call.inner() * SizeOf(call.dtype);
  const auto starts = reinterpret_cast<uintptr_t>(x) | reinterpret_cast<uintptr_t>(values) | pixel;
  const bool is_flat = depth.input == 1 && depth.output == 1 && depth.kernel == 1;
  const int64_t plane = std::max(call.window.input_plane(), call.window.output_plane());
  return IsFloating(call.dtype) && SizeOf(call.dtype) <= 4 && slides(height) && slides(width) &&
         (is_flat ? width.stride <= 2 : slides(depth) && width.stride == 1) &&
         (call.inner() == 1 || starts % kVectorBytes == 0) && IsNarrow(call) &&
         IsNarrow(plane * pixel);
}

cudaError_t LaunchSlidingMax(const PoolCall& call, const void* x, void* values) {
  if (call.dtype == DType::kFloat16) return LaunchSliding<Float16>(call, x, values);
  if (call.dtype == DType::kBFloat16) return LaunchSliding<BFloat16>(call, x, values);
  return LaunchSliding<float>(call, x, values);
}

}  // namespace tenon::internal::gpu
