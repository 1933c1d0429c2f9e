// Graphs that the CPU, the emulator and a GPU must all give the same bits for.
#pragma once

#include "tenon/tests/support/testing.h"

namespace tenon::test {

// From -4 to 4, made of integers alone, so that it is the same everywhere.
Tensor Noise(IntSpan shape, uint64_t seed);

// Convolutions and pools, and then attention over what is left of the pixels.
Graph SmallNetwork();

inline constexpr uint64_t kSmallNetworkHash = 15705672954982133783U;
uint64_t HashOfSmallNetwork(Device device);

// Expects a seeded graph on `device` to give the bits of its separate calls.
void CheckRandomGraph(uint64_t seed, Device device);

}  // namespace tenon::test
