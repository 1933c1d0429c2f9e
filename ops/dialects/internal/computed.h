// Formulas of tenon calls and views, for the built-in mappings.
#pragma once

#include "tenon/core/internal/shapes.h"
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {

// A tensor, a scalar or an absent input, or else the first error on the way to it. An error has
// rank 0, so sizes must be read through size(), or from a call's own inputs.
class Computed {
 public:
  // Another operand of a step.
  struct Argument {
    Argument(const Computed& computed) : value(computed.value_) {}
    template <std::convertible_to<Operand> T>
    Argument(const T& operand) : value(OwnedOperand(Operand(operand))) {}

    absl::StatusOr<OwnedOperand> value;
  };

  Computed(const HostCall& call, absl::StatusOr<Tensor> tensor);
  static Computed Input(const HostCall& call, size_t index);
  // On the device of the call's first tensor, if it has one.
  static Computed Made(const HostCall& call, std::string_view op,
                       absl::Span<const NamedAttribute> attributes);
  static Computed Positions(const HostCall& call, int64_t count) {
    return Made(call, "arange", {{"stop", count}});
  }

  operator absl::StatusOr<Tensor>() const;
  bool is_absent() const { return value_.ok() && Operand(*value_).is_absent(); }
  const Dims& shape() const { return tensor().meta().shape; }
  int rank() const { return tensor().rank(); }
  DType dtype() const { return tensor().dtype(); }
  // 1 for an axis that it lacks.
  int64_t size(int64_t axis) const;

  // This, unless `condition` fails.
  Computed Requiring(bool condition, const auto&... message) const {
    return condition || !value_.ok() ? *this : Of(InvalidArgument(message...));
  }
  Computed HavingAxis(int64_t axis) const;

  // Calls a built-in op on this value and `others`.
  Computed Call(std::string_view op, absl::Span<const Argument> others = {},
                absl::Span<const NamedAttribute> attributes = {}) const;
  Computed operator+(const Argument& y) const { return Call("add", {y}); }
  Computed operator-(const Argument& y) const { return Call("subtract", {y}); }
  Computed operator*(const Argument& y) const { return Call("multiply", {y}); }
  Computed operator/(const Argument& y) const { return Call("divide", {y}); }
  Computed Choose(const Argument& x, const Argument& y) const { return Call("where", {x, y}); }
  Computed Along(std::string_view op, int64_t axis, absl::Span<const Argument> others = {}) const {
    return Call(op, others, {{"axis", axis}});
  }
  Computed Reduce(std::string_view op, IntSpan axes, bool keepdims) const {
    return Call(op, {}, {{"axes", IntList(axes)}, {"keepdims", keepdims}});
  }
  Computed Scaled(const Scalar& factor) const { return factor == 1 ? *this : *this * factor; }

  // These leave an absent input absent.
  Computed As(DType wanted) const;
  Computed Widened() const { return IsHalf(dtype()) ? As(DType::kFloat32) : *this; }
  Computed Reshape(IntSpan sizes) const;
  Computed Permute(IntSpan axes) const;
  Computed Expand(IntSpan sizes) const;
  Computed Slice(int64_t axis, std::optional<int64_t> start, std::optional<int64_t> stop,
                 int64_t step = 1) const;
  Computed Flipped(int64_t axis) const { return Slice(axis, {}, {}, -1); }
  Computed Swapped(int64_t a = -2, int64_t b = -1) const;
  Computed Moved(int64_t from, int64_t to) const;
  // The axes are the result's.
  Computed Unsqueezed(IntSpan axes) const;
  // Takes out those of `axes`, or of all if there are none, whose size is 1.
  Computed Squeezed(IntSpan axes) const;
  // With dims `first` to `last` as one.
  Computed Flattened(int64_t first, int64_t last) const;
  // With one dim as several.
  Computed Unflattened(int64_t axis, IntSpan sizes) const;

 private:
  Computed(const HostCall* call, absl::StatusOr<OwnedOperand> value)
      : call_(call), value_(std::move(value)) {}

  Computed Of(absl::StatusOr<Tensor> tensor) const { return {*call_, std::move(tensor)}; }
  Computed Viewed(absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> view) const;
  const Tensor& tensor() const;

  const HostCall* call_;
  absl::StatusOr<OwnedOperand> value_;
};

inline Computed In(const HostCall& call, size_t index = 0) { return Computed::Input(call, index); }

// The first `call.num_outputs()` of these, each computed only if it is wanted.
Outputs FirstOf(const HostCall& call, std::initializer_list<absl::FunctionRef<Computed()>> outputs);

}  // namespace tenon::internal
