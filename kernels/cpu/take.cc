#include <cstring>
#include <mutex>

#include "tenon/core/internal/loop_nest.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/core/views.h"
#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/index.h"

namespace tenon::internal {
namespace {

// The operands are the output, the indices, and the first elements of x along the axis.
struct Gather {
  template <typename Index, size_t kBytes>
  absl::Status Run(const Tile<3>& tile) const {
    const auto [out_step, index_step, x_step] = nest[0].strides;
    for (int64_t row = 0; row < tile.rows; ++row) {
      const auto start = [&](int i) { return tile.offsets[i] + row * nest[1].strides[i]; };
      std::byte* to = out + start(0) * int64_t{kBytes};
      const Index* index = static_cast<const Index*>(indices) + start(1);
      const int64_t first = start(2);
      // One index names a whole dense run, as it does in an embedding table.
      const int64_t run = index_step == 0 && x_step == 1 && out_step == 1 ? tile.columns : 1;
      for (int64_t i = 0; i < tile.columns; i += run) {
        const int64_t at = PositionOfIndex(index[i * index_step], length);
        if (at < 0) return IndexOutsideAxisError(index[i * index_step], length);
        const int64_t offset = first + i * x_step + at * stride;
        if (run > 1) {
          std::memcpy(to, x + offset * int64_t{kBytes}, run * kBytes);
        } else {
          std::memcpy(to + i * out_step * int64_t{kBytes}, x + offset * int64_t{kBytes}, kBytes);
        }
      }
    }
    return absl::OkStatus();
  }

  const LoopNest<3>& nest;
  std::byte* out;
  const void* indices;
  const std::byte* x;
  int64_t length;
  int64_t stride;
};

absl::Status GatherAlong(const CpuContext& ctx, const Tensor& x, const Tensor& indices,
                         int64_t axis, Tensor* out) {
  constexpr int64_t kTileElements = 1 << 14;
  if (axis < 0) axis += x.rank();
  TENON_ASSIGN_OR_RETURN(const Tensor firsts, Slice(x, axis, 0, 1));
  const LoopNest<3> nest(out->shape(), {out, &indices, &firsts});
  const Gather gather{nest,
                      static_cast<std::byte*>(out->mutable_data()),
                      indices.data(),
                      static_cast<const std::byte*>(x.data()),
                      x.shape()[axis],
                      x.strides()[axis]};
  const auto run = VisitDType(indices.dtype(), [&]<typename T>() {
    using Index = std::conditional_t<IsInteger(kDTypeOf<T>), T, int64_t>;
    constexpr std::array kBySize{&Gather::Run<Index, 1>, &Gather::Run<Index, 2>,
                                 &Gather::Run<Index, 4>, &Gather::Run<Index, 8>};
    return kBySize[std::countr_zero(static_cast<unsigned>(SizeOf(x.dtype())))];
  });
  const int64_t columns = std::min(nest[0].size, kTileElements);
  const Tiling<3> tiling(nest, kTileElements / columns, columns);
  absl::Status status;
  std::mutex mutex;
  ctx.ParallelFor(ctx.WorkersFor(out->numel(), 2 * kTileElements), tiling.count(),
                  [&](int /*worker*/, int64_t begin, int64_t end) {
                    absl::Status own;
                    tiling.ForEach(begin, end,
                                   [&](const Tile<3>& tile) { own.Update((gather.*run)(tile)); });
                    const std::scoped_lock lock(mutex);
                    status.Update(own);
                  });
  return status;
}

template <typename T>
absl::Status TakeAlongAxisKernel(const CpuContext& ctx, const Tensor& x, const Tensor& indices,
                                 int64_t axis, Tensor* out) {
  return GatherAlong(ctx, x, indices, axis, out);
}

TENON_REGISTER_KERNEL(tenon::take_along_axis, kCpu, kAnyLayout, TakeAlongAxisKernel,
                      TENON_ALL_TYPES)
    .Exact();

}  // namespace
}  // namespace tenon::internal
