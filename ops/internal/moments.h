// What var and the norms share.
#pragma once

#include "tenon/ops/internal/term.h"

namespace tenon::internal {

inline int64_t CountAlong(const Term& x, IntSpan axes) {
  const Dims shape = x.shape();
  int64_t count = 1;
  for (const int64_t axis : axes) count *= shape[axis];
  return count;
}

inline Term MeanOver(const Term& x, IntSpan axes) {
  return x.Reduce("sum", axes) / CountAlong(x, axes);
}

// x less its mean. Each row's first element is taken off first, so that a mean far from zero costs
// no precision.
inline Term Centered(const Term& x, IntSpan axes) {
  Term first = x;
  for (const int64_t axis : axes) first = first.Slice(axis, 0, 1);
  const Term shifted = x - first;
  return shifted - MeanOver(shifted, axes);
}

}  // namespace tenon::internal
