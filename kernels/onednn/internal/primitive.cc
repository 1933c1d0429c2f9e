#include "tenon/kernels/onednn/internal/primitive.h"

#include "absl/strings/match.h"
#include "tenon/kernels/onednn/internal/descriptors.h"

static_assert(DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP,
              "only oneDNN's OpenMP build can be held to a call's number of threads");

namespace tenon::internal::onednn {
namespace {

// Never destroyed, as other threads may be running primitives while the process exits.
const dnnl::engine& Engine() {
  static const auto* const engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

absl::Status StatusOf(const dnnl::error& error, absl::StatusCode code) {
  if (error.status == dnnl_out_of_memory) code = absl::StatusCode::kResourceExhausted;
  return {code, absl::StrCat("oneDNN says: ", error.what())};
}

}  // namespace

struct Primitive::State {
  // One of a primitive's arguments: oneDNN's number for it, and its shape.
  struct Slot {
    Slot(const dnnl::primitive_desc& descriptor, int role)
        : role(role), memory(descriptor.query_md(dnnl::query::exec_arg_md, role)) {}

    int role;
    dnnl::memory::desc memory;
  };

  State(const dnnl::primitive_desc& descriptor, bool is_backward, bool is_norm, int threads)
      : primitive(descriptor),
        threads(threads),
        first(descriptor, is_backward ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC_0),
        second(descriptor, DNNL_ARG_SRC_1),
        result(descriptor, is_backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST),
        workspace(descriptor, DNNL_ARG_WORKSPACE),
        weights(descriptor, is_norm ? DNNL_ARG_SCALE : DNNL_ARG_WEIGHTS),
        bias(descriptor, is_norm ? DNNL_ARG_SHIFT : DNNL_ARG_BIAS),
        scratchpad(descriptor, DNNL_ARG_SCRATCHPAD) {
    if (descriptor.get_kind() != dnnl::primitive::kind::convolution) return;
    // A convolution is fast only on weights in a form of its own choice.
    const dnnl::memory::dims shape = weights.memory.get_dims();
    const Dims strides = DenseStrides(shape, kContiguous);
    given_weights = {shape, dnnl::memory::data_type::f32,
                     dnnl::memory::dims(strides.begin(), strides.end())};
    rearrange = dnnl::reorder(
        dnnl::reorder::primitive_desc(Engine(), given_weights, Engine(), weights.memory));
  }

  dnnl::primitive primitive;
  int threads;
  Slot first;
  Slot second;
  Slot result;
  Slot workspace;
  Slot weights;
  Slot bias;
  Slot scratchpad;
  dnnl::memory::desc given_weights;
  dnnl::primitive rearrange;
};

absl::StatusOr<Primitive> Primitive::Make(const Problem& problem, const ScopedOpenMpThreads& team) {
  const auto* pooling = std::get_if<PoolProblem>(&problem);
  const bool is_backward = pooling != nullptr && pooling->pass == PoolPass::kBackward;
  try {
    const dnnl::primitive_desc descriptor = Describe(Engine(), problem);
    if (absl::StartsWith(descriptor.impl_info_str(), "ref")) {
      return Decline("oneDNN has only its slow reference code for this call");
    }
    return Primitive(std::make_shared<const State>(
        descriptor, is_backward, std::holds_alternative<RowProblem>(problem), team.count()));
  } catch (const dnnl::error& error) {
    return StatusOf(error, absl::StatusCode::kUnimplemented);
  }
}

size_t Primitive::workspace_bytes() const { return state_->workspace.memory.get_size(); }

absl::Status Primitive::Run(const CpuContext& ctx, const Buffers& buffers) const {
  TENON_ASSIGN_OR_RETURN(std::byte * scratchpad,
                         ctx.Scratch<std::byte>(state_->scratchpad.memory.get_size()));
  TENON_ASSIGN_OR_RETURN(
      std::byte * rearranged,
      ctx.Scratch<std::byte>(state_->rearrange ? state_->weights.memory.get_size() : 0));
  const ScopedOpenMpThreads team(state_->threads);
  const ScopedTeamFloatMode mode(state_->threads);
  try {
    std::unordered_map<int, dnnl::memory> arguments;
    const auto pass = [&](const State::Slot& slot, const void* data) {
      if (data == nullptr) return;
      arguments.try_emplace(slot.role, slot.memory, Engine(), const_cast<void*>(data));
    };
    pass(state_->first, buffers.first);
    pass(state_->second, buffers.second);
    pass(state_->result, buffers.result);
    pass(state_->workspace, buffers.workspace);
    pass(state_->scratchpad, scratchpad);
    pass(state_->weights, state_->rearrange ? rearranged : buffers.weights);
    pass(state_->bias, buffers.bias);
    dnnl::stream stream(Engine());
    if (state_->rearrange) {
      const dnnl::memory given(state_->given_weights, Engine(), const_cast<void*>(buffers.weights));
      state_->rearrange.execute(
          stream, {{DNNL_ARG_FROM, given}, {DNNL_ARG_TO, arguments.at(DNNL_ARG_WEIGHTS)}});
    }
    state_->primitive.execute(stream, arguments);
    stream.wait();
    return absl::OkStatus();
  } catch (const dnnl::error& error) {
    // Not a decline, as the result may be half written.
    return StatusOf(error, absl::StatusCode::kInternal);
  }
}

}  // namespace tenon::internal::onednn
