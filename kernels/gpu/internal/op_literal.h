#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace tenon::internal::gpu {

// An op's name as a template argument. Bad data is reported long after its call has returned, so
// the kernel itself must say whose it was.
template <size_t kSize>
struct OpLiteral {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a string literal is one.
  consteval OpLiteral(const char (&name)[kSize]) { std::copy_n(name, kSize, text.begin()); }

  std::array<char, kSize> text{};
};

}  // namespace tenon::internal::gpu
