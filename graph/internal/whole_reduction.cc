#include "tenon/graph/internal/whole_reduction.h"

#include <map>

#include "tenon/core/views.h"
#include "tenon/graph/internal/chain.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/ops/concat.h"
#include "tenon/ops/elementwise.h"
#include "tenon/ops/histogram.h"
#include "tenon/ops/movement.h"

namespace tenon::internal {
namespace {

// Less stays in the cache anyway.
constexpr int64_t kLeastSplitElements = 1 << 17;
// Each row has counts of its own, which must be few beside it.
constexpr int64_t kHistogramRow = 1 << 14;
constexpr int64_t kMostRowBins = 1 << 10;

bool ReducesEverything(const Node& node) {
  if (node.IsOnCpu("histogram")) {
    return !node.input(1).defined() && !*node.attribute("density").GetIf<bool>() &&
           *node.attribute("batch_dims").GetIf<int64_t>() == 0 &&
           node.outputs[0].numel() <= kMostRowBins &&
           node.attribute("min").GetIf<Scalar>()->To<double>() <
               node.attribute("max").GetIf<Scalar>()->To<double>();
  }
  const bool reduces =
      node.IsOnCpu("sum") || node.IsOnCpu("mean") || node.IsOnCpu("amax") || node.IsOnCpu("amin");
  return reduces && node.outputs[0].numel() == 1;
}

// Whether the reduction takes the chain's result in the order in which it lies, and each node moves
// evenly through its inputs.
bool CanSplit(const Dataflow& flow, const Group& chain, const Node& reduction) {
  const Tensor& x = reduction.input(0);
  const Tensor& result = flow[chain.back()].outputs[0];
  return x.numel() >= kLeastSplitElements && x.layout() == kContiguous &&
         x.numel() == result.numel() && x.dtype() == result.dtype() &&
         std::ranges::all_of(chain, [&](int node) {
           return std::ranges::all_of(flow[node].inputs, [&](const OwnedOperand& input) {
             return !input.tensor().defined() ||
                    Walk(input.tensor(), flow[node].outputs[0]).even_step();
           });
         });
}

class Splitter {
 public:
  Splitter(std::vector<Node> chain, Node reduction)
      : chain_(std::move(chain)), reduction_(std::move(reduction)) {}

  absl::Status RecordIn(Tracer& tracer) const {
    tracer.set_origin(reduction_.origin);
    const int64_t count = reduction_.input(0).numel();
    const int64_t length = is_histogram() ? kHistogramRow : kSumChunk;
    std::vector<Tensor> parts;
    TENON_ASSIGN_OR_RETURN(parts.emplace_back(), ReducedRows(tracer, 0, count / length, length));
    if (const int64_t rest = count % length; rest != 0) {
      TENON_ASSIGN_OR_RETURN(parts.emplace_back(), ReducedRows(tracer, count - rest, 1, rest));
    }
    TENON_ASSIGN_OR_RETURN(const Tensor joined, parts.size() == 1 ? parts[0] : Concat(parts));
    TENON_ASSIGN_OR_RETURN(Tensor total, Reduced(joined, 0));
    if (reduction_.IsOnCpu("mean")) {
      TENON_ASSIGN_OR_RETURN(total, Divide(total, count));
    }
    Tensor out = reduction_.outputs[0];
    TENON_ASSIGN_OR_RETURN(total, Reshape(total, out.shape()));
    return CastInto(total, &out, out.dtype());
  }

 private:
  bool is_histogram() const { return reduction_.IsOnCpu("histogram"); }
  bool is_extreme() const { return reduction_.IsOnCpu("amax") || reduction_.IsOnCpu("amin"); }

  absl::StatusOr<Tensor> Reduced(const Tensor& x, int64_t axis) const {
    Tensor out;
    TENON_RETURN_IF_ERROR(CallInto(is_extreme() ? OpName(reduction_.op()) : OpName("tenon::sum"),
                                   {x}, {&out}, {{"axes", IntList(axis)}},
                                   {.exact = reduction_.call->plan.exact}));
    return out;
  }

  absl::StatusOr<Tensor> ReducedRows(Tracer& tracer, int64_t first, int64_t rows,
                                     int64_t length) const {
    std::map<int, Tensor> made;  // By the storage that each stands for.
    for (const Node& node : chain_) {
      std::vector<OwnedOperand> inputs = node.inputs;
      for (OwnedOperand& input : inputs) {
        Tensor& tensor = input.tensor();
        if (!tensor.defined()) continue;
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only such chains are taken.
        const int64_t step = *Walk(tensor, node.outputs[0]).even_step();
        const auto known = made.find(StorageOf(tensor));
        TENON_ASSIGN_OR_RETURN(
            tensor, known != made.end()
                        ? known->second
                        : tensor.View({rows, length}, {length * step, step}, first * step));
      }
      TENON_RETURN_IF_ERROR(tracer.RecordAgain(node, inputs, &made[StorageOf(node.outputs[0])]));
    }
    Tensor x = made.at(StorageOf(reduction_.input(0)));
    if (is_histogram()) {
      return Histogram(x, {.bins = reduction_.outputs[0].numel(),
                           .min = *reduction_.attribute("min").GetIf<Scalar>(),
                           .max = *reduction_.attribute("max").GetIf<Scalar>(),
                           .batch_dims = 1});
    }
    if (IsHalf(x.dtype()) && !is_extreme()) {
      TENON_ASSIGN_OR_RETURN(x, Cast(x, DType::kFloat32));
    }
    return Reduced(x, 1);
  }

  std::vector<Node> chain_;
  Node reduction_;
};

// By the place of the reduction that each replaces.
std::map<size_t, Splitter> FindSplits(const Recorded& recorded) {
  std::map<size_t, Splitter> splits;
  if (std::ranges::none_of(recorded.nodes, ReducesEverything)) return splits;
  const Dataflow flow(recorded);
  for (const Group& chain : FindChains(flow, std::vector<bool>(flow.size()))) {
    const absl::Span<const int> readers = flow.ReadersOf(chain.back());
    if (readers.size() != 1 || !ReducesEverything(flow[readers[0]]) ||
        !CanSplit(flow, chain, flow[readers[0]]))
      continue;
    std::vector<Node> nodes;
    for (const int node : chain) nodes.push_back(flow[node]);
    splits.try_emplace(readers[0], std::move(nodes), flow[readers[0]]);
  }
  return splits;
}

}  // namespace

// The old chains are then read by nothing, and go when the trace is simplified.
absl::Status SplitWholeReductions(Tracer& tracer) {
  const std::map<size_t, Splitter> splits = FindSplits(tracer.recorded());
  std::vector<Node> nodes = std::exchange(tracer.recorded().nodes, {});
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (splits.contains(i)) {
      TENON_RETURN_IF_ERROR(splits.at(i).RecordIn(tracer));
    } else {
      tracer.recorded().nodes.push_back(std::move(nodes[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
