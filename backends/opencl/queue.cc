#include "queue.h"

#include <thread>

namespace tenon::opencl {
namespace {

// Keeps a launch's work-items below 2^32, which is all that some drivers take.
constexpr int64_t kMostGroups = int64_t{1} << 24;

// In the words of tenon's own backends.
Status Describe(const Fault& fault, std::string_view op) {
  switch (fault.kind) {
    case kZeroDivisor:
      return sdk::InvalidArgument(op, ": y holds a 0, but an integer divisor must not be zero");
    case kIndexOutsidePlane:
      return sdk::InvalidArgument(op, ": indices holds ", fault.value,
                                  ", but each must lie in its plane, from 0 to ", fault.limit - 1);
    case kUnorderedEdges:
      return sdk::InvalidArgument(op, ": edges[", fault.value, "] and edges[", fault.value + 1, "]",
                                  fault.limit < 0 ? "" : " of slice " + std::to_string(fault.limit),
                                  " are out of order, but edges must not decrease or be NaN");
    case kIndexOutsideAxis:
    case kUnsignedOutsideAxis:
      return sdk::InvalidArgument(op, ": indices holds ",
                                  fault.kind == kIndexOutsideAxis
                                      ? std::to_string(fault.value)
                                      : std::to_string(static_cast<uint64_t>(fault.value)),
                                  ", but x has ", fault.limit, " elements along the axis");
    case kNegativeValue:
      return sdk::InvalidArgument(op, ": x holds ", fault.value,
                                  ", but each value must be from 0 to ", fault.limit - 1,
                                  ": negative values have no bin");
    default:
      return sdk::InvalidArgument(op, ": x holds ", static_cast<uint64_t>(fault.value),
                                  ", but each value must be from 0 to ", fault.limit - 1);
  }
}

}  // namespace

Share Queue::ShareOut(int64_t count, int64_t per_work_item) const {
  const int64_t tile = device_.group_size() * per_work_item;
  return {count, tile * (count / (tile * kMostGroups) + 1)};
}

// Without the flush, a driver may hold a command back until the host waits.
Status Queue::Submit(cl_int enqueued, std::string_view action) const {
  return Check(enqueued == CL_SUCCESS ? clFlush(handle()) : enqueued, action);
}

void Queue::Watch(cl_event command) {
  OwnedEvent owner(command);
  const std::scoped_lock lock(watch_mutex_);
  for (; !watched_.empty(); watched_.pop_front()) {
    const cl_int status = StatusOf(watched_.front().get());
    if (status > CL_COMPLETE) break;
    if (failure_ == CL_SUCCESS) failure_ = status;
  }
  if (owner != nullptr) watched_.push_back(std::move(owner));
}

bool Queue::HasFailed() {
  Watch(nullptr);
  const std::scoped_lock lock(watch_mutex_);
  return failure_ != CL_SUCCESS;
}

Status Queue::TakeFailure(cl_int waited, std::string_view action) {
  Watch(nullptr);
  const std::scoped_lock lock(watch_mutex_);
  TENON_SDK_RETURN_IF_ERROR(Check(std::exchange(failure_, CL_SUCCESS), "run the queue's work"));
  return Check(waited, action);
}

Status Queue::Launch(const KernelName& name, int64_t groups, std::span<const Argument> arguments) {
  // A call may compute in float32 and have no such tensor.
  TENON_SDK_RETURN_IF_ERROR(device_.Require(name.type == ComputeType::kFloat ? kIeeeFloats : 0));
  Kernel* kernel = nullptr;
  TENON_SDK_RETURN_IF_ERROR(device_.programs().Find(name, &kernel));
  cl_event done = nullptr;
  TENON_SDK_RETURN_IF_ERROR(kernel->Enqueue(handle(), groups, arguments, &done));
  Watch(done);
  return Submit(CL_SUCCESS, "launch a kernel");
}

Status Queue::LaunchChecked(std::string_view op, const KernelName& name, int64_t groups,
                            std::span<const Argument> arguments) {
  const std::scoped_lock lock(fault_mutex_);
  if (fault_ == nullptr) {
    const Fault none{};
    TENON_SDK_RETURN_IF_ERROR(device_.Allocate(sizeof(none), &none, &fault_));
  }
  const Word number = std::ranges::find(checked_ops_, op) - checked_ops_.begin();
  if (number == std::ssize(checked_ops_)) checked_ops_.emplace_back(op);
  cl_mem fault = fault_.get();
  std::vector<Argument> all{fault, number};
  all.insert(all.end(), arguments.begin(), arguments.end());
  may_have_fault_ = true;
  return Launch(name, groups, all);
}

Status Queue::Zero(TenonBuffer buffer, size_t bytes) {
  const cl_int zero = 0;
  cl_event done = nullptr;
  const cl_int code = clEnqueueFillBuffer(handle(), MemoryOf(buffer), &zero, sizeof(zero),
                                          buffer.byte_offset, bytes, 0, nullptr, &done);
  Watch(done);
  return Submit(code, "clear memory");
}

Status Queue::Copy(TenonBuffer from, TenonBuffer to, size_t bytes) {
  cl_event done = nullptr;
  const cl_int code = clEnqueueCopyBuffer(handle(), MemoryOf(from), MemoryOf(to), from.byte_offset,
                                          to.byte_offset, bytes, 0, nullptr, &done);
  Watch(done);
  return Submit(code, "copy on the device");
}

Status Queue::Write(const void* from, TenonBuffer to, size_t bytes) {
  if (bytes == 0) return OkStatus();
  cl_event done = nullptr;
  const cl_int code = clEnqueueWriteBuffer(handle(), MemoryOf(to), CL_TRUE, to.byte_offset, bytes,
                                           from, 0, nullptr, &done);
  Watch(done);
  return code == CL_SUCCESS ? OkStatus() : TakeFailure(code, "copy to the device");
}

Status Queue::Read(TenonBuffer from, void* to, size_t bytes) {
  if (bytes == 0) return OkStatus();
  cl_event done = nullptr;
  const cl_int code = clEnqueueReadBuffer(handle(), MemoryOf(from), CL_TRUE, from.byte_offset,
                                          bytes, to, 0, nullptr, &done);
  Watch(done);
  return TakeFailure(code, "copy from the device");
}

Status Queue::Follow(const Queue& first) const {
  cl_event marker = nullptr;
  const cl_int code = clEnqueueMarkerWithWaitList(first.handle(), 0, nullptr, &marker);
  const OwnedEvent owner(marker);
  TENON_SDK_RETURN_IF_ERROR(first.Submit(code, "mark a queue"));
  return Submit(clEnqueueBarrierWithWaitList(handle(), 1, &marker, nullptr), "order two queues");
}

Status Queue::TakeFault() {
  std::unique_lock lock(fault_mutex_);
  if (!may_have_fault_) return OkStatus();
  Fault fault{};
  cl_event read = nullptr;
  const cl_int code = clEnqueueReadBuffer(handle(), fault_.get(), CL_FALSE, 0, sizeof(fault),
                                          &fault, 0, nullptr, &read);
  const OwnedEvent owner(read);
  TENON_SDK_RETURN_IF_ERROR(Check(code, "read the queue's error"));
  Status cleared = Zero({fault_.get(), 0}, sizeof(fault));
  may_have_fault_ = false;
  // Other threads may launch while this one waits.
  lock.unlock();
  TENON_SDK_RETURN_IF_ERROR(TakeFailure(clWaitForEvents(1, &read), "read the queue's error"));
  if (fault.kind == kNoFault) return cleared;
  lock.lock();
  return Describe(fault, checked_ops_.at(fault.op));
}

Status Queue::Synchronize() {
  Status fault = TakeFault();
  TENON_SDK_RETURN_IF_ERROR(TakeFailure(clFinish(handle()), "finish the queue's work"));
  return fault;
}

Status Queue::Probe(Fault* fault, OwnedEvent* done) {
  const std::scoped_lock lock(fault_mutex_);
  cl_event event = nullptr;
  const cl_int code = may_have_fault_
                          ? clEnqueueReadBuffer(handle(), fault_.get(), CL_FALSE, 0, sizeof(*fault),
                                                fault, 0, nullptr, &event)
                          : clEnqueueMarkerWithWaitList(handle(), 0, nullptr, &event);
  done->reset(event);
  return Submit(code, "probe a queue");
}

void Queue::WaitUntil(std::chrono::steady_clock::time_point deadline) const {
  cl_event marker = nullptr;
  if (clEnqueueMarkerWithWaitList(handle(), 0, nullptr, &marker) != CL_SUCCESS) return;
  const OwnedEvent owner(marker);
  clFlush(handle());
  while (StatusOf(marker) > CL_COMPLETE && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace tenon::opencl
