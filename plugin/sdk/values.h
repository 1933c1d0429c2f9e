// Views of a call's tensors, scalars and context, inside a plug-in.
#pragma once

#include <span>

#include "tenon/core/half.h"
#include "tenon/plugin/sdk/status.h"

#pragma GCC visibility push(hidden)
namespace tenon::sdk {

using IntSpan = std::span<const int64_t>;

// A dtype as an attribute's type; a TenonDType alone would read as an int.
enum class DType : TenonDType {};  // NOLINT(performance-enum-size)

namespace internal {

template <typename T, typename... Types>
consteval TenonDType PositionAmong() {
  static_assert((std::is_same_v<T, Types> || ...), "not one of tenon's element types");
  constexpr std::array kMatches{std::is_same_v<T, Types>...};
  return static_cast<TenonDType>(std::ranges::find(kMatches, true) - kMatches.begin());
}

}  // namespace internal

template <typename T>
inline constexpr TenonDType kDTypeOf =
    internal::PositionAmong<std::remove_cv_t<T>, bool, int8_t, int16_t, int32_t, int64_t, uint8_t,
                            uint16_t, uint32_t, uint64_t, Float16, BFloat16, float, double>();

class Scalar {
 public:
  explicit Scalar(const TenonScalar& value) : value_(value) {}

  template <typename Number>
  static Scalar Of(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
      return Scalar({TENON_SCALAR_REAL, 0, static_cast<double>(value)});
    } else {
      const TenonScalarKind whole =
          std::is_signed_v<Number> ? TENON_SCALAR_INTEGER : TENON_SCALAR_UNSIGNED;
      return Scalar({std::is_same_v<Number, bool> ? TENON_SCALAR_BOOL : whole,
                     static_cast<int64_t>(value), static_cast<double>(value)});
    }
  }

  const TenonScalar& c_scalar() const { return value_; }

  // The value as a T, by the rule of `cast`.
  template <typename T>
  T To() const {
    T value{};
    Api().convert_scalar(&value_, kDTypeOf<T>, &value);  // It fails only for an unknown dtype.
    return value;
  }

 private:
  TenonScalar value_;
};

// A shape function's input: no strides and no data.
class TensorMeta {
 public:
  explicit TensorMeta(const TenonTensor* tensor) : tensor_(tensor) {}

  const TenonTensor& c_tensor() const { return *tensor_; }
  TenonDType dtype() const { return tensor_->dtype; }
  TenonLayout layout() const { return tensor_->layout; }
  int rank() const { return tensor_->rank; }
  IntSpan shape() const { return {tensor_->shape, static_cast<size_t>(rank())}; }

 protected:
  const TenonTensor* tensor_;
};

class Tensor : public TensorMeta {
 public:
  using TensorMeta::TensorMeta;

  IntSpan strides() const { return {tensor_->strides, static_cast<size_t>(rank())}; }
  int64_t numel() const { return tensor_->numel; }
  TenonBuffer buffer() const { return tensor_->buffer; }

  // The first element's address, on a device whose handles are addresses. Null if T is not the
  // element type.
  template <typename T>
  const T* data() const {
    if (kDTypeOf<T> != dtype()) return nullptr;
    return reinterpret_cast<const T*>(static_cast<char*>(buffer().handle) + buffer().byte_offset);
  }
};

// One of a call's outputs.
class Output : public Tensor {
 public:
  Output(const TenonCall& call, size_t index)
      : Tensor(call.outputs[index]), call_(call), index_(index) {}

  // A shape function calls this for each output, and a kernel for one whose size depends on the
  // data. Until then such an output has no shape to ask for.
  Status Set(TenonDType dtype, IntSpan shape, TenonLayout layout = TENON_CONTIGUOUS) {
    Status status(Api().set_output(&call_, index_, dtype, layout,
                                   static_cast<int32_t>(shape.size()), shape.data()));
    tensor_ = call_.outputs[index_];
    return status;
  }

  template <typename T>
  T* mutable_data() {
    return const_cast<T*>(data<T>());
  }

 private:
  const TenonCall& call_;
  size_t index_;
};

// An input as it comes: a scalar, a tensor of any dtype, or absent.
class Operand {
 public:
  explicit Operand(const TenonOperand& operand) : tensor_(operand.tensor), operand_(operand) {}

  bool is_scalar() const { return operand_.scalar != nullptr; }
  bool is_absent() const { return operand_.tensor == nullptr && !is_scalar(); }
  const Tensor* tensor() const { return operand_.tensor != nullptr ? &tensor_ : nullptr; }
  // 0 unless is_scalar().
  Scalar scalar() const { return Scalar(is_scalar() ? *operand_.scalar : TenonScalar{}); }

 private:
  Tensor tensor_;
  const TenonOperand& operand_;
};

// An input that is a list. A shape function's tensors have no strides and no data.
class TensorList {
 public:
  explicit TensorList(std::span<const TenonOperand* const> operands) : operands_(operands) {}

  size_t size() const { return operands_.size(); }
  Tensor operator[](size_t index) const { return Tensor{operands_[index]->tensor}; }

 private:
  std::span<const TenonOperand* const> operands_;
};

// The first parameter of a kernel and of a shape function.
class Context {
 public:
  explicit Context(const TenonCall& call) : call_(call) {}

  const TenonCall& c_call() const { return call_; }
  std::string_view op() const { return call_.op; }

  size_t input_count() const { return call_.input_count; }
  Operand input(size_t index) const { return Operand(*call_.inputs[index]); }

  // For shape functions.
  Status SetKeyDType(TenonDType dtype) const { return Status(Api().set_key_dtype(&call_, dtype)); }

  // The rest are for kernels.
  const TenonQueue& queue() const { return call_.queue; }
  TenonDType key_dtype() const { return call_.key_dtype; }
  bool exact() const { return call_.exact; }

  Status Scratch(size_t bytes, TenonBuffer* buffer) const {
    return Status(Api().scratch(&call_, bytes, buffer));
  }

  // Calls `body(begin, end)`, which must not throw, on ranges of `grain` items or more.
  template <typename Body>
  Status ParallelFor(int64_t items, int64_t grain, const Body& body) const {
    const auto run = [](void* state, int64_t begin, int64_t end) noexcept {
      (*static_cast<const Body*>(state))(begin, end);
    };
    return Status(Api().parallel_for(&call_, items, grain, run, const_cast<Body*>(&body)));
  }

 private:
  const TenonCall& call_;
};

}  // namespace tenon::sdk
#pragma GCC visibility pop
