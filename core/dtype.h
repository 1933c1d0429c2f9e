// Element types, and their mapping to and from C++ types.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tenon/core/half.h"
#include "tenon/core/status.h"

namespace tenon {

// X(enumerator, C++ type, name). New dtypes go at the end: the numbers are stable.
#define TENON_INTERNAL_DTYPES(X)     \
  X(kBool, bool, "bool")             \
  X(kInt8, int8_t, "int8")           \
  X(kInt16, int16_t, "int16")        \
  X(kInt32, int32_t, "int32")        \
  X(kInt64, int64_t, "int64")        \
  X(kUInt8, uint8_t, "uint8")        \
  X(kUInt16, uint16_t, "uint16")     \
  X(kUInt32, uint32_t, "uint32")     \
  X(kUInt64, uint64_t, "uint64")     \
  X(kFloat16, Float16, "float16")    \
  X(kBFloat16, BFloat16, "bfloat16") \
  X(kFloat32, float, "float32")      \
  X(kFloat64, double, "float64")

// Type lists for TENON_REGISTER_KERNEL.
#define TENON_INTEGER_TYPES int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
#define TENON_FLOATING_TYPES ::tenon::Float16, ::tenon::BFloat16, float, double
#define TENON_NUMERIC_TYPES TENON_INTEGER_TYPES, TENON_FLOATING_TYPES
#define TENON_ALL_TYPES bool, TENON_NUMERIC_TYPES

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TENON_INTERNAL_X(enumerator, type, name) enumerator,
enum class DType : uint8_t { TENON_INTERNAL_DTYPES(TENON_INTERNAL_X) };
#undef TENON_INTERNAL_X

#define TENON_INTERNAL_X(enumerator, type, name) DType::enumerator,
inline constexpr std::array kAllDTypes{TENON_INTERNAL_DTYPES(TENON_INTERNAL_X)};
#undef TENON_INTERNAL_X

namespace internal {

template <typename T>
struct DTypeOf;
#define TENON_INTERNAL_X(enumerator, type, name) \
  template <>                                    \
  struct DTypeOf<type> : std::integral_constant<DType, DType::enumerator> {};
TENON_INTERNAL_DTYPES(TENON_INTERNAL_X)
#undef TENON_INTERNAL_X

#define TENON_INTERNAL_X(enumerator, type, name) int{sizeof(type)},
inline constexpr std::array kDTypeSizes{TENON_INTERNAL_DTYPES(TENON_INTERNAL_X)};
#undef TENON_INTERNAL_X

}  // namespace internal

// Calls `visit.template operator()<T>()` with the C++ type of `dtype`:
//   VisitDType(dtype, []<typename T>() { return sizeof(T); });
template <typename Visitor>
constexpr decltype(auto) VisitDType(DType dtype, const Visitor& visit) {
  switch (dtype) {
#define TENON_INTERNAL_X(enumerator, type, name) \
  case DType::enumerator:                        \
    return visit.template operator()<type>();
    TENON_INTERNAL_DTYPES(TENON_INTERNAL_X)
#undef TENON_INTERNAL_X
  }
  return visit.template operator()<bool>();
}
// NOLINTEND(bugprone-macro-parentheses)

template <typename T>
inline constexpr DType kDTypeOf = internal::DTypeOf<std::remove_cv_t<T>>::value;

constexpr int SizeOf(DType dtype) { return internal::kDTypeSizes[static_cast<int>(dtype)]; }
constexpr bool IsSignedInteger(DType t) { return t >= DType::kInt8 && t <= DType::kInt64; }
constexpr bool IsUnsignedInteger(DType t) { return t >= DType::kUInt8 && t <= DType::kUInt64; }
constexpr bool IsInteger(DType t) { return IsSignedInteger(t) || IsUnsignedInteger(t); }
constexpr bool IsHalf(DType t) { return t == DType::kFloat16 || t == DType::kBFloat16; }
constexpr bool IsFloating(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }

// The type that arithmetic on T is done in: float for the half types, else T.
template <typename T>
using ComputeType = std::conditional_t<IsHalf(kDTypeOf<T>), float, T>;

std::string_view Name(DType dtype);
absl::StatusOr<DType> ParseDType(std::string_view name);

template <typename Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(Name(dtype));
}

}  // namespace tenon
