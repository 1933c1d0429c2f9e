#include "tenon/kernels/onednn/internal/staging.h"

namespace tenon::internal::onednn {

Staged::Staged(Tensor tensor, Dims strides, TensorMeta wanted)
    : tensor_(std::move(tensor)), strides_(std::move(strides)), wanted_(std::move(wanted)) {
  const TensorMeta actual{wanted_.shape, tensor_.dtype(), LayoutOf(wanted_.shape, strides_)};
  // While a call is prepared, only its layout tells that a tensor will be strided.
  is_direct_ = actual.dtype == wanted_.dtype && actual.IsLaidOut(wanted_.layout) &&
               tensor_.layout() != Layout::kStrided;
}

Staged Staged::Broadcast(const Tensor& tensor, const TensorMeta& wanted) {
  Dims strides(wanted.rank() - tensor.rank(), 0);
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    strides.push_back(tensor.shape()[dim] == 1 ? 0 : tensor.strides()[dim]);
  }
  return {tensor, std::move(strides), wanted};
}

size_t Staged::scratch_bytes() const {
  return is_direct_ ? 0 : ScratchFootprint(wanted_.ByteSize().value_or(0));
}

absl::StatusOr<Tensor> Staged::Read(const CpuContext& ctx) const {
  if (is_direct_) return tensor_;
  TENON_ASSIGN_OR_RETURN(const Tensor view, tensor_.View(wanted_.shape, strides_));
  TENON_ASSIGN_OR_RETURN(Tensor copy, NewStandIn(ctx));
  TENON_RETURN_IF_ERROR(ctx.device_context().Copy(view, &copy));
  return copy;
}

absl::Status Staged::Write(const CpuContext& ctx, absl::FunctionRef<absl::Status(void*)> write) {
  if (is_direct_) return write(tensor_.mutable_data());
  TENON_ASSIGN_OR_RETURN(Tensor view, tensor_.View(wanted_.shape, strides_));
  TENON_ASSIGN_OR_RETURN(Tensor written, NewStandIn(ctx));
  TENON_RETURN_IF_ERROR(write(written.mutable_data()));
  return ctx.device_context().Copy(written, &view);
}

absl::StatusOr<Tensor> Staged::NewStandIn(const CpuContext& ctx) const {
  return ctx.device_context().ScratchTensor(wanted_.shape, wanted_.dtype, wanted_.layout);
}

}  // namespace tenon::internal::onednn
