// Dispatch's side of trace.h.
#pragma once

#include <atomic>

#include "tenon/core/trace.h"

namespace tenon::internal {

extern std::atomic<bool> any_trace_hook;

inline bool IsTracing() { return any_trace_hook.load(std::memory_order_relaxed); }

void Trace(const TraceEvent& event);

}  // namespace tenon::internal
