#include "tenon/core/dtype.h"

#include "absl/strings/str_join.h"

namespace tenon {
namespace {

#define TENON_NAME(enumerator, type, name) std::string_view(name),
constexpr std::array kNames{TENON_INTERNAL_DTYPES(TENON_NAME)};
#undef TENON_NAME

}  // namespace

std::string_view Name(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return index < kNames.size() ? kNames[index] : "an unknown dtype";
}

absl::StatusOr<DType> ParseDType(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    if (Name(dtype) == name) return dtype;
  }
  return InvalidArgument("'", name, "' is not a dtype; the dtypes are ",
                         absl::StrJoin(kNames, ", "));
}

}  // namespace tenon
