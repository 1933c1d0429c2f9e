#pragma once

#include "tenon/ops/internal/term.h"

namespace tenon::internal {

// The transpose of take_along_axis: `length` zeros along the axis, to which each of `values` is
// added at its index. A max pool's backward op does that in rows. `values` is not empty.
inline Term ScatterAlong(Tape& tape, const Term& values, const Term& indices, int axis,
                         int64_t length) {
  const Dims shape = values.shape();
  const auto as_rows = [&](const Term& x) {
    return x.Expand(shape).Swapped(axis, -1).Reshape({-1, shape[axis]});
  };
  const Term given = indices.As(DType::kInt64);
  const Term positions = given.Call("less", {0}).Choose(given + length, given);
  const Term rows = as_rows(values);
  const Term like = Repeated(tape, 0, rows.dtype(), {rows.shape()[0], length});
  Dims swapped = shape;
  swapped[axis] = swapped.back();
  swapped.back() = length;
  return rows.Call("adaptive_max_pool1d_backward", {like, as_rows(positions)})
      .Reshape(swapped)
      .Swapped(axis, -1);
}

}  // namespace tenon::internal
