// A tensor's elements, numbered in the order in which a kernel visits them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>

#include "tenon/core/dims.h"
#include "tenon/core/dtype.h"
#include "tenon/kernels/gpu/internal/divider.h"
#include "tenon/kernels/gpu/internal/index_width.h"
#include "tenon/kernels/gpu/internal/unroll.h"

namespace tenon::internal::gpu {

// Each operand merges its own axes, so a dense one needs no division, whatever the others are.
class Walk {
 public:
  Walk() = default;

  // It starts as one element.
  Walk(const void* first, DType dtype)
      : first_(static_cast<const std::byte*>(first)), dtype_(dtype), element_size_(SizeOf(dtype)) {}

  // Adds an axis outside those so far. The stride is in elements.
  void Extend(int64_t size, int64_t stride) {
    if (size == 1) return;
    count_ *= size;
    reach_ += (size - 1) * std::abs(stride);
    is_narrow_ = IsNarrow(count_) && IsNarrow(reach_);
    if (outer_size_ > 1 && stride == outer_stride_ * outer_size_) {
      outer_size_ *= size;
      return;
    }
    if (outer_size_ > 1) inner_[inner_rank_++] = {Divider<int64_t>(outer_size_), outer_stride_};
    outer_size_ = size;
    outer_stride_ = stride;
  }

  constexpr DType dtype() const { return dtype_; }
  constexpr int element_size() const { return element_size_; }
  constexpr const std::byte* first() const { return first_; }

  bool IsDense() const { return inner_rank_ == 0 && outer_stride_ == 1; }

  // The length of the one dense row that it goes over again and again, or 0.
  int64_t RepeatedRow() const {
    const bool repeats = inner_rank_ == 1 && inner_[0].stride == 1 && outer_stride_ == 0;
    return repeats ? inner_[0].size.divisor() : 0;
  }

  // Of the runs of `length` elements that start at multiples of `length`: whether each is one
  // element over and over, and whether each is an aligned vector.
  bool RunsRepeat(int length) const { return RunsHaveStride(length, 0); }
  bool RunsAreVectors(int length) const {
    uint64_t starts = reinterpret_cast<uintptr_t>(first_) / element_size_;
    if (inner_rank_ > 0) starts |= outer_stride_;
    for (int axis = 1; axis < inner_rank_; ++axis) starts |= inner_[axis].stride;
    return RunsHaveStride(length, 1) && starts % length == 0;
  }

  // `size` is element_size(), which a kernel may know as a constant.
  constexpr const std::byte* AddressOf(int64_t index, int size) const {
    if (is_narrow_) return first_ + int64_t{OffsetOf(static_cast<int32_t>(index))} * size;
    return first_ + OffsetOf(index) * size;
  }

 private:
  struct Axis {
    Divider<int64_t> size;
    int64_t stride = 0;
  };

  bool RunsHaveStride(int length, int64_t stride) const {
    if (inner_rank_ == 0) return outer_stride_ == stride;
    return inner_[0].stride == stride && inner_[0].size.divisor() % length == 0;
  }

  template <typename Index>
  constexpr Index OffsetOf(Index index) const {
    Index offset = 0;
    TENON_GPU_ROLLED
    for (int axis = 0; axis < inner_rank_; ++axis) {
      offset += inner_[axis].size.As<Index>().Peel(index) * static_cast<Index>(inner_[axis].stride);
    }
    return offset + index * static_cast<Index>(outer_stride_);
  }

  const std::byte* first_ = nullptr;
  DType dtype_ = DType::kFloat32;
  int element_size_ = 0;
  int64_t count_ = 1;
  int64_t reach_ = 0;  // No offset is larger.
  bool is_narrow_ = true;
  // The outermost axis needs no division.
  int64_t outer_size_ = 1;
  int64_t outer_stride_ = 0;
  int inner_rank_ = 0;
  std::array<Axis, kMaxRank - 1> inner_;
};

}  // namespace tenon::internal::gpu
