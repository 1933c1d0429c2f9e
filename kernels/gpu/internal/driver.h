// Calling the CUDA runtime: its statuses, its current device, and its rules for graph capture.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "absl/functional/function_ref.h"
#include "tenon/core/queue.h"

namespace tenon::internal::gpu {

[[gnu::cold]] absl::Status CudaError(cudaError_t error, std::string_view action);

// `action` follows "could not" in the message.
inline absl::Status Check(cudaError_t error, std::string_view action) {
  return error == cudaSuccess ? absl::OkStatus() : CudaError(error, action);
}

inline absl::Status Launched(cudaError_t error) { return Check(error, "launch a kernel"); }

inline cudaStream_t StreamOf(const Queue& queue) {
  return static_cast<cudaStream_t>(queue.handle());
}

// 0 where there is no driver.
int CountDevices();

// What launches are sized by.
struct DeviceLimits {
  int multiprocessors = 0;
  int shared_bytes = 0;  // The most that one block can ask for.
};

absl::StatusOr<DeviceLimits> LimitsOf(Device device);

// Runs `work` with `device` current, and then makes the caller's device current again.
absl::Status OnDevice(Device device, absl::FunctionRef<absl::Status()> work);

// While any stream is being captured, CUDA refuses calls such as cudaMalloc, since a graph would
// not repeat them. This runs `work`, which no graph needs repeated, with that refusal lifted.
absl::Status BesideCapture(absl::FunctionRef<absl::Status()> work);

// Whether `stream` is being captured, or is the default stream and would join a capture.
absl::StatusOr<bool> IsCapturing(cudaStream_t stream);

// Refuses `what` on a stream that is being captured, which leaves the capture valid.
absl::Status CheckNotCapturing(cudaStream_t stream, std::string_view what);

// Waits for the work that is on `stream`.
absl::Status Finish(cudaStream_t stream);

// Copies from the device, and waits for the bytes.
absl::Status Fetch(cudaStream_t stream, const void* from, void* to, size_t bytes);

}  // namespace tenon::internal::gpu
