// What the hooks of the debugging aids share.
#pragma once

#include <algorithm>

#include "absl/strings/str_join.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/trace.h"

namespace tenon::debug::internal {

// Set while an aid makes calls of its own, which are not the host's and which no aid watches.
inline thread_local bool is_checking = false;

// A hook that runs `watch` on the host's calls.
template <typename Watch>
ScopedTrace::Hook OnHostsCalls(const Watch& watch) {
  return [watch](const TraceEvent& event) {
    if (is_checking) return;
    struct Checking {
      Checking() { is_checking = true; }
      ~Checking() { is_checking = false; }
    } checking;
    watch(event);
  };
}

// Whether the call may have written over `input`, whose values are then gone.
inline bool WasOverwritten(const Operand& input, const TraceEvent& event) {
  const Tensor* tensor = input.tensor();
  return tensor != nullptr && std::ranges::any_of(event.outputs, [&](const Tensor* out) {
           return tenon::internal::MayOverlap(*tensor, *out);
         });
}

// "add(float32[2, 3], 1) by (cpu, any, float32)"
inline std::string Describe(const TraceEvent& event) {
  return absl::StrCat(event.op, "(", absl::StrJoin(event.inputs, ", "), ") by ", event.kernel);
}

}  // namespace tenon::debug::internal
