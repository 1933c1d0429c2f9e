// Pooling geometry, resolved once so that no backend reinterprets an attribute.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tenon {

// kSameUpper and kSameLower pad to give ceil(size / stride) outputs, with an odd element of padding
// at the end or at the beginning.
enum class AutoPad : uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

// The windows along one axis. Each holds at least one input element, and no sum of these overflows.
struct WindowAxis {
  // The taps of one window that fall on the input.
  struct Taps {
    int64_t first;  // An input position; the others follow at `dilation`.
    int64_t count;
  };

  constexpr int64_t extent() const { return (kernel - 1) * dilation + 1; }

  // Where a window's first tap lies; negative in the padding.
  constexpr int64_t Start(int64_t window) const { return window * stride - pad_begin; }

  constexpr Taps TapsOf(int64_t window) const {
    const int64_t start = Start(window);
    const int64_t end = std::min(start + extent(), input);
    if (dilation == 1) return {std::max<int64_t>(start, 0), end - std::max<int64_t>(start, 0)};
    const int64_t first = start >= 0 ? start : dilation - 1 - (-start - 1) % dilation;
    return {first, (end - first + dilation - 1) / dilation};
  }

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  // What was asked for. Under ceil_mode the last window may hang over it.
  int64_t pad_end = 0;
};

// Any pooling as a three-dimensional one: axes that the op lacks come first and have size 1.
struct PoolWindow {
  static constexpr std::string_view kGeometryName = "PoolWindow";

  int spatial_rank = 0;
  int64_t batch = 1;  // 1 for an input with no batch dim.
  int64_t channels = 1;
  std::array<WindowAxis, 3> axes;  // Depth, height, width.
};

}  // namespace tenon
