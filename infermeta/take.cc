#include "tenon/infermeta/take.h"

#include "tenon/infermeta/internal/checks.h"

namespace tenon::internal {

namespace {

absl::Status CheckIndices(const TensorMeta& indices) {
  if (IsInteger(indices.dtype)) return absl::OkStatus();
  return InvalidArgument("indices is ", indices.dtype, ", but must have an integer dtype");
}

}  // namespace

absl::Status InferTake(InferContext& /*ctx*/, const TensorMeta& x, const TensorMeta& indices,
                       int64_t axis, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckIndices(indices));
  TENON_ASSIGN_OR_RETURN(const int along, ResolveAxis("x", x, axis));
  *out = {x.shape, x.dtype, indices.rank() == 1 ? x.layout : kContiguous};
  const auto* place = out->shape.erase(out->shape.begin() + along);
  out->shape.insert(place, indices.shape.begin(), indices.shape.end());
  return absl::OkStatus();
}

absl::Status InferTakeAlongAxis(InferContext& /*ctx*/, const TensorMeta& x,
                                const TensorMeta& indices, int64_t axis, TensorMeta* out) {
  TENON_RETURN_IF_ERROR(CheckIndices(indices));
  TENON_ASSIGN_OR_RETURN(const int along, ResolveAxis("x", x, axis));
  const auto mismatch = [&] {
    return InvalidArgument("x is ", ToString(x.shape), " and indices is ", ToString(indices.shape),
                           ", but they must have one rank, and broadcast except along axis ", axis);
  };
  if (indices.rank() != x.rank()) return mismatch();
  *out = {indices.shape, x.dtype, x.layout};
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (dim != along && !BroadcastSize(x.shape[dim], out->shape[dim])) return mismatch();
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
