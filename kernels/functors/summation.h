// The orders in which exact results are summed, one term at a time. docs/semantics.md states them.
// T is float, double, or an unsigned integer, which wraps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tenon {

inline constexpr int kSumLanes = 32;
inline constexpr int64_t kSumChunk = 1024;
inline constexpr int64_t kCumsumBlock = 256;
inline constexpr int64_t kProductBlock = 256;

// `sum`. Term i of a chunk joins lane i % kSumLanes, and the upper half of the lanes is added to
// the lower until one is left. The chunks' sums are summed in the same way.
template <typename T>
class OrderedSum {
 public:
  OrderedSum() {}  // NOLINT(modernize-use-equals-default): a lane is set when it is first used.

  void Add(T term) {
    for (int level = 0; Push(level, term) == kSumChunk; ++level) term = Fold(level);
  }

  // It then starts again from nothing.
  T Take() {
    T total = 0;
    bool has_total = false;
    for (int level = 0; level < kLevels; ++level) {
      if (counts_[level] == 0) continue;
      if (has_total) Push(level, total);
      total = Fold(level);
      has_total = true;
    }
    return total;
  }

 private:
  static constexpr int kLevels = 7;  // For 2^63 terms.

  int Push(int level, T term) {
    const int index = counts_[level]++;
    T& lane = lanes_[level][index % kSumLanes];
    lane = (index < kSumLanes ? T{0} : lane) + term;
    return index + 1;
  }

  T Fold(int level) {
    std::array<T, kSumLanes>& lanes = lanes_[level];
    int used = std::min<int>(counts_[level], kSumLanes);
    counts_[level] = 0;
    for (int half = kSumLanes / 2; half > 0; half /= 2) {
      for (; used > half; --used) lanes[used - 1 - half] += lanes[used - 1];
    }
    return lanes[0];
  }

  std::array<int16_t, kLevels> counts_{};
  std::array<std::array<T, kSumLanes>, kLevels> lanes_;
};

// `cumsum`. Each result is its block's running sum, added to the cumsum of the earlier blocks'
// sums.
template <typename T>
class RunningSum {
 public:
  constexpr T Add(T term) {
    const T result = base_[0] + (own_[0] += term);
    if (++count_ % kCumsumBlock == 0) Carry<1>(count_ / kCumsumBlock);
    return result;
  }

 private:
  // The top level's one block has no end.
  static constexpr int kLevels = 4;

  template <int kLevel>
  constexpr void Carry(int64_t blocks) {
    base_[kLevel - 1] = base_[kLevel] + (own_[kLevel] += own_[kLevel - 1]);
    own_[kLevel - 1] = 0;
    if constexpr (kLevel + 1 < kLevels) {
      if (blocks % kCumsumBlock == 0) Carry<kLevel + 1>(blocks / kCumsumBlock);
    }
  }

  int64_t count_ = 0;
  std::array<T, kLevels> own_{};
  std::array<T, kLevels> base_{};
};

// One element of a product: the sum of x(i) * y(i) over i below `length`. Each block is one chain
// of fused multiply-adds from zero, and each later block is added to the first, in order.
template <typename T>
constexpr T OrderedDot(int64_t length, const auto& x, const auto& y) {
  T total = 0;
  for (int64_t first = 0; first < length; first += kProductBlock) {
    T chain = 0;
    for (int64_t i = first; i < std::min(length, first + kProductBlock); ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        chain = std::fma(x(i), y(i), chain);
      } else {
        chain += x(i) * y(i);
      }
    }
    total = first == 0 ? chain : total + chain;
  }
  return total;
}

}  // namespace tenon
