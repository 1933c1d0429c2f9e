// Formulas on a tape, for the composites and gradient rules of tenon's own ops.
#pragma once

#include "tenon/core/internal/build_selection.h"
#include "tenon/core/internal/shapes.h"
#include "tenon/core/tape.h"

namespace tenon::internal {

// A value together with its tape.
class Term {
 public:
  using Value = Tape::Value;

  Term(Tape& tape, Value value) : tape_(&tape), value_(value) {}

  operator Value() const { return value_; }
  bool is_absent() const { return value_.is_absent(); }
  bool is_scalar() const { return value_.is_scalar(); }
  DType dtype() const { return tape_->dtype(value_); }
  int rank() const { return tape_->rank(value_); }
  Dims shape() const { return tape_->shape(value_); }

  // Calls a built-in op on this value and `others`.
  Term Call(std::string_view op, std::initializer_list<Value> others = {},
            absl::Span<const NamedAttribute> attributes = {}) const {
    std::vector<Value> inputs{value_};
    inputs.insert(inputs.end(), others);
    return Of(tape_->Call(absl::StrCat(kBuiltInPrefix, op), inputs, attributes));
  }

  Term operator+(const Value& y) const { return Call("add", {y}); }
  Term operator-(const Value& y) const { return Call("subtract", {y}); }
  Term operator*(const Value& y) const { return Call("multiply", {y}); }
  Term operator/(const Value& y) const { return Call("divide", {y}); }
  Term Equals(const Value& y) const { return Call("equal", {y}); }
  Term Choose(const Value& x, const Value& y) const { return Call("where", {x, y}); }
  Term Times(const Value& y) const { return Call("matmul", {y}); }

  Term Reduce(std::string_view op, IntSpan axes, bool keepdims = true) const {
    return Call(op, {}, {{"axes", IntList(axes)}, {"keepdims", keepdims}});
  }

  // A scalar, or an absent value, stays as it is.
  Term As(DType wanted) const {
    if (is_absent() || is_scalar() || dtype() == wanted) return *this;
    return Call("cast", {}, {{"dtype", wanted}});
  }
  Term Widened() const { return IsHalf(dtype()) ? As(DType::kFloat32) : *this; }

  Term Reshape(IntSpan sizes) const { return Of(tape_->Reshape(value_, sizes)); }
  Term Expand(IntSpan sizes) const { return Of(tape_->Expand(value_, sizes)); }
  Term Slice(int64_t axis, int64_t start, int64_t stop) const {
    return Of(tape_->Slice(value_, axis, start, stop));
  }
  Term Swapped(int64_t a = -2, int64_t b = -1) const {
    Dims axes(rank());
    for (int i = 0; i < rank(); ++i) axes[i] = i;
    if (rank() > 1) std::swap(axes[FromFront(a, rank())], axes[FromFront(b, rank())]);
    return Of(tape_->Permute(value_, axes));
  }

  // A list as a tensor of `rank` dims that lies along one of them.
  Term Along(int64_t axis, int rank) const {
    Dims sizes(rank, 1);
    if (rank > 0) sizes[FromFront(axis, rank)] = shape()[0];
    return Reshape(sizes);
  }

 private:
  Term Of(Value value) const { return {*tape_, value}; }

  Tape* tape_;
  Value value_;
};

inline Term InputOf(Tape& tape, size_t index) { return {tape, tape.input(index)}; }
inline Term GradOf(Tape& tape) { return {tape, tape.grad()}; }

inline Term Repeated(Tape& tape, const Tape::Value& scalar, DType dtype, IntSpan shape) {
  return Term(tape, tape.Constant(scalar, dtype)).Expand(shape);
}

// 0, 1, 2 and so on, as int64.
inline Term Positions(Tape& tape, int64_t count) {
  return Repeated(tape, 1, DType::kInt64, {count}).Call("cumsum") - 1;
}

template <typename T>
HeldAs<T> AttributeOf(const Tape& tape, std::string_view name) {
  const Attribute attribute = tape.attribute(name);
  return attribute.GetIf<T>() != nullptr ? *attribute.GetIf<T>() : HeldAs<T>();
}

}  // namespace tenon::internal
