#include "tenon/infermeta/elementwise.h"

#include "tenon/kernels/functors/bad_data.h"
#include "tenon/kernels/functors/elementwise.h"
#include "tenon/kernels/reference/internal/elements.h"
#include "tenon/kernels/reference/internal/registration.h"

namespace tenon::internal::reference {
namespace {

// Converts each operand to the type that `apply` takes, and its result to `out`'s.
template <typename Result, typename... Args>
[[gnu::noinline]] absl::Status Map(Result (*apply)(Args...), Tensor* out, const auto&... operands) {
  for (int64_t i = 0; i < out->numel(); ++i) {
    Write(out, i, apply(Read<Args>(operands, out->shape(), i)...));
  }
  return absl::OkStatus();
}

// What an op computes in, given the common type T.
template <typename T>
using Floating = std::conditional_t<std::is_same_v<T, double>, double, float>;
template <typename T>
using Truth = bool;

template <typename Functor, template <typename> typename In = ComputeType>
struct Binary {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Operand& x, const Operand& y,
                             Tensor* out) {
    return Map(Functor::template Apply<In<T>>, out, x, y);
  }
};

template <typename Functor>
struct WithAlpha {
  template <typename C>
  static C Apply(C x, C y, C alpha) {
    return Functor::Apply(x, functors::Multiply::Apply(alpha, y));
  }

  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Operand& x, const Operand& y,
                             Scalar alpha, Tensor* out) {
    return Map(Apply<ComputeType<T>>, out, x, y, Operand(alpha));
  }
};

template <typename Functor>
struct Division {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Operand& x, const Operand& y,
                             Tensor* out) {
    for (int64_t i = 0; std::is_integral_v<T> && i < out->numel(); ++i) {
      if (!Read<bool>(y, out->shape(), i)) return ZeroDivisorError();
    }
    return Map(Functor::template Apply<ComputeType<T>>, out, x, y);
  }
};

template <typename Functor, bool kSwapped = false>
struct Comparison {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Operand& x, const Operand& y,
                             const ComparisonPlan& plan, Tensor* out) {
    if (plan.constant_result) {
      for (int64_t i = 0; i < out->numel(); ++i) Write(out, i, *plan.constant_result);
      return absl::OkStatus();
    }
    return Map(Functor::template Apply<ComputeType<T>>, out, kSwapped ? y : x, kSwapped ? x : y);
  }
};

template <typename Functor>
struct Ternary {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Operand& a, const Operand& b,
                             const Operand& c, Tensor* out) {
    return Map(Functor::template Apply<ComputeType<T>>, out, a, b, c);
  }
};

template <typename T>
absl::Status CopyKernel(const CpuContext& /*ctx*/, const Tensor& x, Tensor* out) {
  for (int64_t i = 0; i < out->numel(); ++i) Write(out, i, Read<ComputeType<T>>(x, i));
  return absl::OkStatus();
}

template <typename T>
absl::Status CastKernel(const CpuContext& ctx, const Tensor& x, DType /*dtype*/, Tensor* out) {
  return CopyKernel<T>(ctx, x, out);
}

namespace f = functors;
template <typename Functor>
using Real = Binary<Functor, Floating>;
template <typename Functor>
using Logical = Binary<Functor, Truth>;
template <typename Functor>
using Swapped = Comparison<Functor, /*kSwapped=*/true>;

TENON_REFERENCE(add, WithAlpha<f::Add>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(subtract, WithAlpha<f::Subtract>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(multiply, Binary<f::Multiply>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(divide, Real<f::Divide>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(floor_divide, Division<f::FloorDivide>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(trunc_divide, Division<f::TruncDivide>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(remainder, Division<f::Remainder>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(fmod, Division<f::Fmod>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(pow, Binary<f::Pow>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(maximum, Binary<f::Maximum>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(minimum, Binary<f::Minimum>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(fmax, Binary<f::Fmax>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(fmin, Binary<f::Fmin>::Kernel, TENON_NUMERIC_TYPES);
TENON_REFERENCE(atan2, Real<f::Atan2>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(hypot, Real<f::Hypot>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(copysign, Real<f::Copysign>::Kernel, TENON_ALL_TYPES);

TENON_REFERENCE(equal, Comparison<f::Equal>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(not_equal, Comparison<f::NotEqual>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(less, Comparison<f::Less>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(less_equal, Comparison<f::LessEqual>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(greater, Swapped<f::Less>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(greater_equal, Swapped<f::LessEqual>::Kernel, TENON_ALL_TYPES);

TENON_REFERENCE(logical_and, Logical<f::BitwiseAnd>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(logical_or, Logical<f::BitwiseOr>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(logical_xor, Logical<f::BitwiseXor>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(bitwise_and, Binary<f::BitwiseAnd>::Kernel, bool, TENON_INTEGER_TYPES);
TENON_REFERENCE(bitwise_or, Binary<f::BitwiseOr>::Kernel, bool, TENON_INTEGER_TYPES);
TENON_REFERENCE(bitwise_xor, Binary<f::BitwiseXor>::Kernel, bool, TENON_INTEGER_TYPES);
TENON_REFERENCE(left_shift, Binary<f::LeftShift>::Kernel, TENON_INTEGER_TYPES);
TENON_REFERENCE(right_shift, Binary<f::RightShift>::Kernel, TENON_INTEGER_TYPES);

TENON_REFERENCE(clamp, Ternary<f::Clamp>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(where, Ternary<f::Where>::Kernel, TENON_ALL_TYPES);
TENON_REFERENCE(cast, CastKernel, TENON_ALL_TYPES);
TENON_REFERENCE(copy, CopyKernel, TENON_ALL_TYPES);

}  // namespace
}  // namespace tenon::internal::reference
