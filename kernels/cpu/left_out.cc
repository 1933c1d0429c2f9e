// What a build without the cpu backend has in this folder's place.
#include "tenon/kernels/cpu/instruction_set.h"

namespace tenon {

std::vector<std::string_view> cpu::InstructionSets() { return {}; }

std::string_view cpu::InstructionSet() { return {}; }

absl::Status cpu::SetInstructionSet(std::string_view name) {
  return InvalidArgument("the instruction set is '", name,
                         "', but this build has no cpu backend: add it to TENON_BACKENDS");
}

}  // namespace tenon
