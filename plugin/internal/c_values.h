// Errors and values, between their C and C++ forms. What comes from C is checked.
#pragma once

#include <algorithm>
#include <cstring>

#include "tenon/core/attribute.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/tensor.h"
#include "tenon/plugin/c_api.h"

namespace tenon::internal {

TenonError* MakeError(TenonCode code, const char* message) noexcept;
TenonCode CodeOf(const TenonError* error) noexcept;
const char* MessageOf(const TenonError* error) noexcept;
void FreeError(TenonError* error) noexcept;

TenonError* ToError(const absl::Status& status) noexcept;

// Frees `error`.
absl::Status ToStatus(TenonError* error);

// Runs the body of a function that C calls.
template <typename Body>
TenonError* ForC(const Body& body) noexcept {
  return ToError(NoThrow(body));
}

// A struct as this version has it. Fields that the caller's version lacks are zero.
template <typename T>
absl::StatusOr<T> ReadSized(const T* given, std::string_view name) {
  if (given == nullptr) return InvalidArgument(name, " is null");
  if (given->struct_size <= sizeof(size_t)) {
    return InvalidArgument(name, " has struct_size ", given->struct_size,
                           ", but that must be its sizeof");
  }
  T value{};
  std::memcpy(&value, given, std::min(given->struct_size, sizeof(T)));
  return value;
}

template <typename T>
absl::StatusOr<absl::Span<const T>> ReadArray(const T* first, size_t count, std::string_view name) {
  if (first != nullptr || count == 0) return absl::MakeConstSpan(first, count);
  return InvalidArgument(name, " is null, but its count is ", count);
}

inline std::string_view ReadString(const char* text) { return text == nullptr ? "" : text; }

absl::StatusOr<DType> ReadDType(int64_t dtype);
absl::StatusOr<Layout> ReadLayout(TenonLayout layout);
absl::StatusOr<Scalar> ReadScalar(const TenonScalar* scalar);
absl::StatusOr<NamedAttribute> ReadAttribute(const TenonAttribute* attribute);
absl::StatusOr<Queue> ReadQueue(const TenonQueue* queue);

// Each result points into its argument.
TenonScalar ToC(const Scalar& scalar);
TenonAttribute ToC(const std::string& name, const Attribute& attribute);
TenonTensor ToC(const TensorMeta& meta);
TenonTensor ToC(const Tensor& tensor);
TenonQueue ToC(const Queue& queue);
inline TenonBuffer ToC(Buffer buffer) { return {buffer.handle, buffer.byte_offset}; }

}  // namespace tenon::internal
