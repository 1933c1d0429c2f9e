// WindowAxis for device code: the same answers, in 32 bits where they fit, and with no division.
#pragma once

#include <algorithm>

#include "tenon/infermeta/pool_window.h"
#include "tenon/kernels/gpu/internal/divider.h"

namespace tenon::internal::gpu {

template <typename Index>
class PoolAxis {
 public:
  struct Range {
    Index begin;
    Index end;
  };

  PoolAxis(const WindowAxis& axis, bool count_include_pad)
      : input_(axis.input),
        output_(axis.output),
        stride_(axis.stride),
        dilation_(axis.dilation),
        extent_(static_cast<Index>(axis.extent())),
        pad_begin_(static_cast<Index>(axis.pad_begin)),
        padded_end_(static_cast<Index>(axis.input + axis.pad_end)),
        uneven_(axis.uneven),
        counts_padding_(count_include_pad && !axis.uneven) {}

  constexpr Index input() const { return input_.divisor(); }
  constexpr Index output() const { return output_.divisor(); }
  constexpr Index dilation() const { return dilation_.divisor(); }

  // The input positions from `begin`, at dilation(), that lie before `end`.
  constexpr Range TapsOf(Index window) const {
    if (uneven_) {
      return {output_.Divide(window * input()), Ceil((window + 1) * input(), output_)};
    }
    const Index start = Start(window);
    const Index skipped = Ceil(std::max<Index>(-start, 0), dilation_);
    return {start + skipped * dilation(), std::min<Index>(start + extent_, input())};
  }

  // As PoolWindow::CountedTaps.
  constexpr Index CountedTaps(Index window) const {
    const Index start = Start(window);
    const Range taps = counts_padding_ ? Range{start, std::min<Index>(start + extent_, padded_end_)}
                                       : TapsOf(window);
    return Ceil(taps.end - taps.begin, dilation_);
  }

  // With dilation, some of these have no tap on `position`: see HasTapOn.
  constexpr Range WindowsOver(Index position) const {
    if (uneven_) {
      return {input_.Divide(position * output()), Ceil((position + 1) * output(), input_)};
    }
    const Index padded = position + pad_begin_;
    return {Ceil(std::max<Index>(padded - extent_ + 1, 0), stride_),
            std::min<Index>(stride_.Divide(padded) + 1, output())};
  }

  // For one of WindowsOver(position).
  constexpr bool HasTapOn(Index window, Index position) const {
    Index distance = position - Start(window);
    return dilation() == 1 || dilation_.Peel(distance) == 0;
  }

 private:
  static constexpr Index Ceil(Index dividend, const Divider<Index>& by) {
    return by.Divide(dividend + by.divisor() - 1);
  }

  constexpr Index Start(Index window) const { return window * stride_.divisor() - pad_begin_; }

  Divider<Index> input_;
  Divider<Index> output_;
  Divider<Index> stride_;
  Divider<Index> dilation_;
  Index extent_;
  Index pad_begin_;
  Index padded_end_;
  bool uneven_;
  bool counts_padding_;
};

}  // namespace tenon::internal::gpu
