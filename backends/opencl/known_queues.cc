#include "known_queues.h"

#include "at_exit.h"

namespace tenon::opencl {
namespace {

// Each Queue holds a reference, so that no later queue can get its address and so its fault.
struct KnownQueues {
  std::mutex mutex;
  std::map<int, cl_command_queue> default_of_device;
  std::map<cl_command_queue, std::shared_ptr<Queue>> by_handle;
};

// Never destroyed, as tensors may outlive static destructors.
KnownQueues& Known() {
  static auto* const known = new KnownQueues;
  return *known;
}

Status CheckUsable(cl_command_queue handle, const Device& device) {
  if (Info<cl_context>(clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT) != device.context()) {
    return sdk::InvalidArgument(
        "the queue belongs to another OpenCL context than opencl:", device.index(),
        "'s; make it in the CL_MEM_CONTEXT of a tensor on that device");
  }
  const auto properties =
      Info<cl_command_queue_properties>(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) return OkStatus();
  return sdk::InvalidArgument("the queue runs commands out of order, but must run them in order");
}

void ForgetAbandoned(KnownQueues& known) {
  std::erase_if(known.by_handle, [](const auto& entry) {
    return Info<cl_uint>(clGetCommandQueueInfo, entry.first, CL_QUEUE_REFERENCE_COUNT) == 1;
  });
}

// PoCL compiles a kernel on its own threads, and crashes if its statics are destroyed meanwhile. A
// host may be holding its own queue back for good, so the wait has an end.
void LetQueuesFinish() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  KnownQueues& known = Known();
  const std::scoped_lock lock(known.mutex);
  for (const auto& [handle, queue] : known.by_handle) queue->WaitUntil(deadline);
}

}  // namespace

Status FindQueue(const TenonQueue& named, std::shared_ptr<Queue>* queue) {
  Device* device = nullptr;
  TENON_SDK_RETURN_IF_ERROR(Device::Find(named.device_index, &device));
  RunAtExit<LetQueuesFinish>();
  KnownQueues& known = Known();
  const std::scoped_lock lock(known.mutex);
  auto* handle = static_cast<cl_command_queue>(named.handle);
  if (handle == nullptr) {
    cl_command_queue& default_queue = known.default_of_device[device->index()];
    if (default_queue == nullptr) {
      OwnedQueue made;
      TENON_SDK_RETURN_IF_ERROR(device->CreateQueue(&made));
      default_queue = made.release();
    }
    handle = default_queue;
  }
  if (const auto found = known.by_handle.find(handle);
      found != known.by_handle.end() && &found->second->device() == device) {
    *queue = found->second;
    return OkStatus();
  }
  TENON_SDK_RETURN_IF_ERROR(CheckUsable(handle, *device));
  ForgetAbandoned(known);
  TENON_SDK_RETURN_IF_ERROR(Check(clRetainCommandQueue(handle), "keep a queue"));
  *queue = std::make_shared<Queue>(*device, OwnedQueue(handle));
  known.by_handle.emplace(handle, *queue);
  return OkStatus();
}

void ForgetAbandonedQueues() {
  KnownQueues& known = Known();
  const std::scoped_lock lock(known.mutex);
  ForgetAbandoned(known);
}

}  // namespace tenon::opencl
