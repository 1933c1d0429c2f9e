#include "tenon/tools/cli/commands.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tenon/core/kernel_factory.h"
#include "tenon/ops/histogram.h"
#include "tenon/ops/movement.h"
#include "tenon/tools/cli/destinations.h"
#include "tenon/tools/cli/print.h"
#include "tenon/tools/cli/request.h"

namespace tenon::cli {
namespace {

// By name, since a plug-in's op may call its output `counts` too.
bool IsHistogram(const Op& op) {
  return op.name() == "histogram" || op.name() == "histogram_by_edges" || op.name() == "bincount";
}

// Undefined where each slice finds a range of its own, and for bincount, whose bins are numbered.
absl::StatusOr<Tensor> EdgesOf(const Request& histogram, const Tensor& counts) {
  if (histogram.op->name() == "bincount") return Tensor();
  if (const int edges = histogram.op->FindInput("edges"); edges >= 0) {
    TENON_ASSIGN_OR_RETURN(const Tensor given, histogram.inputs[edges].tensor()->To(Device()));
    TENON_ASSIGN_OR_RETURN(const Tensor reals, Cast(given, DType::kFloat64));
    return reals.Clone(kContiguous);
  }
  Scalar min = 0;
  Scalar max = 0;
  for (const NamedAttribute& attribute : histogram.attributes) {
    if (attribute.name == "min") min = *attribute.value.GetIf<Scalar>();
    if (attribute.name == "max") max = *attribute.value.GetIf<Scalar>();
  }
  if (counts.rank() > 1 && min == max) return Tensor();
  TENON_ASSIGN_OR_RETURN(const Tensor x, histogram.inputs[0].tensor()->To(Device()));
  return HistogramEdges(x, {.bins = counts.shape().back(), .min = min, .max = max});
}

// The ops that `names` lists, or all of them.
absl::StatusOr<std::vector<const Op*>> ChosenOps(const std::vector<std::string>& names) {
  if (names.empty()) return Ops();
  std::vector<const Op*> ops;
  for (const std::string& name : names) {
    TENON_ASSIGN_OR_RETURN(ops.emplace_back(), FindOp(name));
  }
  return ops;
}

std::string OpReference(const std::vector<const Op*>& ops) {
  std::string text = R"(# Op reference

`./tenon ops --table` writes this page from the declarations. `?` marks an optional argument, and
[semantics.md](semantics.md) has the exact rules. In C++ `max_pool2d` is `MaxPool2d`, or `MaxPool2dInto`.

| signature | gives |
|---|---|
)";
  for (const Op* op : ops) {
    const std::string doc =
        absl::StrReplaceAll(op->doc(), {{"|", "\\|"}, {"*", "\\*"}, {"<", "\\<"}});
    absl::StrAppend(&text, "| `", op->Signature(), "` | ", doc, " |\n");
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> RunOp(const CommandLine& line) {
  Request request;
  TENON_RETURN_IF_ERROR(ParseRequest(line.words, line.device, &request));
  const Op& op = *request.op;
  if (line.destinations != nullptr && line.destinations->result_count() != op.outputs().size()) {
    return InvalidArgument(op.name(), ": --out names ", line.destinations->result_count(),
                           " files, but must name ", op.outputs().size(), ": ", op.Signature());
  }
  TENON_ASSIGN_OR_RETURN(
      std::vector<Tensor> outputs,
      Call(op, request.inputs, request.attributes, {.backend = line.backend, .exact = line.exact}));
  for (Tensor& output : outputs) {
    TENON_ASSIGN_OR_RETURN(output, output.To(Device()));
  }
  std::string text;
  if (line.destinations != nullptr) {
    TENON_RETURN_IF_ERROR(line.destinations->WriteResults(std::move(outputs)));
    return text;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    absl::StrAppend(&text, op.outputs()[i], ": ", outputs[i].meta(), "\n");
    if (IsHistogram(op) && outputs[i].numel() != 0) {
      TENON_ASSIGN_OR_RETURN(const Tensor edges, EdgesOf(request, outputs[i]));
      text += FormatHistogram(outputs[i], edges);
    } else {
      text += FormatTensor(outputs[i]);
    }
  }
  return text;
}

absl::StatusOr<std::string> ExplainOp(const CommandLine& line) {
  Request request;
  TENON_RETURN_IF_ERROR(ParseRequest(line.words, line.device, &request));
  return Explain(*request.op, request.inputs, request.attributes,
                 {.backend = line.backend, .exact = line.exact});
}

absl::StatusOr<std::string> ListOps(const CommandLine& line) {
  TENON_ASSIGN_OR_RETURN(const std::vector<const Op*> ops, ChosenOps(line.words));
  if (line.table) return OpReference(ops);
  std::string text;
  for (const Op* op : ops) absl::StrAppend(&text, op->Signature(), "\n    ", op->doc(), "\n");
  return text;
}

absl::StatusOr<std::string> ListKernels(const CommandLine& line) {
  TENON_ASSIGN_OR_RETURN(const std::vector<const Op*> ops, ChosenOps(line.words));
  std::string text;
  for (const KernelInfo& kernel : Kernels()) {
    if (std::ranges::find(ops, kernel.op, &Op::name) == ops.end()) continue;
    if (!line.backend.empty() && line.backend != kernel.key.backend) continue;
    absl::StrAppendFormat(&text, "%-24s %-10s %-14s %s\n", kernel.op, kernel.key.backend,
                          Name(kernel.key.layout), Name(kernel.key.dtype));
  }
  if (text.empty() && !line.backend.empty())
    return InvalidArgument("backend '", line.backend, "' has no such kernels");
  return text;
}

absl::StatusOr<std::string> ListDevices(const CommandLine& line) {
  if (!line.words.empty()) return InvalidArgument("devices takes no arguments");
  std::string text;
  for (const Device device : Devices()) absl::StrAppend(&text, device, "\n");
  return text;
}

}  // namespace tenon::cli
