#include "tenon/infermeta/promotion.h"

namespace tenon {
namespace {

enum class Kind : uint8_t { kBool, kInteger, kFloating };

Kind KindOf(DType dtype) {
  if (IsFloating(dtype)) return Kind::kFloating;
  return dtype == DType::kBool ? Kind::kBool : Kind::kInteger;
}

DType DefaultType(const Scalar& scalar) {
  if (scalar.is_floating()) return DType::kFloat32;
  return scalar.is_bool() ? DType::kBool : DType::kInt64;
}

DType HigherKind(DType kept, DType other) { return KindOf(other) > KindOf(kept) ? other : kept; }

}  // namespace

absl::StatusOr<DType> PromoteTypes(DType a, DType b) {
  if (a == b || KindOf(a) != KindOf(b)) return HigherKind(a, b);
  if (IsHalf(a) && IsHalf(b)) return DType::kFloat32;
  if (IsSignedInteger(a) == IsSignedInteger(b)) return SizeOf(a) > SizeOf(b) ? a : b;
  const DType with_sign = IsSignedInteger(a) ? a : b;
  const DType without_sign = IsSignedInteger(a) ? b : a;
  if (SizeOf(with_sign) > SizeOf(without_sign)) return with_sign;
  for (const DType wider : {DType::kInt16, DType::kInt32, DType::kInt64}) {
    if (SizeOf(wider) > SizeOf(without_sign)) return wider;
  }
  return InvalidArgument("the operands are ", a, " and ", b,
                         ", but no integer dtype holds both; cast one of them first");
}

absl::StatusOr<DType> CommonType(const Operand& x, const Operand& y) {
  const TensorMeta* first = x.meta();
  const TensorMeta* second = y.meta();
  if (first != nullptr && second != nullptr) return PromoteTypes(first->dtype, second->dtype);
  if (second != nullptr) return HigherKind(second->dtype, DefaultType(x.scalar()));
  return HigherKind(first != nullptr ? first->dtype : DefaultType(x.scalar()),
                    DefaultType(y.scalar()));
}

absl::StatusOr<DType> CommonType(absl::Span<const Operand> operands) {
  // A lower kind has no say, so it cannot clash either: uint64, int8 and float32 give float32.
  DType of_tensors = DType::kBool;
  DType of_scalars = DType::kBool;
  for (const Operand& operand : operands) {
    if (operand.is_scalar()) of_scalars = HigherKind(of_scalars, DefaultType(operand.scalar()));
    if (operand.meta() != nullptr) of_tensors = HigherKind(of_tensors, operand.meta()->dtype);
  }
  if (KindOf(of_scalars) > KindOf(of_tensors)) return of_scalars;
  for (const Operand& operand : operands) {
    if (operand.meta() == nullptr) continue;
    TENON_ASSIGN_OR_RETURN(of_tensors, PromoteTypes(of_tensors, operand.meta()->dtype));
  }
  return of_tensors;
}

}  // namespace tenon
