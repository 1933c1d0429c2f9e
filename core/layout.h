// How elements lie in memory. Dims are always logical (N, C, spatial...), whatever the layout.
#pragma once

#include <cstdint>
#include <string_view>

#include "tenon/core/dims.h"

namespace tenon {

enum class Layout : uint8_t {
  kContiguous,    // Dense and row-major. It wins where channels-last fits too.
  kChannelsLast,  // Dense, with dim 1 innermost. Needs rank 3 or more.
  kStrided,       // Anything else.
  kAny,           // In a kernel's key only: the kernel takes every layout.
};

// Short names for TENON_REGISTER_KERNEL.
inline constexpr Layout kContiguous = Layout::kContiguous;
inline constexpr Layout kChannelsLast = Layout::kChannelsLast;
inline constexpr Layout kAnyLayout = Layout::kAny;

// Strides count elements, not bytes.
Layout LayoutOf(IntSpan shape, IntSpan strides);

// Channels-last strides where `layout` says so, and otherwise contiguous ones.
Dims DenseStrides(IntSpan shape, Layout layout);

// Whether contiguous and channels-last put this shape's elements in the same places.
bool DenseLayoutsCoincide(IntSpan shape);

std::string_view Name(Layout layout);

template <typename Sink>
void AbslStringify(Sink& sink, Layout layout) {
  sink.Append(Name(layout));
}

}  // namespace tenon
