// Which tap wins a max pool's window.
#pragma once

namespace tenon::internal::functors {

// Whether `value` displaces `best`, an earlier tap in row-major order. So among equals the first
// wins, and among NaNs the last.
template <typename T>
constexpr bool Displaces(T value, T best) {
  return value > best || value != value;  // NOLINT(misc-redundant-expression): the NaN test.
}

}  // namespace tenon::internal::functors
