#include "tenon/plugin/internal/call_frame.h"

#include "tenon/core/cpu_context.h"
#include "tenon/infermeta/elementwise.h"
#include "tenon/infermeta/histogram.h"
#include "tenon/infermeta/pool_window.h"
#include "tenon/plugin/internal/c_values.h"

namespace tenon::internal {
namespace {

TenonPoolWindow ToC(const PoolWindow& window) {
  TenonPoolWindow result{
      sizeof(result),           window.spatial_rank,    window.batch, window.channels, {},
      window.count_include_pad, window.divisor_override};
  std::ranges::transform(window.axes, result.axes, [](const WindowAxis& axis) {
    return TenonWindowAxis{axis.input,    axis.output,    axis.kernel,  axis.stride,
                           axis.dilation, axis.pad_begin, axis.pad_end, axis.uneven};
  });
  return result;
}

absl::Status OnlyIn(std::string_view place, std::string_view function) {
  return absl::FailedPreconditionError(absl::StrCat(function, " is only for a ", place));
}

}  // namespace

GeometryKind GeometryCalled(std::string_view name) {
  if (name == PoolWindow::kGeometryName) return GeometryKind::kPoolWindow;
  if (name == ComparisonPlan::kGeometryName) return GeometryKind::kComparisonPlan;
  if (name == EdgeComparison::kGeometryName) return GeometryKind::kEdgeComparison;
  return GeometryKind::kNone;
}

CallFrame::CallFrame(const Op& declared, absl::Span<const Operand> operands,
                     absl::Span<const Attribute> values, bool with_data)
    : TenonCall(),
      inputs_(operands.size()),
      attributes_(values.size()),
      outputs_(declared.outputs().size()) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Input& input = inputs_.items[i];
    input.operand.struct_size = sizeof(TenonOperand);
    if (const TensorMeta* meta = operands[i].meta()) {
      input.tensor = with_data ? internal::ToC(*operands[i].tensor()) : internal::ToC(*meta);
      input.operand.tensor = &input.tensor;
    } else if (operands[i].is_scalar()) {
      input.scalar = internal::ToC(operands[i].scalar());
      input.operand.scalar = &input.scalar;
    }
    inputs_.pointers[i] = &input.operand;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    attributes_.items[i] = internal::ToC(declared.attributes()[i].name, values[i]);
    attributes_.pointers[i] = &attributes_.items[i];
  }
  struct_size = sizeof(TenonCall);
  op = declared.name().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a std::string.
  queue = internal::ToC(Queue());
  input_count = operands.size();
  inputs = inputs_.pointers.data();
  attribute_count = values.size();
  attributes = attributes_.pointers.data();
  output_count = outputs_.pointers.size();
  outputs = outputs_.pointers.data();
}

CallFrame::CallFrame(const KernelContext& ctx, TenonDType key, GeometryKind kind)
    : CallFrame(ctx.op(), ctx.inputs(), ctx.attributes(), /*with_data=*/true) {
  kernel_ = &ctx;
  key_dtype = key;
  exact = ctx.device_context().exact();
  queue = internal::ToC(ctx.device_context().queue());
  for (size_t i = 0; i < output_count; ++i) {
    if (ctx.output(i)->defined()) ShowOutput(i, internal::ToC(*ctx.output(i)));
  }
  ShowGeometry(kind, ctx.geometry_storage());
}

CallFrame::CallFrame(const Op& declared, InferContext& ctx)
    : CallFrame(declared, ctx.inputs(), ctx.attributes(), /*with_data=*/false) {
  infer_ = &ctx;
}

CallFrame::CallFrame(const Op& declared, absl::Span<const Operand> operands,
                     absl::Span<const Attribute> values, absl::Span<const TensorMeta> inferred)
    : CallFrame(declared, operands, values, /*with_data=*/false) {
  for (size_t i = 0; i < output_count; ++i) ShowOutput(i, internal::ToC(inferred[i]));
}

void CallFrame::ShowOutput(size_t index, const TenonTensor& tensor) {
  outputs_.items[index] = tensor;
  outputs_.pointers[index] = &outputs_.items[index];
}

void CallFrame::ShowGeometry(GeometryKind kind, const void* storage) {
  if (kind == GeometryKind::kPoolWindow) {
    window_ = ToC(*static_cast<const PoolWindow*>(storage));
    geometry = pool_window = &window_;
    geometry_name = "PoolWindow";
  } else if (kind == GeometryKind::kComparisonPlan) {
    const std::optional<bool> result = static_cast<const ComparisonPlan*>(storage)->constant_result;
    comparison_ = {sizeof(comparison_), result.has_value(), result.value_or(false)};
    geometry = comparison_plan = &comparison_;
    geometry_name = "ComparisonPlan";
  } else if (kind == GeometryKind::kEdgeComparison) {
    const DType dtype = static_cast<const EdgeComparison*>(storage)->dtype;
    edges_ = {sizeof(edges_), static_cast<TenonDType>(dtype)};
    geometry = edge_comparison = &edges_;
    geometry_name = "EdgeComparison";
  }
}

TenonError* CallFrame::SetOutput(const TenonCall* call, size_t index, TenonDType dtype,
                                 TenonLayout layout, int32_t rank, const int64_t* shape) noexcept {
  return ForC([&]() -> absl::Status {
    CallFrame& frame = Of(call);
    if (index >= frame.output_count) {
      return InvalidArgument("output ", index, " was set, but the op has ", frame.output_count);
    }
    if (rank < 0 || rank > kMaxRank) {
      return InvalidArgument("the output's rank is ", rank, ", but must be from 0 to ", kMaxRank);
    }
    TENON_ASSIGN_OR_RETURN(const IntSpan sizes, ReadArray(shape, rank, "the output's shape"));
    TensorMeta meta{Dims(sizes.begin(), sizes.end())};
    TENON_ASSIGN_OR_RETURN(meta.dtype, ReadDType(dtype));
    TENON_ASSIGN_OR_RETURN(meta.layout, ReadLayout(layout));
    if (meta.layout != kChannelsLast) meta.layout = kContiguous;
    if (frame.infer_ != nullptr) {
      frame.ShowOutput(index, internal::ToC(*frame.infer_->output(index) = meta));
      return absl::OkStatus();
    }
    Tensor& output = *frame.kernel_->output(index);
    if (output.defined()) return OnlyIn("size that depends on the data", "a kernel's set_output");
    TENON_ASSIGN_OR_RETURN(output,
                           frame.kernel_->device_context().Empty(sizes, meta.dtype, meta.layout));
    frame.ShowOutput(index, internal::ToC(output));
    return absl::OkStatus();
  });
}

TenonError* CallFrame::SetKeyDType(const TenonCall* call, TenonDType dtype) noexcept {
  return ForC([&]() -> absl::Status {
    if (Of(call).infer_ == nullptr) return OnlyIn("shape function", "set_key_dtype");
    TENON_ASSIGN_OR_RETURN(const DType key, ReadDType(dtype));
    Of(call).infer_->set_key_dtype(key);
    return absl::OkStatus();
  });
}

TenonError* CallFrame::Scratch(const TenonCall* call, size_t bytes, TenonBuffer* buffer) noexcept {
  return ForC([&]() -> absl::Status {
    const KernelContext* ctx = Of(call).kernel_;
    if (ctx == nullptr) return OnlyIn("kernel", "scratch");
    TENON_ASSIGN_OR_RETURN(const Buffer memory, ctx->device_context().ScratchBuffer(bytes));
    *buffer = internal::ToC(memory);
    return absl::OkStatus();
  });
}

TenonError* CallFrame::ParallelFor(const TenonCall* call, int64_t items, int64_t grain,
                                   void (*body)(void*, int64_t, int64_t), void* state) noexcept {
  return ForC([&]() -> absl::Status {
    if (Of(call).kernel_ == nullptr) return OnlyIn("kernel", "parallel_for");
    const CpuContext ctx(Of(call).kernel_->device_context());
    ctx.ParallelFor(ctx.WorkersFor(items, grain), items,
                    [&](int /*worker*/, int64_t begin, int64_t end) { body(state, begin, end); });
    return absl::OkStatus();
  });
}

}  // namespace tenon::internal
