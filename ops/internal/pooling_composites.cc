#include "tenon/ops/internal/pooling_composites.h"

#include "tenon/core/internal/shapes.h"
#include "tenon/core/views.h"
#include "tenon/ops/creation.h"
#include "tenon/ops/elementwise.h"
#include "tenon/ops/movement.h"
#include "tenon/ops/reduction.h"
#include "tenon/ops/take.h"
#include "tenon/ops/unary.h"

namespace tenon::internal {
namespace {

// Among equals the first wins, and among NaNs the last. `positions` are each tap's offset.
absl::Status FindWinners(const Tensor& taps, const Tensor& positions, const Dims& axes,
                         Tensor* winners, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(const Tensor largest, Amax(taps, {axes, /*keepdims=*/true}, options));
  TENON_ASSIGN_OR_RETURN(const Tensor is_largest, Equal(taps, largest, options));
  TENON_ASSIGN_OR_RETURN(Tensor ranks, Where(is_largest, positions, INT64_MAX, options));
  if (!IsFloating(taps.dtype())) return AminInto(ranks, winners, {axes}, options);
  // A NaN's rank is the complement of its position, which is negative and least for the last.
  TENON_ASSIGN_OR_RETURN(const Tensor is_nan, IsNan(taps, options));
  TENON_ASSIGN_OR_RETURN(const Tensor complements, BitwiseNot(positions, options));
  TENON_ASSIGN_OR_RETURN(ranks, Where(is_nan, complements, ranks, options));
  TENON_ASSIGN_OR_RETURN(const Tensor least, Amin(ranks, {axes}, options));
  TENON_ASSIGN_OR_RETURN(const Tensor restored, BitwiseNot(least, options));
  return MaximumInto(least, restored, winners, options);
}

absl::StatusOr<Tensor> AsPlanes(const Tensor& x, const PoolWindow& window,
                                const CallOptions& options) {
  return Reshape(x, {window.batch, window.channels, -1}, options);
}

}  // namespace

absl::Status WindowBox::ForEach(const PoolWindow& window,
                                absl::FunctionRef<absl::Status(const WindowBox&)> visit) {
  return WindowBox(window).Visit(0, visit);
}

absl::Status WindowBox::Visit(int axis, absl::FunctionRef<absl::Status(const WindowBox&)> visit) {
  if (axis == 3) return visit(*this);
  for (int64_t first = 0; first < window_.axes[axis].output; first += runs_[axis].count) {
    runs_[axis] = RunFrom(axis, first);
    TENON_RETURN_IF_ERROR(Visit(axis + 1, visit));
  }
  return absl::OkStatus();
}

WindowBox::Run WindowBox::RunFrom(int axis, int64_t first) const {
  const WindowAxis& along = window_.axes[axis];
  const WindowAxis::Taps model = along.TapsOf(first);
  Run run{first, 1};
  for (; first + run.count < along.output; ++run.count) {
    const WindowAxis::Taps next = along.TapsOf(first + run.count);
    if (run.count == 1) run.step = next.first - model.first;
    if (next.count != model.count || next.first != model.first + run.count * run.step ||
        window_.CountedTaps(along, first + run.count) != window_.CountedTaps(along, first)) {
      break;
    }
  }
  return run;
}

absl::StatusOr<Tensor> WindowBox::TapsIn(const Tensor& x) const {
  Dims shape = x.meta().shape;
  Dims strides = ToDims(x.strides());
  int64_t offset = 0;
  for (int axis = 3 - window_.spatial_rank; axis < 3; ++axis) {
    const int dim = x.rank() - 3 + axis;
    const WindowAxis::Taps taps = window_.axes[axis].TapsOf(runs_[axis].first);
    offset += taps.first * strides[dim];
    shape.push_back(taps.count);
    strides.push_back(taps.count > 1 ? window_.axes[axis].dilation * strides[dim] : 0);
    shape[dim] = runs_[axis].count;
    strides[dim] *= runs_[axis].step;
  }
  return x.View(shape, strides, offset);
}

Dims WindowBox::tap_axes() const { return ToDims(IntSpan{-3, -2, -1}.last(window_.spatial_rank)); }

absl::StatusOr<Tensor> WindowBox::ResultsIn(const Tensor& pooled) const {
  Dims shape = pooled.meta().shape;
  int64_t offset = 0;
  for (int axis = 3 - window_.spatial_rank; axis < 3; ++axis) {
    const int dim = pooled.rank() - 3 + axis;
    shape[dim] = runs_[axis].count;
    offset += runs_[axis].first * pooled.strides()[dim];
  }
  return pooled.View(shape, pooled.strides(), offset);
}

absl::Status AverageBySums(const CallOptions& options, const Tensor& x, const PoolWindow& window,
                           Tensor* values) {
  TENON_ASSIGN_OR_RETURN(const Tensor wide,
                         IsHalf(x.dtype()) ? Cast(x, DType::kFloat32, options) : x);
  return WindowBox::ForEach(window, [&](const WindowBox& box) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Tensor taps, box.TapsIn(wide));
    TENON_ASSIGN_OR_RETURN(Tensor results, box.ResultsIn(*values));
    TENON_ASSIGN_OR_RETURN(Tensor sums, Sum(taps, {box.tap_axes()}, options));
    if (!IsHalf(x.dtype())) return DivideInto(sums, box.divisor(), &results, options);
    TENON_ASSIGN_OR_RETURN(sums, Divide(sums, box.divisor(), options));
    return CastInto(sums, &results, x.dtype(), options);
  });
}

absl::Status MaxByReductions(const CallOptions& options, const Tensor& x, const PoolWindow& window,
                             Tensor* values) {
  // amax differs only where a window has both zeros, and then the first must win.
  if (options.exact && IsFloating(x.dtype())) {
    TENON_ASSIGN_OR_RETURN(
        Tensor indices,
        Tensor::Empty({values->meta().shape, DType::kInt64, kContiguous, x.device()}, options));
    return MaxAndIndicesByReductions(options, x, window, values, &indices);
  }
  return WindowBox::ForEach(window, [&](const WindowBox& box) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Tensor taps, box.TapsIn(x));
    TENON_ASSIGN_OR_RETURN(Tensor results, box.ResultsIn(*values));
    return AmaxInto(taps, &results, {box.tap_axes()}, options);
  });
}

absl::Status MaxAndIndicesByReductions(const CallOptions& options, const Tensor& x,
                                       const PoolWindow& window, Tensor* values, Tensor* indices) {
  TENON_ASSIGN_OR_RETURN(
      Tensor plane,
      Tensor::Empty({{window.input_plane()}, DType::kInt64, kContiguous, x.device()}, options));
  TENON_RETURN_IF_ERROR(ArangeInto(&plane, {.stop = window.input_plane()}, options));
  TENON_ASSIGN_OR_RETURN(plane, Reshape(plane, x.shape().last(window.spatial_rank)));
  TENON_RETURN_IF_ERROR(WindowBox::ForEach(window, [&](const WindowBox& box) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Tensor taps, box.TapsIn(x));
    TENON_ASSIGN_OR_RETURN(const Tensor positions, box.TapsIn(plane));
    TENON_ASSIGN_OR_RETURN(Tensor winners, box.ResultsIn(*indices));
    return FindWinners(taps, positions, box.tap_axes(), &winners, options);
  }));
  TENON_ASSIGN_OR_RETURN(const Tensor planes, AsPlanes(x, window, options));
  TENON_ASSIGN_OR_RETURN(const Tensor winners, AsPlanes(*indices, window, options));
  TENON_ASSIGN_OR_RETURN(Tensor taken, TakeAlongAxis(planes, winners, {.axis = -1}, options));
  TENON_ASSIGN_OR_RETURN(taken, Reshape(taken, values->shape(), options));
  return CopyInto(taken, values, options);
}

}  // namespace tenon::internal
