// The device of a traced function's tensors. Allocating on it adds a storage to the trace, and
// copying on it adds a node.
#include "tenon/core/internal/device_kinds.h"
#include "tenon/graph/internal/tracer.h"
#include "tenon/ops/movement.h"

namespace tenon::internal {
namespace {

absl::Status OutsideTraceError() {
  return InvalidArgument(
      "a symbolic tensor was used after its function was traced, or on another thread");
}

class SymbolicRuntime final : public DeviceRuntime, public Allocator {
 public:
  int DeviceCount() const override { return 0; }
  Allocator& allocator() override { return *this; }

  absl::Status Upload(const Queue& /*queue*/, const void* from, Buffer to, size_t bytes) override {
    const Dims shape{static_cast<int64_t>(bytes)};
    TENON_ASSIGN_OR_RETURN(
        const Tensor constant,
        Tensor::FromValues<uint8_t>(shape, {static_cast<const uint8_t*>(from), bytes}));
    TENON_ASSIGN_OR_RETURN(
        Tensor place, Tensor::Borrow(to, {shape, DType::kUInt8, kContiguous, SymbolicDevice()}));
    return CopyInto(constant, &place);
  }

  absl::Status Download(const Queue& /*queue*/, Buffer /*from*/, void* /*to*/,
                        size_t /*bytes*/) override {
    return absl::FailedPreconditionError(
        "a value is read that depends on the graph's inputs, and so is not known until it runs");
  }

  absl::Status Copy(const DeviceContext& /*ctx*/, const Tensor& from, Tensor* to) override {
    if (Tracer::Current() == nullptr) return OutsideTraceError();
    return from.dtype() == to->dtype() ? CopyInto(from, to) : CastInto(from, to, to->dtype());
  }

  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& /*queue*/) override {
    if (Tracer::Current() == nullptr) return OutsideTraceError();
    return Tracer::Current()->AddStorage({.bytes = static_cast<int64_t>(bytes)});
  }

  void Deallocate(void* /*handle*/, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {}
};

}  // namespace

Device SymbolicDevice() {
  static const Device device = [] {
    RegisterDeviceRuntime(kSymbolicDeviceKind, std::make_unique<SymbolicRuntime>()).IgnoreError();
    return DeviceAccess::Make(DeviceKindNumber(kSymbolicDeviceKind).value(), 0);
  }();
  return device;
}

}  // namespace tenon::internal
