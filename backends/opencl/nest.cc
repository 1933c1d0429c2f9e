#include "nest.h"

#include <cstdlib>
#include <numeric>

namespace tenon::opencl {
namespace {

// `from_end` is 1 for the last dim.
int64_t BroadcastStride(const sdk::Tensor* tensor, int from_end) {
  if (tensor == nullptr || from_end > tensor->rank()) return 0;
  const int dim = tensor->rank() - from_end;
  return tensor->shape()[dim] == 1 ? 0 : tensor->strides()[dim];
}

bool ContinuesOutermostLoop(const Nest& nest, const std::array<Word, kMostOperands>& strides) {
  if (nest.rank == 0) return false;
  const Word size = nest.sizes[nest.rank - 1];
  return std::ranges::equal(strides, nest.strides[nest.rank - 1],
                            [&](Word outer, Word inner) { return outer == inner * size; });
}

}  // namespace

Nest NestOver(const std::array<const sdk::Tensor*, kMostOperands>& tensors, int outer_dims) {
  const sdk::Tensor& lead = *tensors[0];
  std::array<int, kMostAxes> dims{};
  std::iota(dims.begin(), dims.end(), 0);
  std::ranges::sort(dims.begin() + outer_dims, dims.begin() + lead.rank(), {},
                    [&](int dim) { return std::pair(-std::abs(lead.strides()[dim]), dim); });
  Nest nest{};
  for (int i = lead.rank() - 1; i >= 0; --i) {
    const int64_t size = lead.shape()[dims[i]];
    if (size == 1) continue;
    std::array<Word, kMostOperands> strides{};
    std::ranges::transform(tensors, strides.begin(), [&](const sdk::Tensor* tensor) {
      return BroadcastStride(tensor, lead.rank() - dims[i]);
    });
    if (ContinuesOutermostLoop(nest, strides)) {
      nest.sizes[nest.rank - 1] *= size;
    } else {
      std::ranges::copy(strides, nest.strides[nest.rank]);
      nest.sizes[nest.rank++] = size;
    }
  }
  return nest;
}

}  // namespace tenon::opencl
