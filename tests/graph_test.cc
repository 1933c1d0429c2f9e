// Graph and PreparedGraph, from C++ and from C. tests/python/test_graphs.py has the fusions.
#include <thread>

#include "tenon/core/dlpack.h"
#include "tenon/plugin/c_api.h"
#include "tenon/tests/support/graphs.h"
#include "tenon/tests/support/heap_counter.h"

namespace tenon::test {
namespace {

using ::testing::AllOf;

Tensor RunOnce(const PreparedGraph& prepared, const Tensor& x) {
  Tensor out;
  EXPECT_OK(prepared.Run({&x}, {&out}));
  return out;
}

TEST(Graph, ASmallNetworkHasItsPinnedBits) {
  EXPECT_EQ(HashOfSmallNetwork(Device()), kSmallNetworkHash);
}

TEST(Graph, RandomOnesGiveTheBitsOfTheirCalls) {
  for (int seed = 0; seed < 100; ++seed) CheckRandomGraph(seed, Device());
}

TEST(Graph, FoldsADialectsShapeArithmeticForEachShape) {
  Graph graph;
  const Graph::Value x = graph.Input();
  const Graph::Value rows = graph.Slice(graph.CallAs("onnx", "Shape", {x}), 0, 0, 1);
  const Graph::Value rest = graph.Constant(Must(Tensor::FromValues<int64_t>({1}, {-1})));
  const Graph::Value flat =
      graph.CallAs("onnx", "Reshape", {x, graph.Call("concat", {rows, rest})});
  const Graph::Value halves = graph.CallAs("onnx", "Split", {flat}, {{"axis", 1}}, 2);
  graph.Output(graph.Call("subtract", {Graph::Result(halves, 1), halves}));
  for (const int64_t batch : {1, 3}) {
    const PreparedGraph prepared = Must(graph.Prepare({TensorMeta{{batch, 2, 2}}}));
    EXPECT_THAT(prepared.Explain(), HasSubstr("1 step "));
    EXPECT_EQ(Values(RunOnce(prepared, Iota({batch, 2, 2}))), std::vector<double>(2 * batch, 2));
  }
}

TEST(Graph, RunsWithNoAllocationFromSeveralThreads) {
  const Graph graph = SmallNetwork();
  const Tensor x = Noise({3, 3, 48, 48}, 1);
  const PreparedGraph prepared = Must(graph.Prepare({x}, {.exact = true}));
  const std::vector<double> expected = Values(Must(graph.Evaluate({x}, {.exact = true}))[0]);
  Tensor out = RunOnce(prepared, x);
  const int64_t before = HeapAllocations();
  const bool ok = prepared.Run({&x}, {&out}).ok();
  EXPECT_EQ(HeapAllocations(), before);
  EXPECT_TRUE(ok);
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 5; ++i) EXPECT_EQ(Values(RunOnce(prepared, x)), expected);
    });
  }
}

TEST(Graph, TakesOtherStridesAndAnOutputOnItsInput) {
  const auto flip = [](absl::Span<const Tensor> inputs) -> absl::StatusOr<std::vector<Tensor>> {
    return std::vector{Must(Add(Must(Permute(inputs[0], {1, 0})), 10))};
  };
  const PreparedGraph prepared = Must(PreparedGraph::Trace(flip, {TensorMeta{{2, 2}}}));
  Tensor x = Iota({2, 2});
  EXPECT_THAT(Values(RunOnce(prepared, Must(Permute(x, {1, 0})))), ElementsAre(10, 11, 12, 13));
  ASSERT_OK(prepared.Run({&x}, {&x}));
  EXPECT_THAT(Values(x), ElementsAre(10, 12, 11, 13));
}

TEST(Graph, ErrorsNameTheNodeAndLeaveItUsable) {
  Graph graph;
  const Graph::Value taken = graph.Call("take", {graph.Constant(Iota({3})), graph.Input()});
  graph.Name(taken, "lookup");
  graph.Output(graph.Call("sum", {graph.Call("exp", {taken})}, {{"axes", 1}}));
  EXPECT_TRUE(Refused(graph.Prepare({TensorMeta{{2}, DType::kInt64}}).status(), "node 4: sum: "));
  EXPECT_TRUE(Refused(graph.Prepare({}).status(), "0 inputs were given"));
  EXPECT_TRUE(Refused(graph.Prepare({3}).status(), "input 0 is not a tensor"));

  const Tensor good = Iota({1, 1}, DType::kInt64);
  const Tensor bad = Must(Add(good, 5));
  const PreparedGraph prepared = Must(graph.Prepare({good}));
  Tensor out;
  EXPECT_TRUE(Refused(prepared.Run({&bad}, {&out}), "node 'lookup': take"));
  EXPECT_FALSE(out.defined());
  EXPECT_TRUE(Refused(prepared.Run({&out}, {&out}), "input 0 is null or undefined"));
  std::array<std::byte, 8> little{};
  EXPECT_TRUE(
      Refused(prepared.Run({&good}, {&out}, {{little.data()}, little.size()}), "the graph needs"));
  const Tensor longer = Iota({1, 2}, DType::kInt64);
  EXPECT_TRUE(Refused(prepared.Run({&longer}, {&out}), "prepared for int64[1, 1]"));
  EXPECT_THAT(Values(RunOnce(prepared, good)), ElementsAre(1));

  Graph other;
  other.Output(other.Call("relu", {taken}));
  EXPECT_TRUE(Refused(other.Prepare({}).status(), "another graph"));
}

TEST(Graph, TakesTenThousandNodes) {
  Graph graph;
  Graph::Value x = graph.Input();
  for (int i = 0; i < 10'000; ++i)
    x = i % 10 == 0 ? graph.Call("amax", {graph.Expand(x, {2, 4})}, {{"axes", 0}})
                    : graph.Call("add", {x, 1});
  graph.Output(x);
  const PreparedGraph prepared = Must(graph.Prepare({TensorMeta{{4}}}));
  EXPECT_LT(prepared.memory_bytes(), 4096);
  EXPECT_THAT(Values(RunOnce(prepared, Iota({4}))), ElementsAre(9000, 9001, 9002, 9003));
}

TEST(PreparedCall, AutotuningChangesNoBit) {
  const Tensor x = Noise({2, 8, 40, 40}, 2);
  for (const char* op : {"max_pool2d", "avg_pool2d"}) {
    Tensor out;
    ASSERT_OK(Must(PreparedCall::Create(op, {x}, {{"kernel_size", 3}}, {.autotune = true}))
                  .Run({&x}, {&out}));
    EXPECT_EQ(Values(out), Values(Must(Call(op, {x}, {{"kernel_size", 3}}))[0]));
  }
}

TEST(Graph, FromC) {
  const TenonApi& api = *TenonGetApi();
  const auto text_of = [&](TenonError* error) {
    std::string text = api.error_message(error);
    api.free_error(error);
    return text;
  };
  TenonGraph* graph = nullptr;
  ASSERT_EQ(api.create_graph(&graph), nullptr);
  std::array<TenonValue, 2> values{};
  const TenonScalar two{TENON_SCALAR_INTEGER, 2, 0};
  const TenonInput factor{sizeof(TenonInput), nullptr, &two};
  ASSERT_EQ(api.graph_input(graph, values.data()), nullptr);
  ASSERT_EQ(api.graph_constant(graph, &factor, &values[1]), nullptr);
  TenonValue result = TENON_ABSENT;
  TenonNode node{sizeof(TenonNode), nullptr, "multiply", "double", 2,
                 values.data(),     0,       nullptr,    1,        &result};
  ASSERT_EQ(api.graph_call(graph, &node), nullptr);
  const std::array<int64_t, 3> tail{0, 1, 3};
  ASSERT_EQ(
      api.graph_view(graph, TENON_VIEW_SLICE, result, tail.data(), tail.size(), values.data()),
      nullptr);
  node = {sizeof(TenonNode), "onnx", "Neg", nullptr, 1, values.data(), 0, nullptr, 1, &result};
  ASSERT_EQ(api.check_mapping(&node), nullptr);
  ASSERT_EQ(api.graph_call(graph, &node), nullptr);
  EXPECT_THAT(text_of(api.graph_output(graph, 99)), HasSubstr("no value 99"));
  ASSERT_EQ(api.graph_output(graph, result), nullptr);

  DLManagedTensorVersioned* x = Must(ToDLPack(Iota({3})));
  DLManagedTensorVersioned* out = nullptr;
  const TenonInput input{sizeof(TenonInput), x, nullptr};
  const TenonInput* inputs = &input;
  TenonRequest request{};
  request.struct_size = sizeof(request);
  request.input_count = request.output_count = 1;
  request.inputs = &inputs;
  request.outputs = &out;
  TenonPreparedGraph* prepared = nullptr;
  EXPECT_THAT(text_of(api.prepare_graph(nullptr, &request, nullptr, &prepared)),
              HasSubstr("is null"));
  ASSERT_EQ(text_of(api.prepare_graph(graph, &request, nullptr, &prepared)), "");
  api.destroy_graph(graph);
  EXPECT_EQ(api.graph_output_meta(prepared, 0)->shape[0], 2);
  EXPECT_EQ(api.graph_output_meta(prepared, 1), nullptr);
  EXPECT_THAT(api.explain_graph(prepared),
              AllOf(HasSubstr("node 'double'"), HasSubstr("negative")));
  EXPECT_FALSE(api.graph_is_stale(prepared, 0));
  ASSERT_EQ(text_of(api.run_graph(prepared, &request, {})), "");
  EXPECT_THAT(Values(Must(FromDLPack(out))), ElementsAre(-2, -4));
  api.destroy_prepared_graph(prepared);
  x->deleter(x);
}

}  // namespace
}  // namespace tenon::test
