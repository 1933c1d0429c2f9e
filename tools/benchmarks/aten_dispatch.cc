// PyTorch's cost for the call that dispatch.cc times. Its headers are slow, so it has its own file.
#include <ATen/ops/add.h>
#include <ATen/ops/ones.h>
#include <benchmark/benchmark.h>

namespace {

void AtenAddOut(benchmark::State& state) {
  const at::Tensor x = at::ones({1});
  at::Tensor out = at::ones({1});
  while (state.KeepRunning()) at::add_out(out, x, x);
}
BENCHMARK(AtenAddOut);

}  // namespace
