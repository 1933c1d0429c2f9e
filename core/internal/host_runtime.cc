// The host as a device: aligned allocation and plain copies.
#include <dlpack/dlpack.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "tenon/core/cpu_context.h"
#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/internal/host_copy.h"

namespace tenon::internal {
namespace {

// Faulting a large output in by 4 KiB pages takes longer than computing it.
void AdviseHugePages([[maybe_unused]] std::byte* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < 2 * kHugePage) return;
  const size_t skip = -reinterpret_cast<uintptr_t>(memory) % kHugePage;
  madvise(memory + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

// Aligns by hand, noting the shift in the byte before: aligned_alloc bypasses malloc's per-thread
// cache and is several times slower on small blocks.
class HostAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& /*queue*/) override {
    auto* block = bytes > PTRDIFF_MAX - kAlignment
                      ? nullptr
                      : static_cast<std::byte*>(std::malloc(bytes + kAlignment));
    if (block == nullptr) {
      return absl::ResourceExhaustedError(absl::StrCat("cannot allocate ", bytes, " bytes on cpu"));
    }
    const size_t shift = kAlignment - reinterpret_cast<uintptr_t>(block) % kAlignment;
    block[shift - 1] = static_cast<std::byte>(shift);
    AdviseHugePages(block + shift, bytes);
    return block + shift;
  }

  void Deallocate(void* handle, size_t /*bytes*/, const Queue& /*queue*/) noexcept override {
    auto* memory = static_cast<std::byte*>(handle);
    std::free(memory - static_cast<size_t>(memory[-1]));
  }
};

class HostRuntime final : public DeviceRuntime {
 public:
  int DeviceCount() const override { return 1; }
  Allocator& allocator() override { return allocator_; }
  bool HandlesAreAddresses() const override { return true; }
  std::optional<int> DLPackDeviceType() const override { return kDLCPU; }

  absl::Status Upload(const Queue& /*queue*/, const void* from, Buffer to, size_t bytes) override {
    std::memcpy(static_cast<std::byte*>(to.handle) + to.byte_offset, from, bytes);
    return absl::OkStatus();
  }

  absl::Status Download(const Queue& /*queue*/, Buffer from, void* to, size_t bytes) override {
    std::memcpy(to, static_cast<const std::byte*>(from.handle) + from.byte_offset, bytes);
    return absl::OkStatus();
  }

  absl::Status Copy(const DeviceContext& ctx, const Tensor& from, Tensor* to) override {
    CopyOnHost(CpuContext(ctx), from, to,
               {FindRunConverter(from.dtype(), to->dtype()), from.dtype(), to->dtype()});
    return absl::OkStatus();
  }

 private:
  HostAllocator allocator_;
};

}  // namespace

std::unique_ptr<DeviceRuntime> MakeHostRuntime() { return std::make_unique<HostRuntime>(); }

}  // namespace tenon::internal
