// Which bin a value falls in, where the caller lists the edges.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tenon/core/host_device.h"

namespace tenon::internal {

// `bins + 1` edges of the type that values are compared in.
template <typename T>
struct EdgeList {
  // Whether edge `i + 1` may follow edge `i`. NaN never may.
  constexpr bool IsOrderedAt(int64_t i) const { return edges[i] <= edges[i + 1]; }

  // `bins` for a value that is not counted. Of equal edges, the last one starts the value's bin.
  TENON_HOST_DEVICE int64_t BinOf(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isfinite(x)) return bins;
    }
    if (x < edges[0] || x > edges[bins]) return bins;
    int64_t low = 0;
    for (int64_t size = bins; size > 1; size -= size / 2) {
      low += edges[low + size / 2] <= x ? size / 2 : 0;
    }
    return low;
  }

  // The share of `total` that `count` is, for each unit of the bin's width.
  TENON_HOST_DEVICE double Density(int64_t bin, double count, double total) const {
    if constexpr (std::is_floating_point_v<T>) {
      const double low = edges[bin];
      const double high = edges[bin + 1];
      return std::isinf(high - low) ? count / total / 2 / (high / 2 - low / 2)
                                    : count / total / (high - low);
    } else {
      const uint64_t width =
          static_cast<uint64_t>(+edges[bin + 1]) - static_cast<uint64_t>(+edges[bin]);
      return count / total / static_cast<double>(width);
    }
  }

  const T* edges;
  int64_t bins;
};

}  // namespace tenon::internal
