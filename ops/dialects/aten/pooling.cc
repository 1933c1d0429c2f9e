// ATen's pooling ops and their backwards. Their attributes are tenon's, by name and by default.
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {
namespace {

// tenon takes wider padding than ATen does, and padding that differs between the sides.
absl::Status CheckPadding(const HostCall& call, size_t rank) {
  TENON_RETURN_IF_ERROR(CheckLength(call, "padding", 1, rank));
  TENON_RETURN_IF_ERROR(CheckLength(call, "kernel_size", 1, rank));
  const auto padding = call.Attr<IntSpan>("padding");
  const auto kernel = call.Attr<IntSpan>("kernel_size");
  for (size_t i = 0; i < rank; ++i) {
    const int64_t size = kernel[i % kernel.size()];
    if (size < 1 || padding[i % padding.size()] <= size / 2) continue;
    return InvalidArgument("padding is ", ToString(padding),
                           ", but must be at most half of kernel_size, ", ToString(kernel));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<NamedAttribute>> AttributesOf(const HostCall& call, int rank) {
  if (call.Has("kernel_size")) TENON_RETURN_IF_ERROR(CheckPadding(call, rank));
  std::vector<NamedAttribute> attributes;
  for (const char* list : {"kernel_size", "stride", "padding", "dilation", "output_size"}) {
    if (call.Has(list)) attributes.push_back({list, call.Attr<IntList>(list)});
  }
  for (const char* flag : {"ceil_mode", "count_include_pad"}) {
    if (call.Has(flag)) attributes.push_back({flag, call.Attr<bool>(flag)});
  }
  if (call.Has("divisor_override")) {
    attributes.push_back({"divisor_override", call.Attr<int64_t>("divisor_override")});
  }
  return attributes;
}

void RunsAs(MappingDeclaration& op, std::string_view family, int rank, std::string_view suffix) {
  op.Overloads({"default"}).Map([=](const HostCall& call) -> Outputs {
    TENON_ASSIGN_OR_RETURN(const std::vector<NamedAttribute> attributes, AttributesOf(call, rank));
    return Call(PoolOp(family, rank, call.num_outputs() == 2 ? "_with_indices" : suffix),
                call.inputs(), attributes, call.options());
  });
}

void Forward(MappingDeclaration& op, std::string_view family, int rank) {
  op.Input("self").Becomes("x").Output("result").With(RunsAs, family, rank, "");
}

void Backward(MappingDeclaration& op, std::string_view family, int rank) {
  op.Input("grad_output").Becomes("grad").Input("self").Becomes("x").Output("grad_input");
  op.With(RunsAs, family, rank, "_backward");
}

using Direction = void (*)(MappingDeclaration&, std::string_view, int);

void Window(MappingDeclaration& op) {
  op.Attr<IntList>("kernel_size").Attr<IntList>("stride", {}).Attr<IntList>("padding", 0);
}

void Max(MappingDeclaration& op, Direction direction, int rank) {
  op.With(direction, "max_pool", rank).With(Window);
  op.Attr<IntList>("dilation", 1).Attr<bool>("ceil_mode", false);
}

void Average(MappingDeclaration& op, Direction direction, int rank) {
  op.With(direction, "avg_pool", rank).With(Window);
  op.Attr<bool>("ceil_mode", false).Attr<bool>("count_include_pad", true);
  if (rank > 1) op.OptionalAttr<int64_t>("divisor_override");
}

void AdaptiveMax(MappingDeclaration& op, int rank) {
  op.With(Forward, "adaptive_max_pool", rank).Attr<IntList>("output_size").Output("indices");
}

void AdaptiveAverage(MappingDeclaration& op, int rank) {
  op.With(Forward, "adaptive_avg_pool", rank).Attr<IntList>("output_size");
}

TENON_REGISTER_MAPPING("aten", "max_pool1d").With(Max, Forward, 1);
TENON_REGISTER_MAPPING("aten", "max_pool2d").With(Max, Forward, 2);
TENON_REGISTER_MAPPING("aten", "max_pool3d").With(Max, Forward, 3);
TENON_REGISTER_MAPPING("aten", "max_pool1d_with_indices").With(Max, Forward, 1).Output("indices");
TENON_REGISTER_MAPPING("aten", "max_pool2d_with_indices").With(Max, Forward, 2).Output("indices");
TENON_REGISTER_MAPPING("aten", "max_pool3d_with_indices").With(Max, Forward, 3).Output("indices");
TENON_REGISTER_MAPPING("aten", "max_pool2d_backward").With(Max, Backward, 2);
TENON_REGISTER_MAPPING("aten", "max_pool2d_with_indices_backward")
    .With(Max, Backward, 2)
    .Input("indices");
TENON_REGISTER_MAPPING("aten", "max_pool3d_with_indices_backward")
    .With(Max, Backward, 3)
    .Input("indices");

TENON_REGISTER_MAPPING("aten", "avg_pool1d").With(Average, Forward, 1);
TENON_REGISTER_MAPPING("aten", "avg_pool2d").With(Average, Forward, 2);
TENON_REGISTER_MAPPING("aten", "avg_pool3d").With(Average, Forward, 3);
TENON_REGISTER_MAPPING("aten", "avg_pool2d_backward").With(Average, Backward, 2);
TENON_REGISTER_MAPPING("aten", "avg_pool3d_backward").With(Average, Backward, 3);

TENON_REGISTER_MAPPING("aten", "adaptive_max_pool1d").With(AdaptiveMax, 1);
TENON_REGISTER_MAPPING("aten", "adaptive_max_pool2d").With(AdaptiveMax, 2);
TENON_REGISTER_MAPPING("aten", "adaptive_max_pool3d").With(AdaptiveMax, 3);
TENON_REGISTER_MAPPING("aten", "adaptive_max_pool2d_backward")
    .With(Backward, "adaptive_max_pool", 2)
    .Input("indices");
TENON_REGISTER_MAPPING("aten", "adaptive_max_pool3d_backward")
    .With(Backward, "adaptive_max_pool", 3)
    .Input("indices");

TENON_REGISTER_MAPPING("aten", "adaptive_avg_pool1d").With(AdaptiveAverage, 1);
TENON_REGISTER_MAPPING("aten", "adaptive_avg_pool2d")
    .Alias("_adaptive_avg_pool2d")
    .With(AdaptiveAverage, 2);
TENON_REGISTER_MAPPING("aten", "adaptive_avg_pool3d")
    .Alias("_adaptive_avg_pool3d")
    .With(AdaptiveAverage, 3);
TENON_REGISTER_MAPPING("aten", "_adaptive_avg_pool2d_backward")
    .With(Backward, "adaptive_avg_pool", 2);
TENON_REGISTER_MAPPING("aten", "_adaptive_avg_pool3d_backward")
    .With(Backward, "adaptive_avg_pool", 3);

}  // namespace
}  // namespace tenon::internal
