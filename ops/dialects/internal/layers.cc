#include "tenon/ops/dialects/internal/layers.h"

#include <cmath>

#include "tenon/infermeta/reduction.h"

namespace tenon::internal {

Computed InFloat(const HostCall& call, absl::FunctionRef<Computed(const Computed&)> formula) {
  const Computed x = In(call);
  return formula(x.Widened()).As(IsFloating(x.dtype()) ? x.dtype() : DType::kFloat32);
}

Computed HardSigmoidOf(const Computed& x, double slope, double offset) {
  return (x * slope + offset).Call("clamp", {0, 1});
}

Computed EluOf(const Computed& x, double alpha, double scale, double input_scale) {
  return x.Call("greater", {0})
      .Choose(x.Scaled(scale), x.Scaled(input_scale).Call("expm1").Scaled(alpha * scale));
}

Computed SoftplusOf(const Computed& x) {
  return x.Call("relu") + x.Call("abs").Call("negative").Call("exp").Call("log1p");
}

Computed ExtremeOrIdentity(const Computed& x, bool is_max, IntSpan axes, bool keepdims) {
  if (CountOf(x.shape()) != 0) return x.Reduce(is_max ? "amax" : "amin", axes, keepdims);
  // A cast saturates.
  const Scalar farthest = is_max ? -INFINITY : INFINITY;
  const Scalar identity = x.dtype() == DType::kBool ? Scalar(!is_max) : farthest;
  return x.Reduce("any", axes, keepdims).Choose(identity, identity).As(x.dtype());
}

// Halves are multiplied together until one element is left.
Computed ProductOver(const Computed& x, IntSpan axes, bool keepdims) {
  Computed like = x.Reduce("any", axes, keepdims);
  if (!absl::StatusOr<Tensor>(like).ok()) return like;
  Computed product = x.Widened();
  for (const int64_t axis : SortedAxes(axes, x.rank())) {
    for (int64_t length = x.size(axis); length != 1; length = (length + 1) / 2) {
      if (length % 2 != 0 || length == 0) {
        Dims padding(2 * (x.rank() - axis));
        padding[padding.size() / 2] = 1;
        product = product.Call("pad", {}, {{"padding", IntList(padding)}, {"value", 1}});
      }
      if (length == 0) break;
      product =
          product.Slice(axis, 0, (length + 1) / 2) * product.Slice(axis, (length + 1) / 2, {});
    }
  }
  return product.Reshape(like.shape()).As(x.dtype());
}

Computed RunningSumOf(const Computed& x, int64_t axis, bool exclusive, bool reverse) {
  Computed terms = reverse ? x.Flipped(axis) : x;
  if (exclusive && x.size(axis) > 0) {
    terms = terms.Moved(axis, -1).Call("pad", {}, {{"padding", {1, -1}}}).Moved(-1, axis);
  }
  const Computed sums = terms.Along("cumsum", axis);
  return reverse ? sums.Flipped(axis).Call("copy") : sums;
}

Computed NormMean(const Computed& x, IntSpan axes) {
  return x.Widened().Reduce("mean", axes, true);
}

Computed NormScale(const Computed& x, IntSpan axes, double epsilon) {
  const Computed variance = x.Widened().Call(
      "var", {}, {{"axes", IntList(axes)}, {"keepdims", true}, {"correction", 0.0}});
  return (variance + epsilon).Call("sqrt").Call("reciprocal");
}

Computed PerChannel(const Computed& values, int rank) {
  Dims shape(std::max(rank - 1, 1), 1);
  shape[0] = -1;
  return values.Reshape(shape);
}

Computed GroupNormOf(const Computed& x, int64_t groups, const Computed& weight,
                     const Computed& bias, double epsilon) {
  const Computed grouped =
      x.Requiring(x.rank() >= 2 && groups > 0 && x.size(1) % groups == 0, "the input has shape ",
                  ToString(x.shape()), ", but must be (N, C, ...), with C a multiple of its ",
                  groups, " groups")
          .Widened()
          .Unflattened(1, {groups, x.size(1) / std::max<int64_t>(groups, 1)});
  const auto spread = [&](const Computed& values) {
    return PerChannel(values.As(grouped.dtype()), x.rank()).Unflattened(0, {groups, -1});
  };
  Computed y = grouped.Call("layer_norm", {}, {{"axis", 2}, {"epsilon", epsilon}});
  if (!weight.is_absent()) y = y * spread(weight);
  if (!bias.is_absent()) y = y + spread(bias);
  return y.As(x.dtype()).Reshape(x.shape());
}

Computed GroupedAttention(const Computed& query, const Computed& key, const Computed& value,
                          const Computed& mask, absl::Span<const NamedAttribute> attributes) {
  const int64_t heads = query.size(-3);
  const int64_t shared = key.size(-3);
  if (shared <= 1 || shared == heads || heads % shared != 0) {
    return query.Call("attention", {key, value, mask}, attributes);
  }
  const auto split = [&](const Computed& x) {
    if (x.rank() < 3) return x;
    return x.size(-3) == heads ? x.Unflattened(-3, {shared, heads / shared}) : x.Unsqueezed({-3});
  };
  return split(query)
      .Call("attention", {split(key), split(value), split(mask)}, attributes)
      .Flattened(-4, -3);
}

// It is a convolution, with the filters turned round, of x with zeros between its elements.
Computed TransposedConvolution(const Computed& x, const Computed& weight, const Computed& bias,
                               const Spreading& how) {
  const int rank = static_cast<int>(how.stride.size());
  const auto is_sound = [](int64_t step) { return step > 0 && step <= INT32_MAX; };
  const auto is_small = [](int64_t cut) { return cut >= -INT32_MAX && cut <= INT32_MAX; };
  if (x.rank() != rank + 2 || weight.rank() != rank + 2 || how.groups < 1 ||
      !std::ranges::all_of(how.stride, is_sound) || !std::ranges::all_of(how.dilation, is_sound) ||
      !std::ranges::all_of(how.cuts, is_small)) {
    return x.Requiring(false, "the input and the weight must have rank ", rank + 2,
                       ", and strides, dilations and groups must be positive 32-bit numbers");
  }
  Computed spread = x;
  Computed filters = weight.Unflattened(0, {how.groups, -1}).Swapped(1, 2).Flattened(0, 1);
  Dims padding(size_t{2} * rank);
  for (int i = 0; i < rank; ++i) {
    filters = filters.Flipped(2 + i);
    const int64_t reach = (weight.size(2 + i) - 1) * how.dilation[i];
    padding[i] = reach - how.cuts[i];
    padding[rank + i] = reach - how.cuts[rank + i] - (how.stride[i] - 1);
    if (how.stride[i] == 1) continue;
    Dims zeros(size_t{2} * (rank - i));
    zeros[rank - i] = how.stride[i] - 1;
    spread = spread.Unsqueezed({3 + i})
                 .Call("pad", {}, {{"padding", IntList(zeros)}})
                 .Flattened(2 + i, 3 + i);
  }
  return spread.Call("pad", {}, {{"padding", IntList(padding)}})
      .Call(PoolOp("conv", rank), {filters, bias},
            {{"dilation", IntList(how.dilation)}, {"groups", how.groups}});
}

Computed Concatenated(const HostCall& call, int64_t axis, size_t first) {
  const absl::Span<const Operand> inputs = call.inputs().subspan(first + 1);
  const std::vector<Computed::Argument> others(inputs.begin(), inputs.end());
  return In(call, first).Along("concat", axis, others);
}

Outputs SplitInto(const Computed& x, int64_t axis, IntSpan sizes) {
  TENON_RETURN_IF_ERROR(absl::StatusOr<Tensor>(x.HavingAxis(axis)).status());
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > x.size(axis) - start) break;
    TENON_ASSIGN_OR_RETURN(parts.emplace_back(),
                           absl::StatusOr<Tensor>(x.Slice(axis, start, start + size)));
    start += size;
  }
  if (parts.size() == sizes.size() && start == x.size(axis)) return parts;
  return InvalidArgument("the parts' sizes are ", ToString(sizes), ", but must add up to ",
                         x.size(axis));
}

Computed Tiled(const Computed& x, IntSpan repeats) {
  const auto is_sound = [](int64_t count) { return count >= 0; };
  const int64_t added = std::ssize(repeats) - x.rank();
  if (added < 0 || !std::ranges::all_of(repeats, is_sound)) {
    return x.Requiring(false, "repeats is ", ToString(repeats),
                       ", but must have a count that is not negative for each dim of ",
                       ToString(x.shape()));
  }
  Computed tiled = x.Unsqueezed(AxesFrom(0, static_cast<int>(added)));
  for (int64_t dim = 0; dim < std::ssize(repeats); ++dim) {
    if (repeats[dim] == 1) continue;
    Dims shape(repeats.size() + 1, -1);
    shape[dim] = repeats[dim];
    tiled = tiled.Unsqueezed({dim}).Expand(shape).Flattened(dim, dim + 1);
  }
  return tiled.Call("copy");
}

Computed GatherElements(const Computed& x, const Computed& indices, int64_t axis) {
  Computed part = x.HavingAxis(axis);
  for (int dim = 0; dim < std::min(part.rank(), indices.rank()); ++dim) {
    if (dim == FromFront(axis, x.rank())) continue;
    part = part.Requiring(indices.size(dim) <= x.size(dim), "the indices have shape ",
                          ToString(indices.shape()), ", which passes the input's, ",
                          ToString(x.shape()), ", in dim ", dim)
               .Slice(dim, 0, indices.size(dim));
  }
  return part.Along("take_along_axis", axis, {indices});
}

// Each index is looked up in a list of its dim's offsets, which also checks it.
Computed IndexLeadingDims(const HostCall& call, const Computed& x,
                          absl::Span<const Computed> indices) {
  if (indices.size() == 1) return x.Along("take", 0, {indices[0]});
  const int64_t count = std::ssize(indices);
  std::optional<Computed> offsets;
  for (int64_t dim = count - 1, step = 1; dim >= 0; step *= x.size(dim--)) {
    const Computed own =
        (Computed::Positions(call, x.size(dim)) * step).Along("take", 0, {indices[dim]});
    offsets = offsets ? *offsets + own : own;
  }
  return offsets ? x.Flattened(0, count - 1).Along("take", 0, {*offsets}) : x;
}

Dims BeginningsThenEnds(IntSpan pairs) {
  Dims padding(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i)
    padding[i / 2 + i % 2 * ((pairs.size() + 1) / 2)] = pairs[i];
  return padding;
}

}  // namespace tenon::internal
