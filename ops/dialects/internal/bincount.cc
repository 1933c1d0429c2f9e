#include "tenon/ops/dialects/internal/bincount.h"

#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {

absl::StatusOr<Tensor> HostBincount(const HostCall& call) {
  const Tensor& values = call.tensor(0);
  if (values.rank() != 1) {
    return InvalidArgument(call.input_name(0), " has shape ", ToString(values.shape()),
                           ", but must have 1 dim");
  }
  TENON_ASSIGN_OR_RETURN(Tensor counts, Run(call, "bincount", call.inputs(),
                                            {{"minlength", call.Attr<int64_t>("minlength")}}));
  // Both hosts return before they look at the weights of an empty input.
  if (values.numel() == 0) return CastTo(call, counts, DType::kInt64);
  const Tensor& weights = call.tensor(1);
  if (!weights.defined() || weights.dtype() != DType::kFloat32) return counts;
  return CastTo(call, counts, DType::kFloat32);
}

}  // namespace tenon::internal
