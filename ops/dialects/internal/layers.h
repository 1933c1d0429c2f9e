// What several hosts' ops have in common, beyond one tenon call.
#pragma once

#include "tenon/ops/dialects/internal/computed.h"

namespace tenon::internal {

// `formula` of input 0, which a half type computes in float32.
Computed InFloat(const HostCall& call, absl::FunctionRef<Computed(const Computed&)> formula);

Computed HardSigmoidOf(const Computed& x, double slope, double offset);
Computed EluOf(const Computed& x, double alpha, double scale = 1, double input_scale = 1);
Computed SoftplusOf(const Computed& x);

// amax or amin, which gives the least or the largest value where there are no elements.
Computed ExtremeOrIdentity(const Computed& x, bool is_max, IntSpan axes, bool keepdims);
Computed ProductOver(const Computed& x, IntSpan axes, bool keepdims);
Computed RunningSumOf(const Computed& x, int64_t axis, bool exclusive, bool reverse);

// What a layer norm over `axes` takes off x, and what it then multiplies by.
Computed NormMean(const Computed& x, IntSpan axes);
Computed NormScale(const Computed& x, IntSpan axes, double epsilon);

// x is (N, C, ...). The weight and the bias have a value for each channel or group, or are absent.
Computed GroupNormOf(const Computed& x, int64_t groups, const Computed& weight,
                     const Computed& bias, double epsilon);

// A list as a tensor that lies along the channels of one of `rank` dims.
Computed PerChannel(const Computed& values, int rank);

// Attention where the key and the value may have fewer heads, dim -3, than the query.
Computed GroupedAttention(const Computed& query, const Computed& key, const Computed& value,
                          const Computed& mask, absl::Span<const NamedAttribute> attributes);

// Each list has a value for each spatial dim. `cuts` has the beginnings and then the ends, and says
// how much of the full result is left out.
struct Spreading {
  Dims stride;
  Dims dilation;
  Dims cuts;
  int64_t groups;
};

// The weight is (C, out channels / groups, kernel...).
Computed TransposedConvolution(const Computed& x, const Computed& weight, const Computed& bias,
                               const Spreading& how);

// The inputs of the call from `first` on.
Computed Concatenated(const HostCall& call, int64_t axis, size_t first = 0);
Outputs SplitInto(const Computed& x, int64_t axis, IntSpan sizes);
Computed Tiled(const Computed& x, IntSpan repeats);

// take_along_axis, where `indices` may be shorter than x along the other axes too.
Computed GatherElements(const Computed& x, const Computed& indices, int64_t axis);

// x[indices[0], indices[1], ...], where those broadcast together.
Computed IndexLeadingDims(const HostCall& call, const Computed& x,
                          absl::Span<const Computed> indices);

// `pairs` has a beginning and an end for each of x's last dims in turn.
Dims BeginningsThenEnds(IntSpan pairs);

}  // namespace tenon::internal
