#include "tenon/infermeta/elementwise.h"

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/cpu/internal/binary_driver.h"
#include "tenon/kernels/functors/elementwise.h"

namespace tenon::internal {
namespace {

template <BinaryOp kOp>
struct Arithmetic {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Operand& x, const Operand& y,
                             Tensor* out) {
    RunBinary(ctx, kOp, out->dtype(), x, y, out);
    return absl::OkStatus();
  }
};

template <BinaryOp kOp>
struct WithAlpha {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Operand& x, const Operand& y,
                             Scalar alpha, Tensor* out) {
    using C = ComputeType<T>;
    const C factor = alpha.To<C>();
    if (factor == C{1}) {
      RunBinary(ctx, kOp, kDTypeOf<T>, x, y, out);
    } else if constexpr (std::is_same_v<T, bool>) {
      RunBinary(ctx, kOp, kDTypeOf<T>, x, false, out);
    } else {
      // Negation is exact in floats and wraps in integers, so subtraction needs no loop of its own.
      const auto negated = static_cast<C>(-functors::Wrapping(factor));
      RunBinary(ctx, BinaryOp::kAddScaled, kDTypeOf<T>, x, y, out,
                kOp == BinaryOp::kAdd ? factor : negated);
    }
    return absl::OkStatus();
  }
};

template <BinaryOp kOp, bool kSwapped = false>
struct Comparison {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Operand& x, const Operand& y,
                             const ComparisonPlan& plan, Tensor* out) {
    if (plan.constant_result) {
      RunBinary(ctx, BinaryOp::kEqual, DType::kBool, *plan.constant_result, true, out);
    } else {
      RunBinary(ctx, kOp, kDTypeOf<T>, kSwapped ? y : x, kSwapped ? x : y, out);
    }
    return absl::OkStatus();
  }
};

using enum BinaryOp;
using Greater = Comparison<kLess, /*kSwapped=*/true>;
using GreaterEqual = Comparison<kLessEqual, /*kSwapped=*/true>;

TENON_REGISTER_KERNEL(add, kCpu, kAnyLayout, WithAlpha<kAdd>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(subtract, kCpu, kAnyLayout, WithAlpha<kSubtract>::Kernel,
                      TENON_NUMERIC_TYPES);
TENON_REGISTER_KERNEL(multiply, kCpu, kAnyLayout, Arithmetic<kMultiply>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(divide, kCpu, kAnyLayout, Arithmetic<kDivide>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(maximum, kCpu, kAnyLayout, Arithmetic<kMaximum>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(minimum, kCpu, kAnyLayout, Arithmetic<kMinimum>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(equal, kCpu, kAnyLayout, Comparison<kEqual>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(not_equal, kCpu, kAnyLayout, Comparison<kNotEqual>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(less, kCpu, kAnyLayout, Comparison<kLess>::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(less_equal, kCpu, kAnyLayout, Comparison<kLessEqual>::Kernel,
                      TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(greater, kCpu, kAnyLayout, Greater::Kernel, TENON_ALL_TYPES);
TENON_REGISTER_KERNEL(greater_equal, kCpu, kAnyLayout, GreaterEqual::Kernel, TENON_ALL_TYPES);

}  // namespace
}  // namespace tenon::internal
