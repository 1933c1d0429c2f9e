#include "tenon/python/streams.h"

#include "tenon/core/dlpack.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/guard.h"
#include "tenon/python/gil.h"

namespace tenon::python {
namespace {

// For CUDA a stream is its handle, except that the default stream is None or 1, and never 0.
constexpr intptr_t kDefaultStream = 1;
constexpr intptr_t kNoStream = -1;

bool HasStreams(Device device) { return internal::RuntimeOf(device).DLPackDeviceType() == kDLCUDA; }

}  // namespace

nb::object StreamArgument(nb::handle producer, const Queue* queue) {
  if (queue == nullptr || queue->handle() == nullptr || !HasStreams(queue->device()) ||
      !nb::hasattr(producer, "__dlpack_device__")) {
    return nb::none();
  }
  // A tensor that is elsewhere must not be told of this stream.
  const nb::object place = producer.attr("__dlpack_device__")();
  if (!place.equal(nb::make_tuple(int{kDLCUDA}, queue->device().index()))) return nb::none();
  return nb::int_(reinterpret_cast<intptr_t>(queue->handle()));
}

std::optional<Queue> ConsumerQueue(Device device, nb::handle stream) {
  if (stream.is_none())
    return device.is_host() ? std::nullopt : std::optional(Queue::Current(device));
  intptr_t number = 0;
  const bool is_integer = nb::try_cast(stream, number, /*convert=*/false);
  if (is_integer && number == kNoStream) return std::nullopt;
  if (!HasStreams(device)) {
    Raise(PyExc_ValueError, "__dlpack__: stream must be None for a tensor on ", device);
  }
  if (!is_integer || number < kDefaultStream) {
    Raise(PyExc_ValueError, "__dlpack__: stream is ", nb::repr(stream).c_str(),
          ", but must be None, -1, 1, 2 or a stream's handle");
  }
  return Queue(device, number == kDefaultStream ? nullptr : std::bit_cast<void*>(number));
}

void HandOver(const Queue& producer, const Queue& consumer) {
  if (producer.handle() == consumer.handle()) return;
  Check(WithoutGil([&] {
    return internal::NoThrow(
        [&] { return internal::RuntimeOf(producer.device()).Order(producer, consumer); });
  }));
}

void AwaitWriter(const BoundTensor& tensor, const Queue* queue) {
  const Device device = tensor.device();
  // CUDA orders its default stream itself, and an event there would end a graph's capture.
  if (device.is_host() || (!tensor.written_on && HasStreams(device))) return;
  const bool is_named = queue != nullptr && queue->device() == device;
  HandOver(tensor.queue(), is_named ? *queue : Queue::Current(device));
}

}  // namespace tenon::python
