#include "tenon/graph/internal/row_group.h"

#include <atomic>
#include <map>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/overlap.h"
#include "tenon/core/internal/shapes.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/graph/internal/schedule.h"
#include "tenon/graph/internal/tracer.h"
#include "tenon/kernels/cpu/internal/matmul/gemm.h"

namespace tenon::internal {
namespace {

// What a tile's largest tensor should take.
constexpr int64_t kTileBytes = 48 << 10;
// A matmul packs its right-hand matrix again for each tile.
constexpr int64_t kLeastMatmulRows = 144;

bool IsMatmul(const Node& node) { return node.IsOnCpu("matmul"); }

// The shape that the node works through, and how many of its first dims are independent of each
// other. Its tensors line up with that shape from the end, except for an output that drops dims.
struct Rows {
  static Rows Of(const Node& node) {
    const Tensor& out = node.outputs[0];
    if (node.outputs.size() != 1 || node.call->kernel->backend != kCpu.name) return {};
    const bool is_product = IsMatmul(node) && node.input(0).rank() > 1 && node.input(1).rank() > 1;
    if (node.op().is_elementwise() || is_product) {
      return out.layout() == kContiguous ? Rows{out.shape(), out.rank() - 1} : Rows();
    }
    const Tensor& x = node.input(0);
    const auto is_any = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::any_of(names, [&](std::string_view name) { return node.IsOnCpu(name); });
    };
    if (is_any(
            {"softmax", "log_softmax", "layer_norm", "rms_norm", "cumsum", "argmax", "argmin"})) {
      return {x.shape(), FromFront(*node.attribute("axis").GetIf<int64_t>(), x.rank())};
    }
    if (node.IsOnCpu("histogram") && !node.input(1).defined()) {
      return {x.shape(), static_cast<int>(*node.attribute("batch_dims").GetIf<int64_t>())};
    }
    if (!is_any({"sum", "mean", "amax", "amin", "var", "any", "all"})) return {};
    const IntSpan axes = *node.attribute("axes").GetIf<IntList>();
    Rows rows{x.shape(), axes.empty() ? 0 : x.rank()};
    for (const int64_t axis : axes)
      rows.leading = std::min(rows.leading, FromFront(axis, x.rank()));
    return rows;
  }

  // Narrows it to what suits both. False if nothing does.
  bool Meet(const Rows& other) {
    leading = std::min(leading, other.leading);
    return shape.size() == other.shape.size() && shape.first(leading) == other.shape.first(leading);
  }

  IntSpan shape = {};
  int leading = 0;
};

int64_t BytesIn(const Tensor& tensor) { return tensor.numel() * SizeOf(tensor.dtype()); }

class SerialPool final : public ThreadPool {
 public:
  int NumThreads() const override { return 1; }
  void Run(int count, absl::FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

CallOptions OnOneThread(CallOptions options) {
  static auto* const pool = new SerialPool;
  options.thread_pool = pool;
  return options;
}

// A tile has one index of each dim before `dim`, a range of `dim`, and all of the later dims.
class RowTiling {
 public:
  RowTiling(const Dataflow& flow, const Group& nodes) : flow_(flow), nodes_(nodes) {
    Rows rows = Rows::Of(flow[nodes.back()]);
    for (const int node : nodes) rows.Meet(Rows::Of(flow[node]));
    rank_ = static_cast<int>(rows.shape.size());
    bool has_matmul = false;
    for (const int node : nodes) {
      if (node != nodes.back()) largest_ = std::max(largest_, BytesIn(flow[node].outputs[0]));
      has_matmul |= IsMatmul(flow[node]);
    }
    int64_t bytes = largest_ / rows.shape[0];
    while (dim_ + 1 < rows.leading && bytes > kTileBytes) bytes /= rows.shape[++dim_];
    sizes_ = ToDims(rows.shape.first(dim_ + 1));
    const int64_t least = has_matmul && dim_ == rank_ - 2 ? kLeastMatmulRows : 1;
    length_ = EvenPart(sizes_[dim_], std::max(kTileBytes / std::max<int64_t>(bytes, 1), least), 1);
  }

  int64_t tile_count() const {
    return CountOf(sizes_) / sizes_[dim_] * Blocks(sizes_[dim_], length_);
  }

  absl::StatusOr<Step> ToStep(const Target& target) const;

 private:
  // A tensor outside the group, and its steps in bytes along the dims that are cut.
  struct Outside {
    Tensor whole;
    Dims steps;
  };

  struct Traced {
    Schedule schedule;
    std::vector<Outside> outside;  // The inputs, and then the output.
  };

  // `first_dim` is where the tensor's dims begin among the group's. From `whole_from` on they are
  // not the group's rows.
  absl::StatusOr<Tensor> Cut(const Tensor& tensor, int first_dim, int whole_from, int64_t length,
                             Dims& steps) const {
    Dims shape = ToDims(tensor.shape());
    steps.assign(dim_ + 1, 0);
    for (int dim = first_dim; dim <= dim_ && dim < whole_from; ++dim) {
      int64_t& size = shape[dim - first_dim];
      if (size == 1) continue;
      steps[dim] = tensor.strides()[dim - first_dim] * SizeOf(tensor.dtype());
      size = dim == dim_ ? length : 1;
    }
    return tensor.View(shape, tensor.strides());
  }

  absl::StatusOr<Traced> TraceTile(int64_t length, const Target& target) const;

  const Dataflow& flow_;
  const Group& nodes_;
  int rank_;
  int dim_ = 0;
  int64_t largest_ = 0;
  Dims sizes_;
  int64_t length_;
};

absl::StatusOr<RowTiling::Traced> RowTiling::TraceTile(int64_t length, const Target& target) const {
  const CallOptions options = OnOneThread(target.options);
  Traced traced;
  Recorded recorded;
  {
    Tracer tracer(Device(), options);
    const auto declare = [&](Storage::Role role, const Tensor& tensor, int first_dim,
                             int whole_from) -> absl::StatusOr<Tensor> {
      Outside outside{tensor, {}};
      TENON_ASSIGN_OR_RETURN(Tensor part,
                             Cut(tensor, first_dim, whole_from, length, outside.steps));
      const bool is_cut = std::ranges::any_of(outside.steps, std::identity());
      if (StorageOf(tensor) < 0 && !is_cut) return part;
      traced.outside.push_back(std::move(outside));
      return tracer.Declare(role, part);
    };
    std::map<int, Tensor> inside;  // By storage.
    for (const int index : nodes_) {
      const Node& node = flow_[index];
      std::vector<OwnedOperand> inputs = node.inputs;
      for (size_t i = 0; i < inputs.size(); ++i) {
        Tensor& tensor = inputs[i].tensor();
        if (const auto known = inside.find(StorageOf(tensor)); known != inside.end()) {
          tensor = known->second;
        } else if (tensor.defined()) {
          TENON_ASSIGN_OR_RETURN(tensor, declare(Storage::kInput, tensor, rank_ - tensor.rank(),
                                                 IsMatmul(node) && i == 1 ? rank_ - 2 : rank_));
        }
      }
      Tensor& out = inside[StorageOf(node.outputs[0])];
      if (index == nodes_.back()) {
        TENON_ASSIGN_OR_RETURN(out, declare(Storage::kOutput, node.outputs[0], 0, rank_));
      }
      TENON_RETURN_IF_ERROR(tracer.RecordAgain(node, inputs, &out));
    }
    recorded = std::move(tracer.recorded());
  }
  TENON_ASSIGN_OR_RETURN(traced.schedule,
                         Schedule::OfTile(std::move(recorded), {Device(), options, target.store}));
  return traced;
}

absl::StatusOr<Step> RowTiling::ToStep(const Target& target) const {
  const int64_t across = Blocks(sizes_[dim_], length_);
  auto tiles = std::make_shared<std::array<Traced, 2>>();  // A whole one, and the last of a range.
  TENON_ASSIGN_OR_RETURN((*tiles)[0], TraceTile(length_, target));
  TENON_ASSIGN_OR_RETURN((*tiles)[1], TraceTile(sizes_[dim_] - (across - 1) * length_, target));
  const Traced& whole = (*tiles)[0];

  Step step(flow_, nodes_, nodes_.back());
  step.how = absl::StrCat("fused, in ", tile_count(), " tiles of rows");
  step.parts = whole.schedule.Explain("      ");
  step.outputs = {whole.outside.back().whole};
  for (const Outside& input : absl::MakeSpan(whole.outside).first(whole.outside.size() - 1))
    step.inputs.emplace_back(input.whole);
  const DeviceContext ctx(Device(), target.options);
  const int workers = CpuContext(ctx).WorkersFor(tile_count(), 1);
  const int64_t worker_bytes = RoundUp(
      std::max(whole.schedule.memory_bytes(), (*tiles)[1].schedule.memory_bytes()), kAlignment);
  step.scratch_bytes = ScratchFootprint(workers * worker_bytes);

  step.run = [tiles, workers, worker_bytes, across, count = tile_count(), sizes = sizes_,
              length = length_](const StepCall& call) -> absl::Status {
    const DeviceContext host(Device(), call.options, call.scratch);
    const CallOptions options = OnOneThread(call.options);
    TENON_ASSIGN_OR_RETURN(std::byte * scratch,
                           CpuContext(host).Scratch<std::byte>(workers * worker_bytes));
    const auto run_tile = [&](int worker, int64_t tile) {
      const Traced& traced = (*tiles)[tile % across == across - 1 ? 1 : 0];
      const auto buffer_of = [&](const Storage& storage) {
        const bool is_input = storage.role == Storage::kInput;
        const Dims& steps =
            (is_input ? traced.outside[storage.position] : traced.outside.back()).steps;
        Buffer buffer =
            (is_input ? call.inputs[storage.position].tensor() : call.outputs[0])->buffer();
        buffer.byte_offset += tile % across * length * steps.back();
        for (int64_t dim = std::ssize(sizes) - 2, rest = tile / across; dim >= 0;
             rest /= sizes[dim--]) {
          buffer.byte_offset += rest % sizes[dim] * steps[dim];
        }
        return buffer;
      };
      return traced.schedule.Run(buffer_of, {scratch + worker * worker_bytes}, options,
                                 /*is_traced=*/false);
    };
    std::atomic_flag has_failed;
    absl::Status failure;
    CpuContext(host).ParallelFor(workers, count, [&](int worker, int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end && !has_failed.test(); ++tile) {
        absl::Status status = NoThrow([&] { return run_tile(worker, tile); });
        if (!status.ok() && !has_failed.test_and_set()) failure = std::move(status);
      }
    });
    return failure;
  };
  return step;
}

}  // namespace

std::vector<Group> FindRowGroups(const Dataflow& flow, const std::vector<bool>& claimed) {
  struct Needs {
    Rows rows;
    size_t tensors;
  };
  std::map<int, Needs> needs;  // By the group's last node.
  const auto tensors_of = [&](int node) {
    return std::ranges::count_if(flow[node].inputs, [](const OwnedOperand& input) {
      return input.tensor().numel() > 1 || StorageOf(input.tensor()) >= 0;
    });
  };
  const auto is_candidate = [&](int node) {
    return !claimed[node] && Rows::Of(flow[node]).leading > 0 && flow.IsSoleWriter(node);
  };
  const auto start = [&](int node) {
    needs[node] = {Rows::Of(flow[node]), static_cast<size_t>(1 + tensors_of(node))};
  };
  const auto join = [&](int node, int last) {
    const Tensor& out = flow[node].outputs[0];
    Needs more = needs[last];
    more.tensors += tensors_of(node);
    for (const int reader : flow.ReadersOf(node)) {
      for (size_t i = 0; i < flow[reader].inputs.size(); ++i) {
        const Tensor& read = flow[reader].input(i);
        if (StorageOf(read) != StorageOf(out)) continue;
        if (!SameElements(read, out) || read.dtype() != out.dtype() ||
            (i > 0 && !flow[reader].op().is_elementwise()))
          return false;
        --more.tensors;
      }
    }
    if (!more.rows.Meet(Rows::Of(flow[node])) ||
        std::cmp_not_equal(out.rank(), more.rows.shape.size()) || more.tensors > kMostStepTensors)
      return false;
    needs[last] = more;
    return true;
  };
  std::vector<Group> groups = flow.Gather(is_candidate, start, join);
  std::erase_if(groups, [&](const Group& group) {
    const auto is_elementwise = [&](int node) { return flow[node].op().is_elementwise(); };
    const auto is_large = [&](int node) {
      return node != group.back() && BytesIn(flow[node].outputs[0]) > 2 * kTileBytes;
    };
    return std::ranges::all_of(group, is_elementwise) || std::ranges::none_of(group, is_large) ||
           RowTiling(flow, group).tile_count() < 2;
  });
  return groups;
}

absl::StatusOr<Step> RowGroupStep(const Dataflow& flow, const Group& nodes, const Target& target) {
  return RowTiling(flow, nodes).ToStep(target);
}

}  // namespace tenon::internal
