#include "tenon/graph/internal/recorded.h"

#include <bit>

#include "tenon/core/internal/tensor_access.h"
#include "tenon/core/kernel_registration.h"

namespace tenon::internal {

void* SymbolicHandle(uint32_t trace, int storage) {
  return std::bit_cast<void*>(uint64_t{trace} << 32 | static_cast<uint32_t>(storage));
}

uint32_t TraceOf(const Tensor& symbol) {
  return std::bit_cast<uint64_t>(symbol.buffer().handle) >> 32;
}

int StorageOf(const Tensor& tensor) {
  if (tensor.device() != SymbolicDevice()) return -1;
  return static_cast<int>(std::bit_cast<uint64_t>(tensor.buffer().handle) & UINT32_MAX);
}

Tensor Hollow(Tensor tensor, Device device) {
  TensorAccess::Rebind(device, {}, &tensor);
  return tensor;
}

bool IsBuiltIn(const Op& op, std::string_view name) {
  return op.declared_name() == name && OpEntry::Named(name).BuiltIn().op == &op;
}

bool Node::IsOnCpu(std::string_view name) const {
  const Kernel* kernel = call->plan.first_kernel;
  return IsBuiltIn(op(), name) && kernel != nullptr && kernel->backend == kCpu.name &&
         !kernel->overrides;
}

std::vector<bool> Recorded::WrittenInputs() const {
  std::vector<bool> written(std::ranges::count(storages, Storage::kInput, &Storage::role));
  for (const Node& node : nodes) {
    for (const Tensor& output : node.outputs) {
      const Storage& storage = storages[StorageOf(output)];
      if (storage.role == Storage::kInput) written[storage.position] = true;
    }
  }
  return written;
}

}  // namespace tenon::internal
