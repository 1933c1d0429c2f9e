#include "tenon/ops/dialects/internal/aten_promotion.h"

#include "tenon/infermeta/promotion.h"

namespace tenon::internal {
namespace {

int KindOf(DType dtype) {
  if (IsFloating(dtype)) return 2;
  return IsInteger(dtype) ? 1 : 0;
}

Device DeviceOf(absl::Span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.meta() != nullptr && !operand.meta()->device.is_host()) {
      return operand.meta()->device;
    }
  }
  return {};
}

}  // namespace

absl::StatusOr<DType> AtenResultType(absl::Span<const Operand> operands) {
  absl::InlinedVector<Operand, 3> with_dims;
  absl::InlinedVector<Operand, 3> rank_zero;
  absl::InlinedVector<Operand, 3> numbers;
  for (const Operand& operand : operands) {
    if (operand.is_scalar()) numbers.push_back(operand);
    if (operand.meta() == nullptr) continue;
    (operand.meta()->rank() > 0 ? with_dims : rank_zero).push_back(operand);
  }
  DType result = DType::kBool;
  for (const auto* group : {&with_dims, &rank_zero, &numbers}) {
    TENON_ASSIGN_OR_RETURN(const DType dtype, CommonType(*group));
    if (KindOf(dtype) > KindOf(result)) result = dtype;
  }
  return result;
}

absl::StatusOr<OwnedOperand> AtenOperand(const HostCall& call, size_t index, DType dtype) {
  const Operand& input = call.inputs()[index];
  if (input.tensor() == nullptr) {
    if (input.scalar().is_integer() && !input.scalar().Whole()) {
      return InvalidArgument(call.input_name(index), " is ", input, ", but must fit 64 bits");
    }
    return ConvertTo(call, input, dtype);
  }
  Tensor tensor = *input.tensor();
  // tenon widens as it reads, which saves a copy, but never to a half type.
  if (tensor.rank() > 0 && !IsHalf(dtype)) return OwnedOperand(input);
  if (tensor.rank() == 0 && tensor.device().is_host()) {
    TENON_ASSIGN_OR_RETURN(tensor, tensor.To(DeviceOf(call.inputs()), call.options()));
  }
  return ConvertTo(call, tensor, dtype);
}

}  // namespace tenon::internal
