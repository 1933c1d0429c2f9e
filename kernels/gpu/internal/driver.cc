#include "tenon/kernels/gpu/internal/driver.h"

#include <vector>

namespace tenon::internal::gpu {
namespace {

absl::StatusOr<DeviceLimits> ReadLimits(int device) {
  DeviceLimits limits;
  TENON_RETURN_IF_ERROR(
      Check(cudaDeviceGetAttribute(&limits.multiprocessors, cudaDevAttrMultiProcessorCount, device),
            "count the multiprocessors"));
  TENON_RETURN_IF_ERROR(Check(
      cudaDeviceGetAttribute(&limits.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
      "read the size of shared memory"));
  return limits;
}

// Calls `restore` even if `work` throws. The first error is returned.
template <typename Restore>
absl::Status RunAndRestore(absl::FunctionRef<absl::Status()> work, const Restore& restore) {
  absl::Status status;
  try {
    status = work();
  } catch (...) {
    restore().IgnoreError();  // The exception is the first error.
    throw;
  }
  status.Update(restore());
  return status;
}

}  // namespace

absl::Status CudaError(cudaError_t error, std::string_view action) {
  // The runtime keeps the error too, and would report it again after the host's next launch.
  cudaGetLastError();
  std::string message = absl::StrCat("could not ", action, ": ", cudaGetErrorString(error), " (",
                                     cudaGetErrorName(error), ")");
  if (error == cudaErrorNoKernelImageForDevice) {
    message += "; add this GPU's architecture to TENON_CUDA_ARCHITECTURES and build again";
  }
  return error == cudaErrorMemoryAllocation ? absl::ResourceExhaustedError(message)
                                            : absl::InternalError(message);
}

int CountDevices() {
  static const int count = [] {
    int found = 0;
    return Check(cudaGetDeviceCount(&found), "count the devices").ok() ? found : 0;
  }();
  return count;
}

absl::StatusOr<DeviceLimits> LimitsOf(Device device) {
  static const auto* const limits = [] {
    auto* all = new std::vector<absl::StatusOr<DeviceLimits>>;
    for (int index = 0; index < CountDevices(); ++index) all->push_back(ReadLimits(index));
    return all;
  }();
  return (*limits)[device.index()];
}

absl::Status OnDevice(Device device, absl::FunctionRef<absl::Status()> work) {
  int callers = 0;
  TENON_RETURN_IF_ERROR(Check(cudaGetDevice(&callers), "read the current device"));
  if (callers == device.index()) return work();
  TENON_RETURN_IF_ERROR(Check(cudaSetDevice(device.index()), "switch devices"));
  return RunAndRestore(work, [&] { return Check(cudaSetDevice(callers), "switch devices back"); });
}

absl::Status BesideCapture(absl::FunctionRef<absl::Status()> work) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  const auto exchange = [&] {
    return Check(cudaThreadExchangeStreamCaptureMode(&mode), "set the capture mode");
  };
  TENON_RETURN_IF_ERROR(exchange());
  return RunAndRestore(work, exchange);
}

absl::StatusOr<bool> IsCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  const absl::Status status = Check(error, "query the stream");
  if (error == cudaErrorStreamCaptureImplicit) return true;
  TENON_RETURN_IF_ERROR(status);
  return capture != cudaStreamCaptureStatusNone;
}

absl::Status CheckNotCapturing(cudaStream_t stream, std::string_view what) {
  TENON_ASSIGN_OR_RETURN(const bool capturing, IsCapturing(stream));
  if (!capturing) return absl::OkStatus();
  return InvalidArgument("the queue is being captured in a CUDA graph, but ", what,
                         " must wait for the device");
}

absl::Status Finish(cudaStream_t stream) {
  return Check(cudaStreamSynchronize(stream), "finish the queue's work");
}

absl::Status Fetch(cudaStream_t stream, const void* from, void* to, size_t bytes) {
  TENON_RETURN_IF_ERROR(
      Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream), "copy to the host"));
  return Finish(stream);
}

}  // namespace tenon::internal::gpu
