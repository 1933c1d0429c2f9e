// Devices, memory, streams and graph capture.
#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "tenon/tests/gpu/emulator/emulator.h"

namespace tenon::emulator {
namespace {

using Work = std::function<void()>;

struct Task {
  std::vector<std::shared_ptr<Task>> after;
  Work work;  // Empty once it is done.
};

}  // namespace
}  // namespace tenon::emulator

struct CUevent_st {
  std::shared_ptr<tenon::emulator::Task> task;
};

struct CUgraph_st {
  std::vector<tenon::emulator::Work> works;
  std::set<void*> memory;
  bool is_spoilt = false;
};

struct CUstream_st {
  int device = 0;
  bool is_blocking = true;
  std::shared_ptr<tenon::emulator::Task> last = nullptr;
  std::unique_ptr<CUgraph_st> capture = nullptr;
};

struct CUmemPoolHandle_st {
  int device = 0;
};

namespace tenon::emulator {
namespace {

thread_local int current_device = 0;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

class DeviceMemory {
 public:
  void* Allocate(size_t bytes) {
    void* memory = nullptr;
    if (bytes > kMemoryBytes || posix_memalign(&memory, 256, bytes) != 0) return nullptr;
    std::memset(memory, 0x7B, bytes);
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    blocks_[static_cast<std::byte*>(memory)] = bytes;
    return memory;
  }

  void Free(void* memory) {
    blocks_.erase(static_cast<std::byte*>(memory));
    std::free(memory);
  }

  bool Holds(const void* first, size_t bytes) const {
    const auto* begin = static_cast<const std::byte*>(first);
    auto block = blocks_.upper_bound(begin);
    if (block == blocks_.begin()) return false;
    --block;
    return begin + bytes <= block->first + block->second;
  }

  void WhileOpen(const Work& work) const {
    for (const auto& [memory, bytes] : blocks_) ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    work();
    for (const auto& [memory, bytes] : blocks_) ASAN_POISON_MEMORY_REGION(memory, bytes);
  }

 private:
  std::map<const std::byte*, size_t> blocks_;
};

struct Gpu {
  DeviceMemory memory;
  CUmemPoolHandle_st pool;
  CUstream_st default_stream;
  std::list<CUstream_st> streams;
  std::map<const void*, size_t> allowed_shared_bytes;
  Activity activity;
  cudaError_t fault = cudaSuccess;
};

struct Machine {
  Machine() {
    for (int i = 0; i < kDevices; ++i)
      gpus.at(i).pool.device = gpus.at(i).default_stream.device = i;
  }

  std::mutex mutex;
  std::array<Gpu, kDevices> gpus;
};

Machine& TheMachine() {
  static auto* const machine = new Machine;
  return *machine;
}

// Calls `action(gpu)` for the current device.
template <typename Action>
cudaError_t OnGpu(const Action& action) {
  const std::scoped_lock lock(TheMachine().mutex);
  return action(TheMachine().gpus.at(current_device));
}

bool IsDefault(cudaStream_t handle) {
  return handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread;
}

// Calls `action(gpu, stream)`. The stream must be the current device's.
template <typename Action>
cudaError_t OnStream(cudaStream_t handle, const Action& action) {
  return OnGpu([&](Gpu& gpu) {
    CUstream_st& stream = IsDefault(handle) ? gpu.default_stream : *handle;
    return stream.device == current_device ? action(gpu, stream) : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t Spoil(CUstream_st& stream) {
  stream.capture->is_spoilt = true;
  return cudaErrorStreamCaptureUnsupported;
}

// For calls that no graph would repeat.
cudaError_t CheckSafeBesideCapture(Gpu& gpu) {
  for (CUstream_st& stream : gpu.streams) {
    if (stream.capture && capture_mode != cudaStreamCaptureModeRelaxed) return Spoil(stream);
  }
  return cudaSuccess;
}

// The default stream and the blocking ones wait for each other.
std::vector<CUstream_st*> AheadOf(Gpu& gpu, CUstream_st& stream) {
  std::vector<CUstream_st*> ahead{&stream};
  if (&stream == &gpu.default_stream) {
    for (CUstream_st& other : gpu.streams) {
      if (other.is_blocking) ahead.push_back(&other);
    }
  } else if (stream.is_blocking) {
    ahead.push_back(&gpu.default_stream);
  }
  return ahead;
}

cudaError_t Enqueue(Gpu& gpu, CUstream_st& stream, Work work) {
  if (stream.capture) {
    stream.capture->works.push_back(std::move(work));
    return cudaSuccess;
  }
  auto task = std::make_shared<Task>();
  for (CUstream_st* other : AheadOf(gpu, stream)) {
    if (other->capture) return Spoil(*other);
    if (other->last) task->after.push_back(other->last);
  }
  task->work = std::move(work);
  stream.last = std::move(task);
  return cudaSuccess;
}

cudaError_t Finish(Gpu& gpu, CUstream_st& stream) {
  if (stream.capture) return Spoil(stream);
  if (const cudaError_t error = Enqueue(gpu, stream, [] {}); error != cudaSuccess) return error;
  for (std::vector pending{stream.last}; !pending.empty();) {
    Task& task = *pending.back();
    if (task.after.empty()) {
      if (task.work) std::exchange(task.work, nullptr)();
      pending.pop_back();
    } else {
      pending.push_back(std::move(task.after.back()));
      task.after.pop_back();
    }
  }
  return std::exchange(gpu.fault, cudaSuccess);
}

cudaError_t EnqueueOnMemory(Gpu& gpu, CUstream_st& stream, Work work) {
  return Enqueue(gpu, stream, [&gpu, work = std::move(work)] { gpu.memory.WhileOpen(work); });
}

}  // namespace

Activity ActivityOf(int device) {
  const std::scoped_lock lock(TheMachine().mutex);
  return TheMachine().gpus.at(device).activity;
}

cudaError_t Launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread) {
  return OnStream(config.stream, [&](Gpu& gpu, CUstream_st& stream) {
    if (config.gridDim.x == 0 || config.blockDim.x == 0 || config.blockDim.x > 1024) {
      return cudaErrorInvalidConfiguration;
    }
    if (config.dynamicSmemBytes > std::max<size_t>(48 << 10, gpu.allowed_shared_bytes[kernel])) {
      return cudaErrorInvalidValue;
    }
    ++gpu.activity.launches;
    return EnqueueOnMemory(gpu, stream, [&gpu, config, thread = std::move(thread)] {
      if (!RunGrid(config.gridDim.x, config.blockDim.x, config.dynamicSmemBytes, thread)) {
        gpu.fault = cudaErrorLaunchFailure;
      }
    });
  });
}

cudaError_t AllowSharedBytes(const void* kernel, int bytes) {
  return OnGpu([&](Gpu& gpu) {
    if (bytes > kSharedBytes) return cudaErrorInvalidValue;
    gpu.allowed_shared_bytes[kernel] = bytes;
    return cudaSuccess;
  });
}

}  // namespace tenon::emulator

using namespace tenon::emulator;  // NOLINT(google-build-using-namespace): CUDA's names are global.

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "emulated"; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorLaunchFailure) return "threads waited for others that never came";
  if (error == cudaErrorInvalidResourceHandle) return "the stream is another device's";
  return error >= cudaErrorStreamCaptureUnsupported ? "not allowed in a capture"
                                                    : "invalid argument";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? kMultiprocessors : kSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* unused, size_t* total) {
  *unused = *total = kMemoryBytes;
  return OnGpu(CheckSafeBesideCapture);
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return OnGpu([&](Gpu& gpu) {
    if (const cudaError_t error = CheckSafeBesideCapture(gpu); error != cudaSuccess) return error;
    *memory = gpu.memory.Allocate(bytes);
    return *memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = &TheMachine().gpus.at(properties->location.id).pool;
  return OnGpu(CheckSafeBesideCapture);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return OnGpu(CheckSafeBesideCapture);
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    if (pool != &gpu.pool) return cudaErrorInvalidValue;
    *memory = gpu.memory.Allocate(bytes);
    if (*memory == nullptr) return cudaErrorMemoryAllocation;
    if (own.capture) own.capture->memory.insert(*memory);
    ++gpu.activity.pool_blocks;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    if (!gpu.memory.Holds(memory, 1)) return cudaErrorInvalidValue;
    if (own.capture && !own.capture->memory.contains(memory)) return Spoil(own);
    --gpu.activity.pool_blocks;
    // A graph's memory lasts as long as the graph.
    return own.capture ? cudaSuccess
                       : Enqueue(gpu, own, [&gpu, memory] { gpu.memory.Free(memory); });
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    if (!gpu.memory.Holds(memory, bytes)) return cudaErrorInvalidValue;
    return EnqueueOnMemory(gpu, own, [=] { std::memset(memory, value, bytes); });
  });
}

// Host memory is taken to be pinned, so even that side is touched only when the stream gets there.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    if (gpu.memory.Holds(from, bytes) != (kind != cudaMemcpyHostToDevice) ||
        gpu.memory.Holds(to, bytes) != (kind != cudaMemcpyDeviceToHost)) {
      return cudaErrorInvalidValue;
    }
    if (own.capture && kind != cudaMemcpyDeviceToDevice) return Spoil(own);
    return EnqueueOnMemory(gpu, own, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return OnGpu([&](Gpu& gpu) {
    *stream =
        &gpu.streams.emplace_back(CUstream_st{current_device, flags != cudaStreamNonBlocking});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    const cudaError_t error = Finish(gpu, own);
    gpu.streams.remove_if([&](const CUstream_st& other) { return &other == stream; });
    return error;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return OnStream(stream, [](Gpu& gpu, CUstream_st& own) {
    ++gpu.activity.waits;
    const cudaError_t error = CheckSafeBesideCapture(gpu);
    return error != cudaSuccess ? error : Finish(gpu, own);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    if (own.capture) return Spoil(own);
    const cudaError_t error = Enqueue(gpu, own, [] {});
    if (error == cudaSuccess && event->task) own.last->after.push_back(event->task);
    return error;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    const cudaError_t error = Enqueue(gpu, own, [] {});
    event->task = own.last;
    return error;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    *status = own.capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    const auto is_another_capture = [&](CUstream_st* other) {
      return other != &own && other->capture;
    };
    return std::ranges::any_of(AheadOf(gpu, own), is_another_capture)
               ? cudaErrorStreamCaptureImplicit
               : cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return OnStream(stream, [&](Gpu& /*gpu*/, CUstream_st& own) {
    if (IsDefault(stream) || own.capture) return cudaErrorStreamCaptureUnsupported;
    own.capture = std::make_unique<CUgraph_st>();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return OnStream(stream, [&](Gpu& /*gpu*/, CUstream_st& own) {
    std::unique_ptr<CUgraph_st> captured = std::move(own.capture);
    *graph = captured && !captured->is_spoilt ? captured.release() : nullptr;
    return *graph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return OnStream(stream, [&](Gpu& gpu, CUstream_st& own) {
    return Enqueue(gpu, own, [works = graph->works] {
      for (const Work& work : works) work();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const std::unique_ptr<CUgraph_st> owned(graph);
  return OnGpu([&](Gpu& gpu) {
    for (void* memory : graph->memory) gpu.memory.Free(memory);
    return cudaSuccess;
  });
}
