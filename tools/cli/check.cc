// `tenon check`: one call, beside the reference.
#include "tenon/tools/conformance/check.h"

#include "tenon/tools/cli/commands.h"
#include "tenon/tools/cli/request.h"

namespace tenon::cli {

absl::StatusOr<std::string> CheckOp(const CommandLine& line) {
  Request request;
  TENON_RETURN_IF_ERROR(ParseRequest(line.words, line.device, &request));
  const Op& op = *request.op;
  TENON_ASSIGN_OR_RETURN(
      const std::vector<Tensor> outputs,
      Call(op, request.inputs, request.attributes, {.backend = line.backend, .exact = line.exact}));
  TENON_ASSIGN_OR_RETURN(
      const std::optional<std::string> difference,
      conformance::DifferenceFromReference(op, request.inputs, request.attributes, outputs));
  if (difference) return InvalidArgument(op.name(), ": ", *difference);
  return absl::StrCat(op.name(), ": the result matches the reference\n");
}

}  // namespace tenon::cli
