// An op's typed, non-tensor arguments.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "tenon/core/dims.h"
#include "tenon/core/scalar.h"

namespace tenon {

// An integer list that one number also initialises: `.kernel_size = 3` or `.kernel_size = {3, 2}`.
class IntList {
 public:
  IntList() = default;
  IntList(int64_t value) : values_{value} {}
  IntList(std::initializer_list<int64_t> values) : values_(values) {}
  template <std::convertible_to<IntSpan> Values>
  IntList(const Values& values) : values_(IntSpan(values).begin(), IntSpan(values).end()) {}

  operator IntSpan() const { return values_; }

 private:
  absl::InlinedVector<int64_t, 6> values_;
};

enum class AttributeType : uint8_t {
  kNone,  // An optional attribute with no value.
  kBool,
  kInt,
  kInt64,
  kFloat,
  kDouble,
  kScalar,
  kString,
  kDType,
  kIntList,
};

std::string_view Name(AttributeType type);

namespace internal {

// In the order of AttributeType.
using AttributeValue = std::variant<std::monostate, bool, int, int64_t, float, double, Scalar,
                                    std::string, DType, IntList>;

// How an attribute that is read as a T is held.
template <typename T>
using HeldAs = std::conditional_t<std::is_same_v<T, std::string_view>, std::string,
                                  std::conditional_t<std::is_same_v<T, IntSpan>, IntList, T>>;

template <typename T, size_t kIndex = 1>
constexpr AttributeType FindAttributeType() {
  if constexpr (kIndex == std::variant_size_v<AttributeValue>) {
    return AttributeType::kNone;
  } else if constexpr (std::is_same_v<T, std::variant_alternative_t<kIndex, AttributeValue>>) {
    return static_cast<AttributeType>(kIndex);
  } else {
    return FindAttributeType<T, kIndex + 1>();
  }
}

}  // namespace internal

// kNone for a T that no attribute has. Strings may be read as string_view, and lists as IntSpan.
template <typename T>
inline constexpr AttributeType kAttributeTypeOf =
    internal::FindAttributeType<internal::HeldAs<T>>();

class Attribute {
 public:
  Attribute() = default;
  Attribute(std::nullopt_t /*none*/) {}
  template <typename T>
    requires(kAttributeTypeOf<T> != AttributeType::kNone)
  Attribute(T value) : value_(std::in_place_type<internal::HeldAs<T>>, std::move(value)) {}
  Attribute(const char* text) : Attribute(std::string(text == nullptr ? "" : text)) {}
  Attribute(std::initializer_list<int64_t> values) : Attribute(IntList(values)) {}

  AttributeType type() const { return static_cast<AttributeType>(value_.index()); }

  // Null unless the value is exactly a T: nothing is reinterpreted.
  template <typename T>
  const internal::HeldAs<T>* GetIf() const {
    return std::get_if<internal::HeldAs<T>>(&value_);
  }

  // The same value as another type, where it keeps its meaning: an integer as any number that holds
  // it or as a list of one, a real as a real or a scalar, a name as a dtype.
  std::optional<Attribute> As(AttributeType wanted) const;

  std::string ToString() const;

 private:
  internal::AttributeValue value_;
};

struct NamedAttribute {
  std::string_view name;
  Attribute value;
};

}  // namespace tenon
