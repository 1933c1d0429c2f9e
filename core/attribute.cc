#include "tenon/core/attribute.h"

#include <array>
#include <cmath>

namespace tenon {
namespace {

std::optional<Attribute> NumberAs(Scalar number, AttributeType wanted) {
  const bool is_int64 = number.is_integer() && number.IsExactIn(DType::kInt64);
  switch (wanted) {
    case AttributeType::kScalar:
      return number;
    case AttributeType::kBool:
      if (number.is_bool()) return number.To<bool>();
      break;
    case AttributeType::kInt:
      if (is_int64 && number.IsExactIn(DType::kInt32)) return number.To<int>();
      break;
    case AttributeType::kInt64:
      if (is_int64) return number.To<int64_t>();
      break;
    case AttributeType::kIntList:
      if (is_int64) return IntList(number.To<int64_t>());
      break;
    case AttributeType::kFloat:
      if (!number.is_bool() && std::isinf(number.To<float>()) == std::isinf(number.To<double>())) {
        return number.To<float>();
      }
      break;
    case AttributeType::kDouble:
      if (!number.is_bool()) return number.To<double>();
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace

std::string_view Name(AttributeType type) {
  constexpr std::array kNames{"none",   "bool",   "int",    "int64", "float",
                              "double", "scalar", "string", "dtype", "int list"};
  return kNames[static_cast<size_t>(type)];
}

std::optional<Attribute> Attribute::As(AttributeType wanted) const {
  if (type() == wanted) return *this;
  return std::visit(
      [wanted]<typename T>(const T& value) -> std::optional<Attribute> {
        if constexpr (std::is_constructible_v<Scalar, T>) {
          return NumberAs(value, wanted);
        } else if constexpr (std::is_same_v<T, std::string>) {
          const absl::StatusOr<DType> dtype = ParseDType(value);
          if (wanted == AttributeType::kDType && dtype.ok()) return *dtype;
        }
        return std::nullopt;
      },
      value_);
}

std::string Attribute::ToString() const {
  return std::visit(
      []<typename T>(const T& value) -> std::string {
        if constexpr (std::is_constructible_v<Scalar, T>) {
          return Scalar(value).ToString();
        } else if constexpr (std::is_same_v<T, std::string>) {
          return absl::StrCat("'", value, "'");
        } else if constexpr (std::is_same_v<T, DType>) {
          return std::string(Name(value));
        } else if constexpr (std::is_same_v<T, IntList>) {
          return tenon::ToString(value);
        } else {
          return "none";
        }
      },
      value_);
}

}  // namespace tenon
