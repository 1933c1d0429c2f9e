#include "tenon/core/tensor.h"

#include <cstring>

#include "tenon/core/device_context.h"
#include "tenon/core/device_runtime.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/tensor_access.h"

namespace tenon {
namespace {

// Memory from an allocator, given back with the last tensor on it.
struct Allocation {
  Allocation(Allocator& source, Queue used_on, size_t size)
      : allocator(source), queue(std::move(used_on)), bytes(size) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    if (handle != nullptr) allocator.Deallocate(handle, bytes, queue);
  }

  Allocator& allocator;
  Queue queue;
  size_t bytes;
  void* handle = nullptr;
};

// Widens [begin, end) from one element to all of them. False if an offset passes 2^62 bytes, which
// leaves room to add and subtract offsets without overflow.
bool FindSpan(IntSpan shape, IntSpan strides, int element_size, int64_t& begin, int64_t& end) {
  constexpr int64_t kLimit = int64_t{1} << 62;
  begin = 0;
  end = element_size;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_mul_overflow(reach, element_size, &reach) || reach <= -kLimit ||
        reach >= kLimit) {
      return false;
    }
    (reach < 0 ? begin : end) += reach;
    if (end - kLimit >= begin) return false;
  }
  return true;
}

// On a GPU a misaligned access is an error that ends the whole process's use of the device.
absl::Status CheckAligned(Buffer first, const TensorMeta& meta) {
  const bool is_address = meta.device.is_host() || HandlesAreAddresses(meta.device);
  const uintptr_t base = is_address ? reinterpret_cast<uintptr_t>(first.handle) : 0;
  const int element_size = SizeOf(meta.dtype);
  if ((base + first.byte_offset) % element_size == 0) return absl::OkStatus();
  return InvalidArgument("the memory of ", meta, " is not aligned to ", element_size, " bytes");
}

absl::StatusOr<std::shared_ptr<Allocation>> NewAllocation(int64_t bytes, Allocator& allocator,
                                                          const Queue& queue) {
  // An empty tensor gets a byte too: consumers of DLPack take a null address for an error.
  auto allocation = std::make_shared<Allocation>(allocator, queue, std::max<int64_t>(bytes, 1));
  TENON_ASSIGN_OR_RETURN(allocation->handle, allocator.Allocate(allocation->bytes, queue));
  if (allocation->handle != nullptr) return allocation;
  return absl::ResourceExhaustedError(
      absl::StrCat("the allocator gave no memory for ", bytes, " bytes"));
}

absl::StatusOr<Tensor> CopyOf(const Tensor& tensor, Layout layout, Device device,
                              const CallOptions& options) {
  if (!tensor.defined()) return InvalidArgument("an undefined tensor cannot be copied");
  return internal::NoThrow([&]() -> absl::StatusOr<Tensor> {
    // A download runs on the source's queue, and its host memory is the default allocator's.
    const bool download = device.is_host() && !tensor.device().is_host();
    const DeviceContext ctx(download ? tensor.device() : device, options);
    TENON_RETURN_IF_ERROR(ctx.status());
    const TensorMeta meta{tensor.meta().shape, tensor.dtype(), layout, device};
    TENON_ASSIGN_OR_RETURN(Tensor copy, Tensor::Empty(meta, download ? CallOptions{} : options));
    TENON_RETURN_IF_ERROR(ctx.Copy(tensor, &copy));
    return copy;
  });
}

}  // namespace

void internal::TensorAccess::InitDense(const TensorMeta& meta, Buffer buffer, Tensor* tensor) {
  tensor->meta_ = meta;
  if (meta.layout != kChannelsLast || DenseLayoutsCoincide(meta.shape)) {
    tensor->meta_.layout = kContiguous;
  }
  tensor->strides_ = DenseStrides(meta.shape, meta.layout);
  tensor->numel_ = 1;
  for (const int64_t size : meta.shape) tensor->numel_ *= size;
  tensor->span_begin_ = 0;
  tensor->span_end_ = tensor->numel_ * SizeOf(meta.dtype);
  tensor->buffer_ = buffer;
  tensor->read_only_ = false;
  tensor->defined_ = true;
}

absl::Status internal::TensorAccess::Allocate(const TensorMeta& meta, Allocator& allocator,
                                              const Queue& queue, Tensor* tensor) {
  TENON_ASSIGN_OR_RETURN(const int64_t bytes, meta.ByteSize());
  TENON_ASSIGN_OR_RETURN(auto allocation, NewAllocation(bytes, allocator, queue));
  if (!meta.device.is_host()) TENON_RETURN_IF_ERROR(CheckAligned({allocation->handle}, meta));
  InitDense(meta, {allocation->handle}, tensor);
  tensor->owner_ = std::move(allocation);
  return absl::OkStatus();
}

absl::Status internal::TensorAccess::AllocateLike(const Tensor& like, DType dtype,
                                                  Allocator& allocator, Tensor* tensor) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(like.numel_, SizeOf(dtype), &bytes)) bytes = INT64_MAX;
  TENON_ASSIGN_OR_RETURN(auto allocation, NewAllocation(bytes, allocator, Queue()));
  for (int axis = 0; axis < like.rank(); ++axis) {
    tensor->meta_.shape.push_back(like.meta_.shape[axis]);
    tensor->strides_.push_back(like.strides_[axis]);
  }
  tensor->meta_.dtype = dtype;
  tensor->numel_ = like.numel_;
  tensor->span_end_ = bytes;
  tensor->buffer_ = {allocation->handle};
  tensor->defined_ = true;
  tensor->owner_ = std::move(allocation);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Tensor::Empty(const TensorMeta& meta, const CallOptions& options) {
  return internal::NoThrow([&]() -> absl::StatusOr<Tensor> {
    const DeviceContext ctx(meta.device, options);
    TENON_RETURN_IF_ERROR(ctx.status());
    return ctx.Empty(meta.shape, meta.dtype, meta.layout);
  });
}

absl::StatusOr<Tensor> Tensor::FromBytes(IntSpan shape, DType dtype, const void* values,
                                         size_t count) {
  const TensorMeta meta{Dims(shape.begin(), shape.end()), dtype};
  TENON_ASSIGN_OR_RETURN(const int64_t bytes, meta.ByteSize());
  if (std::cmp_not_equal(bytes / SizeOf(dtype), count)) {
    return InvalidArgument(meta, " has ", bytes / SizeOf(dtype), " elements, but ", count,
                           " values were given");
  }
  TENON_ASSIGN_OR_RETURN(Tensor tensor, Empty(meta));
  if (bytes > 0) std::memcpy(tensor.buffer_.handle, values, bytes);
  return tensor;
}

absl::StatusOr<Tensor> Tensor::Borrow(Buffer first, const TensorMeta& meta,
                                      const BorrowOptions& options) {
  TENON_RETURN_IF_ERROR(meta.ByteSize().status());
  const IntSpan strides = options.strides;
  if (strides.empty() ? meta.layout == Layout::kStrided : strides.size() != meta.shape.size()) {
    return InvalidArgument("the strides are ", ToString(strides), ", but ", meta, " needs ",
                           meta.rank());
  }
  Tensor tensor;
  internal::TensorAccess::InitDense(meta, first, &tensor);
  tensor.owner_ = options.owner;
  tensor.read_only_ = options.read_only;
  if (tensor.numel_ == 0) return tensor;

  if (first.handle == nullptr) return InvalidArgument("the memory of ", meta, " is null");
  TENON_RETURN_IF_ERROR(CheckAligned(first, meta));
  if (strides.empty()) return tensor;
  if (!FindSpan(meta.shape, strides, SizeOf(meta.dtype), tensor.span_begin_, tensor.span_end_)) {
    return InvalidArgument("the strides ", ToString(strides), " take ", meta, " past 2^62 bytes");
  }
  // The stride of a size-1 axis means nothing and may be anything, so it keeps its dense value.
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (meta.shape[axis] != 1) tensor.strides_[axis] = strides[axis];
  }
  tensor.meta_.layout = LayoutOf(meta.shape, strides);
  if (tensor.meta_.layout == kChannelsLast)
    tensor.strides_ = DenseStrides(meta.shape, kChannelsLast);
  return tensor;
}

absl::StatusOr<Tensor> Tensor::View(IntSpan shape, IntSpan strides, int64_t offset) const {
  if (!defined_) return InvalidArgument("an undefined tensor has no views");
  const auto outside = [&] {
    return InvalidArgument("a view with shape ", ToString(shape), ", strides ", ToString(strides),
                           " and offset ", offset, " reaches outside ", meta_);
  };
  const int element_size = SizeOf(dtype());
  if (offset < span_begin_ / element_size || offset > span_end_ / element_size) return outside();
  const int64_t shift = offset * element_size;
  TENON_ASSIGN_OR_RETURN(Tensor view,
                         Borrow({buffer_.handle, buffer_.byte_offset + shift},
                                {Dims(shape.begin(), shape.end()), dtype(), kContiguous, device()},
                                {strides, read_only_, owner_}));
  if (view.span_begin_ < span_begin_ - shift || view.span_end_ > span_end_ - shift)
    return outside();
  return view;
}

absl::StatusOr<Tensor> Tensor::Clone(Layout layout, const CallOptions& options) const {
  return CopyOf(*this, layout, device(), options);
}

absl::StatusOr<Tensor> Tensor::To(Device device, const CallOptions& options) const {
  if (defined_ && device == this->device()) return *this;
  // A graph's constants keep their values, so that shapes can be worked out from them.
  if (defined_ && internal::IsSymbolic(device)) return *this;
  return CopyOf(*this, layout(), device, options);
}

}  // namespace tenon
