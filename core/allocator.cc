#include "tenon/core/allocator.h"

#include "tenon/core/internal/device_kinds.h"

namespace tenon {

Allocator& DefaultAllocator(Device device) { return internal::RuntimeOf(device).allocator(); }

}  // namespace tenon
