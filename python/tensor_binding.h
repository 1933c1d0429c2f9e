// tenon.Tensor, and its exchange with other libraries through DLPack.
#pragma once

#include <optional>

#include "tenon/core/tensor.h"
#include "tenon/python/errors.h"

namespace tenon::python {

// What a tenon.Tensor holds.
struct BoundTensor : Tensor {
  // The queue on which its values are ready.
  Queue queue() const { return written_on.value_or(Queue::Current(device())); }

  // Set where the call that last wrote it named a queue.
  std::optional<Queue> written_on = std::nullopt;
};

void BindTensor(nb::module_& module);

// The tensor inside a tenon.Tensor, or null for any other object.
BoundTensor* AsTensor(nb::handle object);

// A view of a capsule, or of an object that has __dlpack__, which makes its values ready on
// `queue`, or on the default queue. Errors begin "<function>: <argument>".
BoundTensor ImportTensor(nb::handle object, std::string_view function, std::string_view argument,
                         const Queue* queue = nullptr);

nb::tuple ToTuple(IntSpan values);

}  // namespace tenon::python
