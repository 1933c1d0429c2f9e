#pragma once

#include <cstdint>

namespace tenon::test {

// How often any thread has called operator new, which linking this replaces.
int64_t HeapAllocations();

}  // namespace tenon::test
