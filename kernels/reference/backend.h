#pragma once

#include "tenon/core/kernel_key.h"

namespace tenon {

// Plain loops on one thread: what the conformance kit compares with, and a last resort otherwise.
// Register a kernel here to give the kit an oracle for an op of your own.
inline constexpr Backend<CpuContext> kReference{
    .name = "reference", .preference = -1, .exact = true};

}  // namespace tenon
