#include "tenon/tools/conformance/internal/placed_tensor.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

Dims StridesFor(IntSpan shape, Order order, Random& random) {
  if (order == Order::kChannelsLast && shape.size() == 2) return {1, shape[0]};
  if (order != Order::kScrambled) {
    return DenseStrides(shape, order == Order::kChannelsLast ? kChannelsLast : kContiguous);
  }
  Dims axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t i = std::ssize(axes) - 1; i > 0; --i)
    std::swap(axes[i], axes[Between(0, i, random)]);
  Dims strides(shape.size());
  int64_t stride = 1;
  int gaps = 0;
  for (const int64_t axis : axes) {
    if (gaps < 2 && random() % 2 == 0) stride *= 2, ++gaps;
    strides[axis] = random() % 3 == 0 ? -stride : stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

// Exactly as large as `image`, which tenon's own allocator would not make it.
absl::StatusOr<Tensor> HostCopyOf(absl::Span<const std::byte> image) {
  constexpr std::align_val_t kAligned{kAlignment};
  const std::shared_ptr<void> owner(::operator new(image.size(), kAligned),
                                    [](void* memory) { ::operator delete(memory, kAligned); });
  std::ranges::copy(image, static_cast<std::byte*>(owner.get()));
  return Tensor::Borrow({owner.get()}, {{std::ssize(image)}, DType::kUInt8}, {.owner = owner});
}

}  // namespace

template <typename Visit>
void PlacedTensor::ForEachRun(const Visit& visit) const {
  const IntSpan shape = tensor_.shape();
  const IntSpan strides = tensor_.strides();
  int outer = tensor_.rank();
  int64_t run = 1;
  for (; outer > 0 && strides[outer - 1] == run; --outer) run *= shape[outer - 1];
  Dims position(outer);
  int64_t offset = 0;
  for (int64_t index = 0; index < tensor_.numel(); index += run) {
    visit(index, first_ + offset * SizeOf(tensor_.dtype()), run);
    for (int axis = outer - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= std::exchange(position[axis], 0) * strides[axis];
    }
  }
}

absl::StatusOr<PlacedTensor> PlacedTensor::Make(const Tensor& values, Placement placement,
                                                Device device, Random& random) {
  const int size = SizeOf(values.dtype());
  const Dims strides = StridesFor(values.shape(), placement.order, random);
  int64_t before = 0;
  int64_t after = size;
  for (int axis = 0; axis < values.rank(); ++axis) {
    const int64_t reach = std::max<int64_t>(values.shape()[axis] - 1, 0) * strides[axis] * size;
    (reach < 0 ? before : after) += std::abs(reach);
  }
  const int64_t guard = placement.guarded ? kGuardBytes : 0;
  PlacedTensor placed;
  placed.first_ = guard + (placement.unaligned ? size : 0) + before;
  placed.image_.assign(placed.first_ + after + guard, kGuardByte);

  const auto view = [&](const Tensor& memory) {
    const Buffer buffer = memory.buffer();
    return Tensor::Borrow({buffer.handle, buffer.byte_offset + placed.first_},
                          {values.meta().shape, values.dtype(), kContiguous, memory.device()},
                          {strides});
  };
  TENON_ASSIGN_OR_RETURN(const Tensor image,
                         Tensor::Borrow(reinterpret_cast<uint8_t*>(placed.image_.data()),
                                        {std::ssize(placed.image_)}));
  TENON_ASSIGN_OR_RETURN(placed.tensor_, view(image));
  const auto* source = static_cast<const std::byte*>(values.data());
  placed.ForEachRun([&](int64_t index, int64_t offset, int64_t count) {
    std::memcpy(&placed.image_[offset], source + index * size, count * size);
  });
  TENON_ASSIGN_OR_RETURN(placed.memory_,
                         device.is_host() ? HostCopyOf(placed.image_) : image.To(device));
  TENON_ASSIGN_OR_RETURN(placed.tensor_, view(placed.memory_));
  return placed;
}

absl::Status PlacedTensor::CheckEqual(const Tensor& memory,
                                      absl::Span<const std::byte> expected) const {
  const auto* now = static_cast<const std::byte*>(memory.data());
  if (std::memcmp(now, expected.data(), expected.size()) == 0) return absl::OkStatus();
  const int64_t at = std::mismatch(expected.begin(), expected.end(), now).second - now;
  return absl::DataLossError(absl::StrCat("byte ", at - first_, " from the start of ",
                                          tensor_.meta(), " with strides ",
                                          ToString(tensor_.strides())));
}

absl::Status PlacedTensor::CheckUnchanged() const {
  TENON_ASSIGN_OR_RETURN(const Tensor memory, memory_.To(Device()));
  return CheckEqual(memory, image_);
}

absl::StatusOr<Tensor> PlacedTensor::ReadValues() const {
  TENON_ASSIGN_OR_RETURN(const Tensor memory, memory_.To(Device()));
  TENON_ASSIGN_OR_RETURN(Tensor values, Tensor::Empty({tensor_.meta().shape, tensor_.dtype()}));
  const int size = SizeOf(values.dtype());
  const auto* now = static_cast<const std::byte*>(memory.data());
  auto* target = static_cast<std::byte*>(values.mutable_data());
  std::vector<std::byte> expected = image_;
  ForEachRun([&](int64_t index, int64_t offset, int64_t count) {
    std::memcpy(target + index * size, now + offset, count * size);
    std::memcpy(&expected[offset], now + offset, count * size);
  });
  TENON_RETURN_IF_ERROR(CheckEqual(memory, expected));
  return values;
}

}  // namespace tenon::conformance::internal
