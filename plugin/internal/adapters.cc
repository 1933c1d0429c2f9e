#include "tenon/plugin/internal/adapters.h"

#include "tenon/core/device_context.h"
#include "tenon/core/internal/tensor_access.h"
#include "tenon/plugin/internal/c_values.h"

namespace tenon::internal {
namespace {

class CAllocator final : public Allocator {
 public:
  explicit CAllocator(const TenonAllocator& table) : table_(table) {}

  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& queue) override {
    const TenonQueue on = ToC(queue);
    void* handle = nullptr;
    TENON_RETURN_IF_ERROR(ToStatus(table_.allocate(table_.state, &on, bytes, &handle)));
    return handle;
  }

  void Deallocate(void* handle, size_t bytes, const Queue& queue) noexcept override {
    const TenonQueue on = ToC(queue);
    table_.deallocate(table_.state, &on, handle, bytes);
  }

 private:
  TenonAllocator table_;
};

class CThreadPool final : public ThreadPool {
 public:
  explicit CThreadPool(const TenonThreadPool& table) : table_(table) {}

  int NumThreads() const override { return table_.thread_count; }

  void Run(int count, absl::FunctionRef<void(int)> task) override {
    const auto run = [](void* state, int32_t i) { (*static_cast<decltype(task)*>(state))(i); };
    table_.run(table_.state, count, run, &task);
  }

 private:
  TenonThreadPool table_;
};

class CRuntime final : public DeviceRuntime {
 public:
  CRuntime(const TenonDeviceRuntime& table, std::unique_ptr<Allocator> memory)
      : table_(table), allocator_(std::move(memory)) {}

  int DeviceCount() const override {
    return std::clamp<int32_t>(table_.device_count(table_.state), 0, INT16_MAX);
  }

  Allocator& allocator() override { return *allocator_; }

  bool HandlesAreAddresses() const override { return table_.handles_are_addresses; }

  std::optional<int> DLPackDeviceType() const override {
    return table_.dlpack_device_type != 0 ? std::optional(table_.dlpack_device_type) : std::nullopt;
  }

  absl::Status Upload(const Queue& queue, const void* from, Buffer to, size_t bytes) override {
    return On(queue, table_.upload, from, ToC(to), bytes);
  }

  absl::Status Download(const Queue& queue, Buffer from, void* to, size_t bytes) override {
    return On(queue, table_.download, ToC(from), to, bytes);
  }

  absl::Status Copy(const DeviceContext& ctx, const Tensor& from, Tensor* to) override {
    if (table_.copy != nullptr) {
      const TenonTensor source = ToC(from);
      const TenonTensor target = ToC(*to);
      absl::Status status = On(ctx.queue(), table_.copy, &source, &target);
      if (!absl::IsUnimplemented(status)) return status;
    }
    return CopyThroughHost(ctx, from, *to);
  }

  void* CurrentQueue(Device device) noexcept override {
    if (table_.current_queue == nullptr) return nullptr;
    return table_.current_queue(table_.state, device.index());
  }

  absl::StatusOr<void*> CreateQueue(Device device) override {
    void* handle = nullptr;
    if (table_.create_queue == nullptr) return handle;
    TENON_RETURN_IF_ERROR(ToStatus(table_.create_queue(table_.state, device.index(), &handle)));
    return handle;
  }

  void DestroyQueue(Device device, void* handle) noexcept override {
    const TenonQueue queue = ToC(Queue(device, handle));
    if (table_.destroy_queue != nullptr) table_.destroy_queue(table_.state, &queue);
  }

  absl::Status Synchronize(const Queue& queue) override {
    return table_.synchronize == nullptr ? absl::OkStatus() : On(queue, table_.synchronize);
  }

  absl::Status Order(const Queue& first, const Queue& next) override {
    const TenonQueue second = ToC(next);
    return table_.order == nullptr ? Synchronize(first) : On(first, table_.order, &second);
  }

 private:
  // The bytes that a tensor spans, on the host.
  struct Mirror {
    Buffer original;
    Tensor bytes;
    Tensor view;
  };

  absl::Status On(const Queue& queue, auto function, auto... arguments) const {
    const TenonQueue on = ToC(queue);
    return ToStatus(function(table_.state, &on, arguments...));
  }

  absl::StatusOr<Mirror> MirrorOf(const Queue& queue, const Tensor& tensor, bool fetch) {
    const int64_t begin = TensorAccess::SpanBegin(tensor);
    const int64_t size = TensorAccess::SpanEnd(tensor) - begin;
    const Buffer original{tensor.buffer().handle, tensor.buffer().byte_offset + begin};
    TENON_ASSIGN_OR_RETURN(Tensor bytes, Tensor::Empty({{size}, DType::kUInt8}));
    if (fetch) TENON_RETURN_IF_ERROR(Download(queue, original, bytes.mutable_data(), size));
    TENON_ASSIGN_OR_RETURN(
        Tensor view, Tensor::Borrow({bytes.mutable_data(), -begin},
                                    {tensor.meta().shape, tensor.dtype()}, {tensor.strides()}));
    return Mirror{original, std::move(bytes), std::move(view)};
  }

  absl::Status CopyThroughHost(const DeviceContext& ctx, const Tensor& from, const Tensor& to) {
    TENON_ASSIGN_OR_RETURN(const Mirror source, MirrorOf(ctx.queue(), from, /*fetch=*/true));
    // What lies between a strided tensor's elements must go back as it was.
    TENON_ASSIGN_OR_RETURN(Mirror target,
                           MirrorOf(ctx.queue(), to, /*fetch=*/to.layout() == Layout::kStrided));
    const DeviceContext host(Device(), {.thread_pool = &ctx.thread_pool()});
    TENON_RETURN_IF_ERROR(host.Copy(source.view, &target.view));
    return Upload(ctx.queue(), target.bytes.data(), target.original, target.bytes.numel());
  }

  TenonDeviceRuntime table_;
  std::unique_ptr<Allocator> allocator_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Allocator>> Adapt(const TenonAllocator* allocator) {
  TENON_ASSIGN_OR_RETURN(const TenonAllocator table, ReadSized(allocator, "the allocator"));
  if (table.allocate == nullptr || table.deallocate == nullptr) {
    return InvalidArgument("the allocator must have allocate and deallocate");
  }
  return std::make_unique<CAllocator>(table);
}

absl::StatusOr<std::unique_ptr<ThreadPool>> Adapt(const TenonThreadPool* pool) {
  TENON_ASSIGN_OR_RETURN(const TenonThreadPool table, ReadSized(pool, "the thread pool"));
  if (table.run == nullptr || table.thread_count < 1) {
    return InvalidArgument("the thread pool must have run, and a thread_count of 1 or more");
  }
  return std::make_unique<CThreadPool>(table);
}

absl::StatusOr<std::unique_ptr<DeviceRuntime>> Adapt(const TenonDeviceRuntime& runtime) {
  if (runtime.device_count == nullptr || runtime.upload == nullptr || runtime.download == nullptr) {
    return InvalidArgument("it must have device_count, upload and download");
  }
  TENON_ASSIGN_OR_RETURN(std::unique_ptr<Allocator> allocator, Adapt(runtime.allocator));
  return std::make_unique<CRuntime>(runtime, std::move(allocator));
}

}  // namespace tenon::internal
