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

  // Windows [begin, end).
  struct Windows {
    int64_t begin;
    int64_t end;
  };

  constexpr int64_t extent() const { return (kernel - 1) * dilation + 1; }

  // Where a window's first tap lies; negative in the padding.
  constexpr int64_t Start(int64_t window) const {
    return uneven ? window * input / output : window * stride - pad_begin;
  }

  constexpr Taps TapsOf(int64_t window) const {
    const int64_t start = Start(window);
    if (uneven) return {start, ((window + 1) * input + output - 1) / output - start};
    const int64_t end = std::min(start + extent(), input);
    if (dilation == 1) return {std::max<int64_t>(start, 0), end - std::max<int64_t>(start, 0)};
    const int64_t first = start >= 0 ? start : dilation - 1 - (-start - 1) % dilation;
    return {first, (end - first + dilation - 1) / dilation};
  }

  // The taps that fall on the input or its padding, and not on what ceil_mode hangs over.
  constexpr int64_t PaddedTapsOf(int64_t window) const {
    if (uneven) return TapsOf(window).count;
    const int64_t room = input + pad_end - Start(window);
    return room >= extent() ? kernel : (room + dilation - 1) / dilation;
  }

  // The windows whose extent covers an input position. With dilation, some may have no tap on it.
  constexpr Windows WindowsOver(int64_t position) const {
    if (uneven) return {position * output / input, ((position + 1) * output + input - 1) / input};
    const int64_t padded = position + pad_begin;
    const int64_t begin = padded < extent() ? 0 : (padded - extent()) / stride + 1;
    return {std::min(begin, output), std::min(padded / stride + 1, output)};
  }

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  // What was asked for. Under ceil_mode the last window may hang over it.
  int64_t pad_end = 0;
  // Set for adaptive windows that no kernel size and stride describe. `kernel` is then an upper
  // bound, and `stride` a lower one that is at least 1.
  bool uneven = false;
};

// Any pooling as a three-dimensional one: axes that the op lacks come first and have size 1.
struct PoolWindow {
  static constexpr std::string_view kGeometryName = "PoolWindow";

  // An average's divisor is the product of these over the axes, unless it is overridden.
  constexpr int64_t CountedTaps(const WindowAxis& axis, int64_t window) const {
    return count_include_pad ? axis.PaddedTapsOf(window) : axis.TapsOf(window).count;
  }

  // What the sum of the window at (d, h, w) is divided by.
  constexpr double Divisor(int64_t d, int64_t h, int64_t w) const {
    if (divisor_override != 0) return static_cast<double>(divisor_override);
    return static_cast<double>(CountedTaps(axes[0], d)) *
           static_cast<double>(CountedTaps(axes[1], h)) *
           static_cast<double>(CountedTaps(axes[2], w));
  }

  // The elements in one channel of the input, and of the pooled result.
  constexpr int64_t input_plane() const { return axes[0].input * axes[1].input * axes[2].input; }
  constexpr int64_t output_plane() const {
    return axes[0].output * axes[1].output * axes[2].output;
  }

  int spatial_rank = 0;
  int64_t batch = 1;  // 1 for an input with no batch dim.
  int64_t channels = 1;
  std::array<WindowAxis, 3> axes;  // Depth, height, width.
  // For averages.
  bool count_include_pad = true;
  int64_t divisor_override = 0;  // 0 for none.
};

}  // namespace tenon
