// DLPack's stream handshake: the consumer names its stream, and the producer makes that stream wait
// for the tensor's values.
#pragma once

#include <optional>

#include "tenon/python/tensor_binding.h"

namespace tenon::python {

// What to pass as `stream` to the producer's __dlpack__, for a call on `queue`, which may be null.
nb::object StreamArgument(nb::handle producer, const Queue* queue);

// The queue that a consumer's `stream` stands for. Unset if there is none to wait.
std::optional<Queue> ConsumerQueue(Device device, nb::handle stream);

// Makes later work on `consumer` wait for what is on `producer` now.
void HandOver(const Queue& producer, const Queue& consumer);

// Makes a call on `queue`, which may be null, wait for the work that writes `tensor`.
void AwaitWriter(const BoundTensor& tensor, const Queue* queue);

}  // namespace tenon::python
