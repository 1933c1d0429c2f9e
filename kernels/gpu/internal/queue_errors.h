// Each queue's record of bad data. These need the queue's device to be current.
#pragma once

#include "tenon/core/queue.h"
#include "tenon/kernels/gpu/internal/data_error.h"

namespace tenon::internal::gpu {

// Makes the record on a queue's first use, even during a capture.
absl::StatusOr<ErrorSink> SinkFor(const Queue& queue, const char* op);

// Waits for the queue, and returns and clears what was recorded.
absl::Status TakeError(const Queue& queue);

// Clears it after the work that is on the queue now, without waiting.
absl::Status DiscardError(const Queue& queue);

}  // namespace tenon::internal::gpu
