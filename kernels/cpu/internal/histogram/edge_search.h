// EdgeList::BinOf for blocks of values.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "tenon/kernels/functors/edge_list.h"

namespace tenon::internal {

// Even cells over a list's range, each of which says where a search for its values starts. A
// value's cell never falls as the value grows, however the arithmetic rounds, so its bin is among
// those whose edges share the cell, or the one before.
template <typename T>
class EdgeGuide {
 public:
  static constexpr int kCells = 1024;

  explicit EdgeGuide(EdgeList<T> list) {
    const auto is_finite = [](T edge) { return std::isfinite(static_cast<double>(edge)); };
    const T* const end = list.edges + list.bins + 1;
    const T* const first = std::find_if(list.edges, end, is_finite);
    const T* const past = std::find_if_not(first, end, is_finite);
    if (first != past) {
      origin_ = static_cast<double>(+*first);
      const double per_unit = kCells / (static_cast<double>(past[-1]) - origin_);
      per_unit_ = std::isfinite(per_unit) ? per_unit : 0;
    }
    for (int64_t i = 1; i < list.bins; ++i) ++starts_[CellOf(list.edges[i])];
    span_ = std::ranges::max(starts_) + 1;
    int32_t before = 0;
    for (int32_t& start : starts_) {
      const int32_t own = std::exchange(start, std::min<int64_t>(before, list.bins - span_));
      before += own;
    }
  }

  // How many bins from a value's start may hold it.
  int64_t span() const { return span_; }
  int32_t StartOf(T x) const { return starts_[CellOf(x)]; }

 private:
  int CellOf(T x) const {
    const double place = (static_cast<double>(x) - origin_) * per_unit_;
    return static_cast<int>(std::min(std::max(0.0, place), kCells - 1.0));  // NaN gives 0.
  }

  double origin_ = 0;
  double per_unit_ = 0;
  int64_t span_;
  std::array<int32_t, kCells> starts_{};
};

// Every search takes one step before any takes the next, so that none waits on a load or a branch.
template <typename T>
void SearchEdges(EdgeList<T> list, const EdgeGuide<T>* guide, const T* __restrict x, int64_t count,
                 int32_t* __restrict slots) {
  for (int64_t i = 0; i < count; ++i) slots[i] = guide != nullptr ? guide->StartOf(x[i]) : 0;
  for (int64_t size = guide != nullptr ? guide->span() : list.bins; size > 1; size -= size / 2) {
    const auto half = static_cast<int32_t>(size / 2);
    const T* const middles = list.edges + half;
    for (int64_t i = 0; i < count; ++i) slots[i] += -int32_t{middles[slots[i]] <= x[i]} & half;
  }
  const T first = std::max(list.edges[0], std::numeric_limits<T>::lowest());
  const T last = std::min(list.edges[list.bins], std::numeric_limits<T>::max());
  const auto bins = static_cast<int32_t>(list.bins);
  for (int64_t i = 0; i < count; ++i) {
    const int32_t counted = -int32_t{x[i] >= first} & -int32_t{x[i] <= last};
    slots[i] = (slots[i] & counted) | (bins & ~counted);
  }
}

}  // namespace tenon::internal
