#include <bit>
#include <cmath>

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/onednn/internal/backend.h"
#include "tenon/kernels/onednn/internal/binary_plan.h"
#include "tenon/kernels/onednn/internal/primitive_cache.h"
#include "tenon/kernels/onednn/internal/scan.h"
#include "tenon/kernels/onednn/internal/threads.h"

namespace tenon::internal::onednn {
namespace {

using enum BinaryAlgorithm;

// An operand as a tensor. A scalar goes straight to float32, whatever the call's dtype.
class TensorOperand {
 public:
  explicit TensorOperand(const Operand& operand)
      : scalar_(operand.scalar().To<float>()),
        tensor_(operand.is_scalar() ? *Tensor::Borrow(&scalar_, {}) : *operand.tensor()) {}
  TensorOperand(const TensorOperand&) = delete;
  TensorOperand& operator=(const TensorOperand&) = delete;

  const Tensor& operator*() const { return tensor_; }

 private:
  float scalar_;
  Tensor tensor_;
};

// Whether `<` puts the value where maximum and minimum do.
bool IsOrdered(float value) {
  constexpr auto kMinusZero = std::bit_cast<uint32_t>(-0.0F);
  constexpr auto kInfinity = std::bit_cast<uint32_t>(INFINITY);
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits != kMinusZero && (bits & ~kMinusZero) <= kInfinity;
}

absl::Status Apply(const CpuContext& ctx, BinaryAlgorithm algorithm, const Operand& x,
                   const Operand& y, Tensor* out) {
  const TensorOperand left(x);
  const TensorOperand right(y);
  TENON_ASSIGN_OR_RETURN(BinaryPlan plan, BinaryPlan::For(algorithm, *left, *right, *out));
  TENON_ASSIGN_OR_RETURN(const Primitive primitive,
                         CachedPrimitive(plan.problem, ThreadsFor(ctx, out->numel())));
  TENON_ASSIGN_OR_RETURN(const Tensor first, plan.first.Read(ctx));
  TENON_ASSIGN_OR_RETURN(const Tensor second, plan.second.Read(ctx));
  if (algorithm == kMaximum || algorithm == kMinimum) {
    const auto is_ordered = [](float value) { return IsOrdered(value); };
    if (!AllOf(ctx, first, is_ordered) || !AllOf(ctx, second, is_ordered)) {
      return Decline("an operand holds NaN or -0, which oneDNN does not order");
    }
  }
  return plan.result.Write(ctx, [&](void* result) {
    return primitive.Run(ctx, {.first = first.data(), .second = second.data(), .result = result});
  });
}

size_t ScratchToApply(BinaryAlgorithm algorithm, const Operand& x, const Operand& y,
                      const Tensor& out) {
  const TensorOperand left(x);
  const TensorOperand right(y);
  const absl::StatusOr<BinaryPlan> plan = BinaryPlan::For(algorithm, *left, *right, out);
  return plan.ok() ? plan->scratch_bytes() : 0;
}

// Comparisons need no ComparisonPlan: only one of integers can have a constant result.
template <BinaryAlgorithm kAlgorithm, bool kSwapped = false>
struct Binary {
  template <typename T>
    requires std::same_as<ComputeType<T>, float>
  static absl::Status Kernel(const CpuContext& ctx, const Operand& x, const Operand& y,
                             Tensor* out) {
    return Apply(ctx, kAlgorithm, kSwapped ? y : x, kSwapped ? x : y, out);
  }

  static size_t Scratch(const CpuContext& /*ctx*/, const Operand& x, const Operand& y,
                        Tensor* out) {
    return ScratchToApply(kAlgorithm, kSwapped ? y : x, kSwapped ? x : y, *out);
  }
};

// What holds alpha * y. It is a pass of its own, since oneDNN may fuse a scale with the sum.
TensorMeta ProductOf(const Operand& y) {
  if (y.is_scalar()) return {};
  const Layout layout = y.meta()->layout == kChannelsLast ? kChannelsLast : kContiguous;
  return {y.meta()->shape, DType::kFloat32, layout};
}

template <BinaryAlgorithm kAlgorithm>
struct WithAlpha {
  template <typename T>
  static absl::Status Kernel(const CpuContext& ctx, const Operand& x, const Operand& y,
                             Scalar alpha, Tensor* out) {
    if (alpha.To<float>() == 1) return Apply(ctx, kAlgorithm, x, y, out);
    if (out->numel() > kMaxElements) return DeclineAsTooLarge();
    const TensorMeta meta = ProductOf(y);
    TENON_ASSIGN_OR_RETURN(Tensor product,
                           ctx.device_context().ScratchTensor(meta.shape, meta.dtype, meta.layout));
    TENON_RETURN_IF_ERROR(Apply(ctx, kMultiply, y, alpha, &product));
    return Apply(ctx, kAlgorithm, x, product, out);
  }

  static size_t Scratch(const CpuContext& /*ctx*/, const Operand& x, const Operand& y, Scalar alpha,
                        Tensor* out) {
    const size_t unscaled = ScratchToApply(kAlgorithm, x, y, *out);
    if (alpha.To<float>() == 1 || out->numel() > kMaxElements) return unscaled;
    // At most the product, and y on its way there.
    return unscaled + 2 * ScratchFootprint(ProductOf(y).ByteSize().value_or(0));
  }
};

using Greater = Binary<kLess, /*kSwapped=*/true>;
using GreaterEqual = Binary<kLessEqual, /*kSwapped=*/true>;

// NOLINTBEGIN(bugprone-macro-parentheses): `Family` is a type.
#define TENON_REGISTER_BINARY(op, Family)                                             \
  TENON_REGISTER_KERNEL(op, kOneDnn, kAnyLayout, Family::Kernel, TENON_ONEDNN_FLOATS) \
      .Scratch(Family::Scratch)
// NOLINTEND(bugprone-macro-parentheses)

TENON_REGISTER_BINARY(add, WithAlpha<kAdd>);
TENON_REGISTER_BINARY(subtract, WithAlpha<kSubtract>);
TENON_REGISTER_BINARY(multiply, Binary<kMultiply>);
TENON_REGISTER_BINARY(divide, Binary<kDivide>);
TENON_REGISTER_BINARY(maximum, Binary<kMaximum>);
TENON_REGISTER_BINARY(minimum, Binary<kMinimum>);
// These differ from the two above only on NaN, which is declined.
TENON_REGISTER_BINARY(fmax, Binary<kMaximum>);
TENON_REGISTER_BINARY(fmin, Binary<kMinimum>);
TENON_REGISTER_BINARY(equal, Binary<kEqual>);
TENON_REGISTER_BINARY(not_equal, Binary<kNotEqual>);
TENON_REGISTER_BINARY(less, Binary<kLess>);
TENON_REGISTER_BINARY(less_equal, Binary<kLessEqual>);
TENON_REGISTER_BINARY(greater, Greater);
TENON_REGISTER_BINARY(greater_equal, GreaterEqual);

}  // namespace
}  // namespace tenon::internal::onednn
