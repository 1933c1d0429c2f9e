// Plans the loops that a kernel makes over tensors of any strides.
#pragma once

#include "device_code/arguments.h"
#include "tenon/plugin/sdk.h"

namespace tenon::opencl {

// The fewest loops over the first tensor, in the order of its memory, with the others broadcast to
// it. They may be null. The first `outer_dims` dims stay outermost, in row-major order.
Nest NestOver(const std::array<const sdk::Tensor*, kMostOperands>& tensors, int outer_dims = 0);

}  // namespace tenon::opencl
