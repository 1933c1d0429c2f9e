#include "tenon/tests/support/graphs.h"

#include <bit>
#include <cmath>
#include <random>

namespace tenon::test {
namespace {

// Only a NaN's payload is free.
std::vector<uint64_t> BitsOf(const Tensor& tensor) {
  std::vector<uint64_t> bits;
  for (const double value : Values(Must(tensor.To({}))))
    bits.push_back(std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
  return bits;
}

}  // namespace

Tensor Noise(IntSpan shape, uint64_t seed) {
  Tensor noise = Must(Tensor::Empty({{shape.begin(), shape.end()}}));
  std::generate_n(noise.mutable_data<float>(), noise.numel(), [&] {
    ++seed;
    return static_cast<float>(seed * seed * 2654435761 % 65521) / 8192 - 4;
  });
  return noise;
}

Graph SmallNetwork() {
  Graph graph;
  uint64_t seed = 0;
  const auto weight = [&](IntSpan shape) {
    return graph.Call("divide", {graph.Constant(Noise(shape, seed += 1000)), 16});
  };
  Graph::Value x =
      graph.Call("conv2d", {graph.Input(), weight({8, 3, 3, 3}), weight({8})}, {{"padding", 1}});
  const Graph::Value mean = weight({8});
  x = graph.Call("relu", {graph.Call("batch_norm", {x, mean, graph.Call("exp", {mean})})});
  x = graph.Call("max_pool2d", {x}, {{"kernel_size", 2}});
  const Graph::Value branch =
      graph.Call("conv2d", {x, weight({8, 1, 3, 3})}, {{"padding", 1}, {"groups", 8}});
  x = graph.Call("avg_pool2d", {graph.Call("add", {x, graph.Call("silu", {branch})})},
                 {{"kernel_size", 2}});
  x = graph.Call(
      "layer_norm",
      {graph.Permute(graph.CallAs("aten", "flatten", {x}, {{"start_dim", 2}}), {0, 2, 1})});
  x = graph.Call("gelu",
                 {graph.Call("matmul", {graph.Call("attention", {x, x, x}), weight({8, 5})})});
  graph.Output(graph.Call("softmax", {graph.Call("mean", {x}, {{"axes", 1}})}));
  return graph;
}

uint64_t HashOfSmallNetwork(Device device) {
  const Tensor x = Must(Noise({2, 3, 8, 8}, 0).To(device));
  Tensor out;
  EXPECT_OK(Must(SmallNetwork().Prepare({x}, {.exact = true})).Run({&x}, {&out}));
  uint64_t hash = 0;
  for (const uint64_t bits : BitsOf(out)) hash = (std::rotl(hash, 29) ^ bits) * 0x9E3779B97F4A7C15;
  return hash;
}

void CheckRandomGraph(uint64_t seed, Device device) {
  constexpr std::array kUnary{"relu", "tanh", "abs", "gelu", "softmax", "cumsum", "layer_norm"};
  constexpr std::array kBinary{"add", "subtract", "multiply", "maximum",
                               "add", "multiply", "matmul"};
  constexpr std::array kDTypes{DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  constexpr int64_t kSide = 6;
  std::mt19937_64 random(seed);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  Graph graph;
  std::vector<Graph::Value> values{graph.Input()};
  for (int i = 0; i < 12; ++i) {
    const Graph::Value x = random() % 3 == 0 ? pick(values) : values.back();
    const uint64_t kind = random() % 9;
    const Graph::Value row = graph.Constant(Must(Noise({kSide}, i).To(device)));
    const Graph::Value other = pick(values);
    if (kind < 2) values.push_back(graph.Call(pick(kUnary), {x}));
    if (kind >= 2 && kind < 5) values.push_back(graph.Call(pick(kBinary), {x, other}));
    if (kind == 5) values.push_back(graph.Call("add", {graph.Call("multiply", {x, 0.3}), row}));
    if (kind == 6) values.push_back(graph.Call("cast", {x}, {{"dtype", pick(kDTypes)}}));
    if (kind == 7) values.push_back(graph.Permute(x, {1, 0}));
    if (kind == 8)
      values.push_back(
          graph.Reshape(graph.Slice(graph.Reshape(x, {-1}), 0, {}, {}, -1), {kSide, kSide}));
  }
  graph.Output(values.back());
  graph.Output(pick(values));
  const Tensor x = Must(Must(Cast(Noise({kSide, kSide}, seed), pick(kDTypes))).To(device));
  const std::vector<Tensor> separate = Must(graph.Evaluate({x}, {.exact = true}));
  const PreparedGraph prepared = Must(graph.Prepare({x}, {.exact = true}));
  std::array<Tensor, 2> together;
  ASSERT_OK(prepared.Run({&x}, {together.data(), &together[1]}));
  for (size_t i = 0; i < together.size(); ++i)
    EXPECT_EQ(BitsOf(together[i]), BitsOf(separate[i])) << prepared.Explain();
}

}  // namespace tenon::test
