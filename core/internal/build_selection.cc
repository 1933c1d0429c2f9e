#include "tenon/core/internal/build_selection.h"

#include "absl/strings/str_split.h"
#include "tenon/core/internal/op_entry.h"

#ifndef TENON_INTERNAL_BUILT_BACKENDS
#define TENON_INTERNAL_BUILT_BACKENDS ""
#endif

namespace tenon::internal {
namespace {

// NOLINTBEGIN(readability-redundant-string-init): they are empty only in a full build.
constexpr std::string_view kOps = TENON_INTERNAL_BUILT_OPS;
constexpr std::string_view kDTypes = TENON_INTERNAL_BUILT_DTYPES;
constexpr std::string_view kBackends = TENON_INTERNAL_BUILT_BACKENDS;
// NOLINTEND(readability-redundant-string-init)

std::string Advice(std::string_view name, std::string_view list, std::string_view cmake_option,
                   std::string_view bazel_flag) {
  if (IsKept(name, list)) return {};
  return absl::StrCat("; this build of tenon leaves out ", name, ": add it to ", cmake_option,
                      " (CMake) or --//bazel:", bazel_flag, " (Bazel), now ", list);
}

}  // namespace

void NoteLeftOut(std::string_view op) { OpEntry::Named(op).lacks_kernels = true; }

std::string WhatIsLeftOut(std::string_view op, DType dtype, std::string_view backend) {
  std::string advice;
  if (OpEntry::Named(op).lacks_kernels) {
    advice = Advice(op, kOps, "TENON_OPS", "ops") +
             Advice(Name(dtype), kDTypes, "TENON_DTYPES", "dtypes");
  }
  if (!backend.empty() && IsKept(backend, "reference,cpu,onednn,gpu")) {
    advice += Advice(backend, kBackends, "TENON_BACKENDS", "backends");
  }
  return advice;
}

absl::Status CheckBuildSelection() {
  for (const std::string_view name : absl::StrSplit(kOps, ',', absl::SkipEmpty())) {
    const OpEntry* entry = OpEntry::Find(name);
    if (entry == nullptr || entry->op == nullptr) {
      return InvalidArgument("this build was asked for op '", name, "', but there is none");
    }
  }
  for (const std::string_view name : absl::StrSplit(kDTypes, ',', absl::SkipEmpty())) {
    if (!ParseDType(name).ok()) {
      return InvalidArgument("this build was asked for dtype '", name, "', but there is none");
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
