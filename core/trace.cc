#include <glog/logging.h>

#include <mutex>
#include <vector>

#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/tracing.h"

namespace tenon {
namespace {

using Hooks = std::vector<std::shared_ptr<const ScopedTrace::Hook>>;

struct Installed {
  std::mutex& mutex = internal::ForkSafeMutex<Installed>();
  Hooks hooks;
};

Installed& InstalledHooks() {
  static auto* const installed = new Installed;
  return *installed;
}

}  // namespace

std::atomic<bool> internal::any_trace_hook = false;

ScopedTrace::ScopedTrace(Hook hook) : hook_(std::make_shared<const Hook>(std::move(hook))) {
  Installed& installed = InstalledHooks();
  const std::scoped_lock lock(installed.mutex);
  installed.hooks.push_back(hook_);
  internal::any_trace_hook = true;
}

ScopedTrace::~ScopedTrace() {
  Installed& installed = InstalledHooks();
  const std::scoped_lock lock(installed.mutex);
  std::erase(installed.hooks, hook_);
  internal::any_trace_hook = !installed.hooks.empty();
}

void internal::Trace(const TraceEvent& event) {
  // Hooks run on a copy of the list, unlocked: they may take locks of their own, or call ops.
  const Hooks hooks = [] {
    Installed& installed = InstalledHooks();
    const std::scoped_lock lock(installed.mutex);
    return installed.hooks;
  }();
  for (const auto& hook : hooks) {
    // The call has written its outputs, so a hook's failure must not become the call's.
    const absl::Status status = NoThrow([&] {
      (*hook)(event);
      return absl::OkStatus();
    });
    LOG_IF(WARNING, !status.ok()) << "a trace hook failed: " << status.message();
  }
}

}  // namespace tenon
