// Graphs, on the emulator or a real GPU.
#include "tenon/tests/gpu/fixture.h"
#include "tenon/tests/support/graphs.h"

namespace tenon::test {
namespace {

using GpuGraph = GpuTest;

TEST_F(GpuGraph, ASmallNetworkHasTheCpusBits) {
  EXPECT_EQ(HashOfSmallNetwork(first_), kSmallNetworkHash);
}

TEST_F(GpuGraph, RandomOnesGiveTheBitsOfTheirCalls) {
  for (int seed = 0; seed < 30; ++seed) CheckRandomGraph(seed, first_);
}

}  // namespace
}  // namespace tenon::test
