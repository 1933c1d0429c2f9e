#include "tenon/core/tensor_meta.h"

#include <algorithm>

namespace tenon {

bool TensorMeta::has_unknown_dims() const {
  return std::ranges::any_of(shape, [](int64_t size) { return size == kUnknownDim; });
}

absl::Status TensorMeta::Validate() const {
  if (static_cast<size_t>(dtype) >= kAllDTypes.size()) {
    return InvalidArgument("dtype number ", static_cast<int>(dtype), " names no dtype");
  }
  if (layout >= Layout::kAny) {
    return InvalidArgument("a tensor's layout must be contiguous, channels_last or strided");
  }
  if (rank() > kMaxRank) {
    return InvalidArgument("the rank is ", rank(), ", but must be at most ", kMaxRank);
  }
  // Zeros are skipped, so that every partial product of an empty shape fits too.
  int64_t bytes = SizeOf(dtype);
  for (const int64_t size : shape) {
    if (size < kUnknownDim) {
      return InvalidArgument("the shape is ", tenon::ToString(shape),
                             ", but sizes must not be negative");
    }
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes)) {
      return InvalidArgument(*this, " is too large: its size in bytes must be below 2^63");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> TensorMeta::ByteSize() const {
  TENON_RETURN_IF_ERROR(Validate());
  int64_t bytes = SizeOf(dtype);
  for (const int64_t size : shape) {
    if (size == kUnknownDim) {
      return InvalidArgument("the shape is ", tenon::ToString(shape),
                             ", but every size must be known and not negative");
    }
    bytes *= size;
  }
  return bytes;
}

std::string TensorMeta::ToString() const {
  std::string text = absl::StrCat(dtype, tenon::ToString(shape));
  if (layout != Layout::kContiguous) absl::StrAppend(&text, " ", layout);
  if (!device.is_host()) absl::StrAppend(&text, " on ", device);
  return text;
}

}  // namespace tenon
