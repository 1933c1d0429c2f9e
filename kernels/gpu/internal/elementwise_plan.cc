#include "tenon/kernels/gpu/internal/elementwise_plan.h"

#include <cstring>

#include "tenon/core/internal/loop_nest.h"
#include "tenon/kernels/gpu/internal/driver.h"

namespace tenon::internal::gpu {
namespace {

using Access = PackedOperand::Access;
using Nest = LoopNest<4>;

void Describe(const Tensor& tensor, const Nest& nest, size_t place, int pack_length,
              PackedOperand& operand) {
  Walk& walk = operand.walk = Walk(tensor.data(), tensor.dtype());
  for (int axis = 0; axis < nest.rank(); ++axis) {
    walk.Extend(nest[axis].size, nest[axis].strides[place]);
  }
  operand.access = Access::kElements;
  if (walk.RunsRepeat(pack_length)) operand.access = Access::kRepeated;
  if (walk.RunsAreVectors(pack_length)) operand.access = Access::kVector;
}

uint64_t BitsAs(DType dtype, const Scalar& scalar) {
  return VisitDType(dtype, [&]<typename T>() {
    const T value = scalar.To<T>();
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return bits;
  });
}

}  // namespace

absl::Status RunElementwise(const GpuContext& ctx, ElementOp op, DType dtype,
                            absl::Span<const Operand> inputs, Tensor* out,
                            ErrorSink zero_divisors) {
  std::array<const Tensor*, 4> tensors{out};
  int widest = SizeOf(out->dtype());
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors[i + 1] = inputs[i].tensor();
    if (!inputs[i].is_scalar()) widest = std::max(widest, SizeOf(inputs[i].tensor()->dtype()));
  }
  DType compute = ComputeDType(dtype);
  if (compute == DType::kInt32 && widest == 8) compute = DType::kInt64;  // A widening cast.
  const int pack_length = PackLength(op, compute, widest);

  const Nest nest(out->shape(), tensors);
  ElementwiseParams params{op, out->numel(), zero_divisors, {}, {}};
  Describe(*out, nest, 0, pack_length, params.out);
  for (size_t i = 0; i < inputs.size(); ++i) {
    PackedOperand& operand = params.inputs[i];
    if (inputs[i].is_scalar()) {
      operand.access = Access::kScalar;
      operand.scalar = BitsAs(compute, inputs[i].scalar());
    } else {
      Describe(*inputs[i].tensor(), nest, i + 1, pack_length, operand);
    }
  }
  return Launched(LaunchElementwise(compute, pack_length, params, ctx.stream()));
}

absl::Status CopyOnDevice(const GpuContext& ctx, const Tensor& from, Tensor* to) {
  // A bool may be any byte that is not zero, and comes out as 1.
  const bool moves_bytes = from.dtype() == to->dtype() && from.dtype() != DType::kBool &&
                           from.layout() != Layout::kStrided && from.layout() == to->layout();
  if (!moves_bytes) return RunElementwise(ctx, ElementOp::kCopy, from.dtype(), {from}, to);
  if (from.data() == to->data()) return absl::OkStatus();
  return Check(cudaMemcpyAsync(to->mutable_data(), from.data(), from.numel() * SizeOf(from.dtype()),
                               cudaMemcpyDeviceToDevice, ctx.stream()),
               "copy on the device");
}

}  // namespace tenon::internal::gpu
