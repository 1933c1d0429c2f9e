#pragma once

#include "tenon/core/kernel_key.h"

namespace tenon::internal::onednn {

// After kCpu, which measures faster.
inline constexpr Backend<CpuContext> kOneDnn{"onednn", 50};

}  // namespace tenon::internal::onednn

// The types that compute in float32, which oneDNN has on every machine.
#define TENON_ONEDNN_FLOATS ::tenon::Float16, ::tenon::BFloat16, float
