// Registering the backend's kernels.
#pragma once

#include "tenon/plugin/sdk.h"

namespace tenon::opencl {

inline constexpr sdk::Backend kOpenCl{.name = "opencl", .device_kind = "opencl", .exact = true};

// What TenonKernel::scratch_bytes counts for one piece.
constexpr size_t ScratchFootprint(size_t bytes) { return bytes == 0 ? 0 : bytes + 64; }

}  // namespace tenon::opencl

#define TENON_OPENCL_INTEGERS \
  int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
#define TENON_OPENCL_FLOATS ::tenon::Float16, ::tenon::BFloat16, float, double
#define TENON_OPENCL_NUMBERS TENON_OPENCL_INTEGERS, TENON_OPENCL_FLOATS
#define TENON_OPENCL_ALL_TYPES bool, TENON_OPENCL_NUMBERS

#define TENON_OPENCL_KERNEL(op, kernel, ...) \
  TENON_SDK_REGISTER_KERNEL(op, ::tenon::opencl::kOpenCl, TENON_ANY_LAYOUT, kernel, __VA_ARGS__)

// A function that reads dtypes from its tensors, as the template that registration asks for.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration.
#define TENON_OPENCL_FOR_ANY_DTYPE(function) \
  template <typename>                        \
  constexpr auto& k##function = function
// NOLINTEND(bugprone-macro-parentheses)
