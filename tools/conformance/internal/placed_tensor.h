// A tensor laid out in memory of its own, with every other byte of that memory watched.
#pragma once

#include <vector>

#include "tenon/tools/conformance/case.h"

namespace tenon::conformance::internal {

// Guard bytes read as a very large number or a NaN in every dtype, so reading one shows too.
inline constexpr std::byte kGuardByte{0x7F};
inline constexpr size_t kGuardBytes = 1024;

enum class Order : uint8_t {
  kContiguous,
  kChannelsLast,  // Below rank 3, transposed.
  kScrambled,     // Dims in any order, some with gaps and some backwards.
};

struct Placement {
  Order order = Order::kContiguous;
  // Without guards the memory ends with the tensor, where a sanitizer sees a stray read.
  bool guarded = true;
  bool unaligned = false;
};

class PlacedTensor {
 public:
  // Copies `values`, a contiguous host tensor, to `device`.
  static absl::StatusOr<PlacedTensor> Make(const Tensor& values, Placement placement, Device device,
                                           Random& random);

  Tensor& tensor() { return tensor_; }

  // Both fail with kDataLoss, saying where, if a byte that must not change has changed.
  absl::Status CheckUnchanged() const;
  absl::StatusOr<Tensor> ReadValues() const;

 private:
  // Calls `visit(index, offset, count)` on each run of neighbours; the offset is in bytes.
  template <typename Visit>
  void ForEachRun(const Visit& visit) const;

  absl::Status CheckEqual(const Tensor& memory, absl::Span<const std::byte> expected) const;

  std::vector<std::byte> image_;  // The memory as it was made.
  int64_t first_ = 0;             // The byte at which the first element is.
  Tensor memory_;
  Tensor tensor_;
};

}  // namespace tenon::conformance::internal
