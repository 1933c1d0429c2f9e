#include "tenon/core/views.h"

#include <algorithm>
#include <bitset>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/shapes.h"

namespace tenon {
namespace {

// Runs `body` on a defined tensor, and puts `name` in front of its errors.
template <typename Body>
auto GuardedView(std::string_view name, const Tensor& x, const Body& body) -> decltype(body()) {
  if (!x.defined()) return InvalidArgument(name, ": x is undefined");
  auto result = internal::NoThrow(body);
  if (!result.ok()) return internal::Prefixed(name, result.status());
  return result;
}

// `shape` with its -1 worked out, if it holds as many elements as x.
absl::StatusOr<Dims> ResolveShape(const Tensor& x, IntSpan shape) {
  TensorMeta wanted{Dims(shape.begin(), shape.end()), x.dtype()};
  TENON_RETURN_IF_ERROR(wanted.Validate());
  const auto unknowns = std::ranges::count(shape, kUnknownDim);
  if (unknowns > 1) {
    return InvalidArgument("the shape is ", ToString(shape), ", but only one size may be -1");
  }
  int64_t known = 1;
  for (const int64_t size : shape) known *= size == kUnknownDim ? 1 : size;
  if (unknowns == 1 && known == 0) {
    return InvalidArgument("the shape is ", ToString(shape),
                           ", but -1 beside a 0 could be any size");
  }
  if (unknowns == 1 ? x.numel() % known != 0 : x.numel() != known) {
    return InvalidArgument("the ", x.numel(), " elements of ", x.meta(), " do not fit the shape ",
                           ToString(shape));
  }
  if (unknowns == 1) *std::ranges::find(wanted.shape, kUnknownDim) = x.numel() / known;
  return std::move(wanted.shape);
}

// From the innermost out, each new axis is cut from a run of x's elements that are evenly spaced.
// A run that is too short is joined with x's next axis, if that continues it.
std::optional<Dims> ReshapedStrides(const Tensor& x, IntSpan shape) {
  if (x.layout() == kContiguous) return DenseStrides(shape, kContiguous);
  Dims strides(shape.size());
  int source = x.rank();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (run_length % shape[axis] != 0) {
      if (x.shape()[--source] == 1) continue;
      if (run_length == 1) run_stride = x.strides()[source];
      if (x.strides()[source] != run_stride * run_length) return std::nullopt;
      run_length *= x.shape()[source];
    }
    strides[axis] = run_stride;
    run_stride *= shape[axis];
    run_length /= shape[axis];
  }
  return strides;
}

// The first position that start:stop:step takes out of `size`, and how many it takes.
std::pair<int64_t, int64_t> ResolveRange(int64_t size, std::optional<int64_t> start,
                                         std::optional<int64_t> stop, int64_t step) {
  const bool forwards = step > 0;
  const int64_t lowest = forwards ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto position = [&](std::optional<int64_t> bound, int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, lowest, highest) : otherwise;
  };
  const int64_t first = position(start, forwards ? lowest : highest);
  const int64_t end = position(stop, forwards ? highest : lowest);
  const int64_t last = forwards ? end - 1 : end + 1;
  const bool is_empty = forwards ? last < first : last > first;
  return {first, is_empty ? 0 : (last - first) / step + 1};
}

}  // namespace

absl::StatusOr<std::optional<Tensor>> internal::ReshapeWithoutCopy(const Tensor& x, IntSpan shape) {
  return GuardedView("reshape", x, [&]() -> absl::StatusOr<std::optional<Tensor>> {
    TENON_ASSIGN_OR_RETURN(const Dims resolved, ResolveShape(x, shape));
    const std::optional<Dims> strides = ReshapedStrides(x, resolved);
    if (!strides) return std::nullopt;
    return x.View(resolved, *strides);
  });
}

absl::StatusOr<Tensor> Reshape(const Tensor& x, IntSpan shape, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(std::optional<Tensor> view, internal::ReshapeWithoutCopy(x, shape));
  if (view) return *std::move(view);
  TENON_ASSIGN_OR_RETURN(const Tensor copy, x.Clone(kContiguous, options));
  return Reshape(copy, shape);
}

absl::StatusOr<Tensor> Permute(const Tensor& x, IntSpan axes) {
  return GuardedView("permute", x, [&]() -> absl::StatusOr<Tensor> {
    Dims shape;
    Dims strides;
    std::bitset<kMaxRank> named;
    for (const int64_t axis : axes) {
      TENON_ASSIGN_OR_RETURN(const int source, internal::ResolveAxis("x", x.meta(), axis));
      named.set(source);
      shape.push_back(x.shape()[source]);
      strides.push_back(x.strides()[source]);
    }
    if (axes.size() != x.shape().size() || named.count() != axes.size()) {
      return InvalidArgument("the axes are ", ToString(axes), ", but must name each axis of ",
                             x.meta(), " once");
    }
    return x.View(shape, strides);
  });
}

absl::StatusOr<Tensor> Slice(const Tensor& x, int64_t axis, std::optional<int64_t> start,
                             std::optional<int64_t> stop, int64_t step) {
  return GuardedView("slice", x, [&]() -> absl::StatusOr<Tensor> {
    TENON_ASSIGN_OR_RETURN(const int sliced, internal::ResolveAxis("x", x.meta(), axis));
    if (step == 0) return InvalidArgument("the step must not be 0");
    const auto [first, count] = ResolveRange(x.shape()[sliced], start, stop, step);
    Dims shape = x.meta().shape;
    Dims strides(x.strides().begin(), x.strides().end());
    shape[sliced] = count;
    if (count == 0 || x.numel() == 0) return x.View(shape, strides);
    // With one element the step is never taken, and may be too large to multiply.
    if (shape[sliced] > 1) strides[sliced] *= step;
    return x.View(shape, strides, first * x.strides()[sliced]);
  });
}

absl::StatusOr<Tensor> Expand(const Tensor& x, IntSpan shape) {
  return GuardedView("expand", x, [&]() -> absl::StatusOr<Tensor> {
    const auto mismatch = [&] {
      return InvalidArgument(x.meta(), " does not broadcast to ", ToString(shape));
    };
    if (shape.size() < x.shape().size()) return mismatch();
    Dims sizes(shape.begin(), shape.end());
    Dims strides(shape.size(), 0);
    for (size_t source = 0; source < x.shape().size(); ++source) {
      const size_t axis = shape.size() - x.shape().size() + source;
      if (sizes[axis] == kUnknownDim) sizes[axis] = x.shape()[source];
      if (x.shape()[source] == 1) continue;
      if (x.shape()[source] != sizes[axis]) return mismatch();
      strides[axis] = x.strides()[source];
    }
    return x.View(sizes, strides);
  });
}

}  // namespace tenon
