// What a gradient rule or a composite is written on. The rule touches no data: it records calls of
// other ops, which Vjp, or a framework's autograd, then makes.
//
//   void ScaleGradient(Tape& tape) {
//     const double factor = *tape.attribute("factor").GetIf<double>();
//     tape.Give(0, tape.Call("multiply", {tape.grad(), factor}));
//   }
//
// Nothing here returns an error. The first one is kept, and becomes the error of the whole rule.
#pragma once

#include <optional>
#include <vector>

#include "tenon/core/call.h"

namespace tenon {
namespace internal {
class Recording;
}

class Tape {
 public:
  // A tensor that is yet to be computed, a scalar, or an absent input.
  class Value {
   public:
    Value() = default;
    template <typename T>
      requires std::is_constructible_v<Scalar, T>
    Value(T number) : scalar_(number) {}

    bool is_scalar() const { return scalar_.has_value(); }
    bool is_absent() const { return id_ < 0 && !is_scalar(); }

   private:
    friend class internal::Recording;

    int32_t id_ = -1;
    std::optional<Scalar> scalar_;
  };

  explicit Tape(internal::Recording& recording) : recording_(recording) {}

  // The call that is being differentiated. It is made again only if the rule uses an output.
  size_t input_count() const;
  Value input(size_t index) const;
  Value output(size_t index = 0) const;
  absl::Span<const NamedAttribute> attributes() const;
  Attribute attribute(std::string_view name) const;

  // The gradient of the first output. No other output has one.
  Value grad() const;

  DType dtype(const Value& tensor) const;
  int rank(const Value& tensor) const;
  // A rule that calls neither of these, and makes no view, is recorded once for symbolic sizes.
  Dims shape(const Value& tensor) const;
  Scalar scalar(const Value& scalar) const;

  // The op's first output. Result(first, 1) is its second.
  Value Call(OpName op, absl::Span<const Value> inputs,
             absl::Span<const NamedAttribute> attributes = {});
  Value Result(const Value& first, size_t index) const;

  // A scalar, as a tensor of rank 0 on the call's device.
  Value Constant(const Value& scalar, DType dtype);

  // As in views.h.
  Value Reshape(const Value& x, IntSpan shape);
  Value Permute(const Value& x, IntSpan axes);
  Value Slice(const Value& x, int64_t axis, int64_t start, int64_t stop);
  Value Expand(const Value& x, IntSpan shape);

  // Gives an input's gradient, which is otherwise zero. It may have another floating dtype, and any
  // shape that the input broadcasts to: it is then summed and cast. In a composite it gives an
  // output, which is broadcast and cast.
  void Give(size_t input, const Value& gradient);

 private:
  friend class internal::Recording;

  internal::Recording& recording_;
};

}  // namespace tenon
