// Which vector instructions the CPU kernels use. Results are the same under each.
#pragma once

#include <string_view>
#include <vector>

#include "tenon/core/status.h"

namespace tenon::cpu {

// Those that this build has and this machine can run, best first: "avx512", "avx2" and "sse2" on
// x86-64, "neon" on Arm.
std::vector<std::string_view> InstructionSets();

// The one in use: the best, unless SetInstructionSet chose another.
std::string_view InstructionSet();

// Chooses for the whole process. Other users of Highway are not affected.
absl::Status SetInstructionSet(std::string_view name);

}  // namespace tenon::cpu
