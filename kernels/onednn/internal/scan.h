// Looks for the values that oneDNN gets wrong, before anything is written.
#pragma once

#include <atomic>

#include "tenon/core/cpu_context.h"

namespace tenon::internal::onednn {

// Whether `is_plain` holds for every value of a dense float32 tensor.
template <typename Predicate>
bool AllOf(const CpuContext& ctx, const Tensor& tensor, const Predicate& is_plain) {
  constexpr int64_t kElementsPerWorker = 1 << 16;
  const auto* values = tensor.data<float>();
  std::atomic<bool> all = true;
  const auto scan = [&](int /*worker*/, int64_t begin, int64_t end) {
    int odd = 0;
#pragma omp simd reduction(| : odd)
    for (int64_t i = begin; i < end; ++i) odd |= is_plain(values[i]) ? 0 : 1;
    if (odd != 0) all = false;
  };
  ctx.ParallelFor(ctx.WorkersFor(tensor.numel(), kElementsPerWorker), tensor.numel(), scan);
  return all;
}

}  // namespace tenon::internal::onednn
