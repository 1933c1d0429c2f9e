// From a pooling op's attributes to its windows, one axis at a time.
#pragma once

#include "tenon/core/dims.h"
#include "tenon/core/status.h"
#include "tenon/infermeta/pool_window.h"

namespace tenon::internal {

// How the auto_pad attribute spells each AutoPad.
inline constexpr std::array<std::string_view, 4> kAutoPadNames{"explicit", "valid", "same_upper",
                                                               "same_lower"};

inline std::string_view NameOf(AutoPad mode) {
  const auto index = static_cast<size_t>(mode);
  return index < kAutoPadNames.size() ? kAutoPadNames[index] : "unknown";
}

struct WindowRequest {
  IntSpan kernel_size;
  IntSpan stride;
  IntSpan padding;
  IntSpan dilation;
  bool ceil_mode;
  std::string_view auto_pad;
  // A convolution reads padding as zeros, so its windows need hold nothing else.
  bool reads_padding = false;
};

struct AdaptiveRequest {
  IntSpan output_size;
  // In a gradient's shape -1 is an unknown size. In the attribute it keeps the input's size.
  bool is_from_gradient = false;
};

// `sizes` are the input's spatial ones, and may be unknown.
absl::Status ResolveAxes(IntSpan sizes, const WindowRequest& request, absl::Span<WindowAxis> axes);
absl::Status ResolveAxes(IntSpan sizes, const AdaptiveRequest& request,
                         absl::Span<WindowAxis> axes);

}  // namespace tenon::internal
