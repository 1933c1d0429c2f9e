#include "tenon/graph/internal/tracer.h"

#include "tenon/core/internal/composite.h"
#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/host_fallback.h"
#include "tenon/core/internal/stride_order.h"
#include "tenon/core/internal/typed_call.h"
#include "tenon/ops/movement.h"

namespace tenon::internal {
namespace {

bool HasSymbol(absl::Span<const Operand> inputs, absl::Span<Tensor* const> outputs) {
  const auto is_symbol = [](const Tensor* tensor) {
    return tensor != nullptr && StorageOf(*tensor) >= 0;
  };
  return std::ranges::any_of(inputs, is_symbol, &Operand::tensor) ||
         std::ranges::any_of(outputs, is_symbol);
}

// A batch norm's parts are elementwise, so they fuse, and those on its parameters fold.
const Kernel* CompositeToInline(const Node& node) {
  const Plan& plan = node.call->plan;
  if (node.IsOnCpu("batch_norm"))
    return *std::ranges::find_if(plan.candidates, &Kernel::is_composite);
  return node.call->kernel->is_composite() ? node.call->kernel : nullptr;
}

// Whether a run could hand `out` to the kernel with no temporary.
bool WritesDirectly(const Node& node, const Kernel& kernel, const TensorMeta& inferred,
                    const Tensor& out) {
  const auto is_spoilt = [&](const OwnedOperand& input) {
    if (!input.tensor().defined()) return false;
    return kernel.is_composite() ? MayOverlap(input.tensor(), out)
                                 : WouldSpoil(node.op(), input.tensor(), out);
  };
  return out.meta().IsLaidOut(OutputLayout(node.op(), kernel, inferred)) &&
         std::ranges::none_of(node.inputs, is_spoilt);
}

}  // namespace

Tracer::Tracer(Device device, const CallOptions& options)
    : device_(device), options_(options), backend_(options.backend) {
  static std::atomic<uint32_t> last_id = 0;
  id_ = ++last_id | 1U << 31;  // A handle must not be null.
}

void* Tracer::AddStorage(const Storage& storage) {
  recorded_.storages.push_back(storage);
  return SymbolicHandle(id_, static_cast<int>(recorded_.storages.size()) - 1);
}

absl::StatusOr<Tensor> Tracer::Declare(Storage::Role role, const Operand& like) {
  TensorMeta meta = *like.meta();
  meta.device = SymbolicDevice();
  has_channels_last_input_ |= meta.layout == kChannelsLast;
  return Tensor::Borrow(
      {AddStorage({role, counts_[role]++})}, meta,
      {.strides = like.tensor() != nullptr ? like.tensor()->strides() : IntSpan()});
}

absl::StatusOr<std::vector<TensorMeta>> Tracer::Return(absl::Span<const Tensor> results) {
  std::vector<TensorMeta> metas;
  for (const Tensor& result : results) {
    origin_ = absl::StrCat("output ", metas.size());
    if (!result.defined()) return InvalidArgument(origin_, " is undefined");
    const bool stays = has_channels_last_input_ && result.layout() == kChannelsLast;
    metas.push_back(
        {result.meta().shape, result.dtype(), stays ? kChannelsLast : kContiguous, device_});
    TENON_ASSIGN_OR_RETURN(Tensor output, Declare(Storage::kOutput, metas.back()));
    TENON_RETURN_IF_ERROR(CopyInto(result, &output));
  }
  return metas;
}

absl::Status Tracer::Record(const Op& op, absl::Span<const Operand> inputs,
                            absl::Span<const Attribute> attributes,
                            absl::Span<Tensor* const> outputs, const CallOptions& options) {
  CallOptions own = options;
  own.exact |= options_.exact;
  if (!HasSymbol(inputs, outputs)) {
    const Pause pause;
    return CallBound(op, inputs, attributes, outputs, own);
  }
  if (own.backend.empty()) own.backend = backend_;
  return Guarded(op.name(), [&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(Node node, Planned(op, inputs, attributes, own));
    return Add(std::move(node), outputs,
               {.keep_stride_order = own.keep_stride_order || options_.keep_stride_order});
  });
}

absl::Status Tracer::RecordAgain(const Node& node, absl::Span<const OwnedOperand> inputs,
                                 Tensor* out) {
  origin_ = node.origin;
  return Record(node.op(), Operands(inputs.begin(), inputs.end()), node.call->attributes, {&out, 1},
                {.backend = node.call->backend, .exact = node.call->plan.exact});
}

absl::Status Tracer::CheckOwn(const Tensor& tensor) const {
  if (StorageOf(tensor) < 0 || TraceOf(tensor) == id_) return absl::OkStatus();
  return InvalidArgument("a symbolic tensor of another graph was used");
}

absl::StatusOr<Node> Tracer::Planned(const Op& op, absl::Span<const Operand> inputs,
                                     absl::Span<const Attribute> attributes,
                                     const CallOptions& options) const {
  Node node{
      std::make_shared<OwnedPlan>(op, attributes, options.backend, options.exact), {}, {}, origin_};
  if (origin_.empty()) node.origin = absl::StrCat("call ", recorded_.nodes.size());
  if (const int input = FirstWithoutData(inputs); input >= 0) {
    return InvalidArgument(op.InputName(input), " is a TensorMeta, but a call needs a Tensor");
  }
  OwnedPlan& call = *node.call;
  for (const Operand& input : inputs) {
    const Tensor* tensor = input.tensor();
    if (tensor != nullptr) TENON_RETURN_IF_ERROR(CheckOwn(*tensor));
    if (tensor != nullptr && !tensor->defined())
      return InvalidArgument(op.InputName(call.hollow_inputs.size()), " is an undefined tensor");
    call.hollow_inputs.push_back(tensor != nullptr ? Hollow(*tensor, device_)
                                                   : OwnedOperand(input));
  }
  TENON_RETURN_IF_ERROR(
      call.plan.Make(Operands(call.hollow_inputs.begin(), call.hollow_inputs.end()), device_));
  if (node.inference().has_unknown_dims) {
    return absl::FailedPreconditionError(
        "the size of its result depends on the data, so a graph cannot plan for it");
  }
  call.kernel =
      call.plan.first_kernel != nullptr ? call.plan.first_kernel : FallbackKernelFor(call.plan);
  if (call.kernel == nullptr) return NoKernelError(call.plan, call.backend, "");
  for (size_t i = 0; const Operand& settled : node.inference().inputs) {
    node.inputs.emplace_back(settled.tensor() != nullptr ? inputs[i] : settled);
    ++i;
  }
  return node;
}

absl::Status Tracer::Add(Node node, absl::Span<Tensor* const> outputs, const CallOptions& options) {
  std::vector<TensorMeta> metas(node.inference().outputs.begin(), node.inference().outputs.end());
  for (TensorMeta& meta : metas) meta.device = SymbolicDevice();
  for (const Tensor* out : outputs) {
    if (out == nullptr || !out->defined()) continue;
    TENON_RETURN_IF_ERROR(CheckOwn(*out));
    if (StorageOf(*out) < 0) {
      return absl::FailedPreconditionError(
          "its result depends on the graph's inputs, so it cannot be written to an array outside "
          "the graph");
    }
  }
  TENON_RETURN_IF_ERROR(CheckOutputs(node.op(), outputs, metas));
  const Kernel* composite = CompositeToInline(node);
  const Kernel& kernel = composite != nullptr ? *composite : *node.call->kernel;
  // Channels-last is the order in which the kernel computes, and what follows it can then be fused.
  if (node.IsConvolutionOnCpu()) metas[0].layout = kChannelsLast;

  std::vector<Tensor> written;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]->defined() && WritesDirectly(node, kernel, metas[i], *outputs[i])) {
      written.push_back(*outputs[i]);
    } else if (const std::optional<Dims> order =
                   KeptStrideOrder(node.call->plan, outputs, options)) {
      TENON_ASSIGN_OR_RETURN(written.emplace_back(), EmptyInOrder(metas[i], *order, {}));
    } else {
      TENON_ASSIGN_OR_RETURN(written.emplace_back(), Tensor::Empty(metas[i]));
    }
  }
  if (std::ranges::any_of(written, &Tensor::numel)) {
    if (composite != nullptr) {
      TENON_RETURN_IF_ERROR(Inline(node, *composite, PointersTo(absl::MakeSpan(written))));
    } else {
      node.outputs = written;
      recorded_.nodes.push_back(std::move(node));
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]->defined()) *outputs[i] = written[i];
    if (StorageOf(*outputs[i]) != StorageOf(written[i]))
      TENON_RETURN_IF_ERROR(CopyInto(written[i], outputs[i]));
  }
  return absl::OkStatus();
}

absl::Status Tracer::Inline(const Node& node, const Kernel& composite,
                            absl::Span<Tensor* const> outputs) {
  const DeviceContext ctx(SymbolicDevice());
  const Operands inputs(node.inputs.begin(), node.inputs.end());
  const CompositeContext call{
      ContextFor(node.call->plan, ctx, {inputs, outputs}),
      {.thread_pool = options_.thread_pool, .exact = node.call->plan.exact}};
  const std::string_view outer = std::exchange(backend_, node.call->backend);
  const absl::Status status = NoThrow([&] { return composite.run.call(call); });
  backend_ = outer;
  return status;
}

}  // namespace tenon::internal
