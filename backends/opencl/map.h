// Launches the elementwise kernel, for the ops and for the runtime's copies.
#pragma once

#include "queue.h"

namespace tenon::opencl {

// A tensor, or else a scalar.
struct MapInput {
  const sdk::Tensor* tensor = nullptr;
  TenonScalar scalar{};
};

struct MapCall {
  std::string_view op;
  Operation operation;
  ComputeType type;
  std::array<MapInput, 3> inputs;  // The third is `alpha`, for an op that has one.
};

Status Map(Queue& queue, const MapCall& call, const sdk::Tensor& out);

// Between any strides and dtypes.
Status CopyTensor(Queue& queue, const sdk::Tensor& from, const sdk::Tensor& to);

}  // namespace tenon::opencl
