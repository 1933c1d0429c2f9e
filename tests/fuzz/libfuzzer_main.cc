// libFuzzer's way in. $TENON_FUZZ_TARGET names the target.
#include <cstdint>
#include <cstdlib>

#include "tenon/tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = tenon::test::FuzzTargets().at(std::getenv("TENON_FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
