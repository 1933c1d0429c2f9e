// Paddle's pooling windows, whose number and divisors differ from tenon's.
#pragma once

#include <vector>

#include "tenon/ops/dialects/mapping.h"

namespace tenon::internal {

struct PaddleAxis {
  // Of the first `output` windows, how many hold an input element. Paddle keeps the rest too.
  int64_t WindowsOnInput() const;

  // The end padding with which tenon, rounding down, has just those windows.
  int64_t PaddingForWindowsOnInput() const;

  // This axis's factor in an average's divisor. Past the input it is zero or negative.
  int64_t Divisor(int64_t window, bool exclusive) const;

  int64_t input = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t output = 0;
};

// "kernel_size", or the legacy "ksize": whichever the call has, with a value for each axis.
absl::StatusOr<std::string_view> KernelAttribute(const HostCall& call, size_t spatial_rank);

// The windows of a call that is neither global nor adaptive, over these spatial sizes.
absl::StatusOr<std::vector<PaddleAxis>> ResolvePaddleAxes(const HostCall& call, IntSpan sizes);

}  // namespace tenon::internal
