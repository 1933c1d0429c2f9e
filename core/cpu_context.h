#pragma once

#include <algorithm>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "tenon/core/device_context.h"

namespace tenon {

// The first parameter of a kernel that runs on the host: the call's DeviceContext, with loops over
// its thread pool and typed scratch. A device's own context is a view like this one: a
// `kDeviceKind`, and a constructor from the DeviceContext.
class CpuContext {
 public:
  static constexpr std::string_view kDeviceKind = "cpu";

  explicit CpuContext(const DeviceContext& ctx) : ctx_(ctx) {}

  const DeviceContext& device_context() const { return ctx_; }

  // `count` unset values that last until the call ends.
  template <typename T>
  absl::StatusOr<T*> Scratch(size_t count) const {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, sizeof(T), &bytes)) bytes = SIZE_MAX;
    TENON_ASSIGN_OR_RETURN(const Buffer buffer, ctx_.ScratchBuffer(bytes));
    return reinterpret_cast<T*>(static_cast<std::byte*>(buffer.handle) + buffer.byte_offset);
  }

  // How many workers `items` items deserve, when fewer than `grain` are not worth a thread.
  int WorkersFor(int64_t items, int64_t grain) const {
    if (items / 2 < grain) return 1;
    const int64_t most = items / std::max<int64_t>(grain, 1);
    return static_cast<int>(std::max<int64_t>(1, std::min<int64_t>(most, NumThreads())));
  }

  // Splits [0, items) into `workers` even ranges and calls `body(worker, begin, end)` on each that
  // is not empty. One worker runs on the caller's thread.
  template <typename Body>
  void ParallelFor(int workers, int64_t items, const Body& body) const {
    if (items <= 0) return;
    if (workers <= 1) return body(0, int64_t{0}, items);
    RunOnPool(workers, items, body);
  }

 private:
  int NumThreads() const { return ctx_.thread_pool().NumThreads(); }
  void RunOnPool(int workers, int64_t items,
                 absl::FunctionRef<void(int, int64_t, int64_t)> body) const;

  const DeviceContext& ctx_;
};

}  // namespace tenon
