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
      origin_ = static_cast<Real>(+*first);
      const Real per_unit = kCells / (static_cast<Real>(past[-1]) - origin_);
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
  int32_t StartOf(int32_t cell) const { return starts_[cell]; }

  int32_t CellOf(T x) const {
    const Real place = (static_cast<Real>(x) - origin_) * per_unit_;
    const Real above_zero = place > 0 ? place : 0;  // NaN gives 0.
    return static_cast<int32_t>(above_zero < last_cell_ ? above_zero : last_cell_);
  }

 private:
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;

  Real origin_ = 0;
  Real per_unit_ = 0;
  Real last_cell_ = kCells - 1;  // Beside a constant, GCC would branch.
  int64_t span_;
  std::array<int32_t, kCells> starts_{};
};

// A fixed count, so that the compiler makes vectors of all but the table lookups. Every search
// takes one step before any takes the next, so that none waits on a load or a branch.
template <int kCount, typename T>
void SearchGroup(EdgeList<T> list, const EdgeGuide<T>* guide, const T* __restrict x,
                 int32_t* __restrict slots) {
  if (guide != nullptr) {
    for (int i = 0; i < kCount; ++i) slots[i] = guide->CellOf(x[i]);
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) slots[i] = guide->StartOf(slots[i]);
  } else {
    std::fill_n(slots, kCount, 0);
  }
  for (int64_t size = guide != nullptr ? guide->span() : list.bins; size > 1; size -= size / 2) {
    const auto half = static_cast<int32_t>(size / 2);
    std::array<T, kCount> middles;
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) middles[i] = (list.edges + half)[slots[i]];
    for (int i = 0; i < kCount; ++i) slots[i] += -int32_t{middles[i] <= x[i]} & half;
  }
  const T first = std::max(list.edges[0], std::numeric_limits<T>::lowest());
  const T last = std::min(list.edges[list.bins], std::numeric_limits<T>::max());
  const auto bins = static_cast<int32_t>(list.bins);
  for (int i = 0; i < kCount; ++i) {
    const int32_t counted = -int32_t{x[i] >= first} & -int32_t{x[i] <= last};
    slots[i] = (slots[i] & counted) | (bins & ~counted);
  }
}

template <typename T>
void SearchEdges(EdgeList<T> list, const EdgeGuide<T>* guide, const T* x, int64_t count,
                 int32_t* slots) {
  constexpr int kGroup = 64;
  int64_t i = 0;
  for (; i + kGroup <= count; i += kGroup) SearchGroup<kGroup>(list, guide, x + i, slots + i);
  for (; i < count; ++i) SearchGroup<1>(list, guide, x + i, slots + i);
}

}  // namespace tenon::internal
