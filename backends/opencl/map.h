// Launches the elementwise kernels, for the ops and for the runtime's copies.
#pragma once

#include "queue.h"

namespace tenon::opencl {

// Runs `program` on the call's inputs.
Status Map(Queue& queue, const sdk::Context& ctx, const TenonProgram& program,
           const sdk::Tensor& out);

// What it asks of the context.
size_t MapScratchBytes(const sdk::Context& ctx, const sdk::Tensor& out);

// The same memory as signed integers, which any device moves without changing a bit.
TenonTensor AsBits(const sdk::Tensor& tensor);

// Between any strides and dtypes.
Status CopyTensor(Queue& queue, const sdk::Tensor& from, const sdk::Tensor& to);

}  // namespace tenon::opencl
