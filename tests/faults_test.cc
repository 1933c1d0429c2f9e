// An allocator, a copy or a launch that fails at its first use, then its second, and so on: each is
// an error, nothing leaks, and the next call works.
#include <cstring>
#include <functional>

#include "tenon/core/device_runtime.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

// A device on the host's memory. Its allocator serves host calls too.
class Flaky final : public DeviceRuntime, public Allocator {
 public:
  absl::Status Use() {
    if (++uses != fail_at) return absl::OkStatus();
    if (throws) throw std::runtime_error("planned failure");
    return absl::ResourceExhaustedError("planned failure");
  }

  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& /*queue*/) override {
    TENON_RETURN_IF_ERROR(Use());
    live_bytes += bytes;
    return DefaultAllocator().Allocate(bytes, {});
  }

  void Deallocate(void* handle, size_t bytes, const Queue& /*queue*/) noexcept override {
    live_bytes -= bytes;
    DefaultAllocator().Deallocate(handle, bytes, {});
  }

  int DeviceCount() const override { return 2; }
  Allocator& allocator() override { return *this; }

  absl::Status Upload(const Queue& /*queue*/, const void* from, Buffer to, size_t bytes) override {
    std::memcpy(static_cast<char*>(to.handle) + to.byte_offset, from, bytes);
    return Use();
  }

  absl::Status Download(const Queue& /*queue*/, Buffer from, void* to, size_t bytes) override {
    std::memcpy(to, static_cast<char*>(from.handle) + from.byte_offset, bytes);
    return Use();
  }

  absl::Status Copy(const DeviceContext& /*ctx*/, const Tensor& from, Tensor* to) override {
    TENON_RETURN_IF_ERROR(Use());
    Tensor target = OnHost(*to);
    return DeviceContext().Copy(OnHost(from), &target);
  }

  static Tensor OnHost(const Tensor& x) {
    return Must(Tensor::Borrow(x.buffer(), {x.meta().shape, x.dtype()}, {x.strides()}));
  }

  int uses = 0;
  int fail_at = 0;
  bool throws = false;
  size_t live_bytes = 0;
};

Flaky& flaky = []() -> Flaky& {
  auto* runtime = new Flaky;
  RegisterDeviceRuntime("flaky", std::unique_ptr<Flaky>(runtime)).IgnoreError();
  return *runtime;
}();

struct FlakyContext {
  static constexpr std::string_view kDeviceKind = "flaky";
  explicit FlakyContext(const DeviceContext& /*ctx*/) {}
};

constexpr Backend<FlakyContext> kFlaky{"flaky"};

template <typename T>
absl::Status MultiplyKernel(const FlakyContext& /*ctx*/, const Tensor& x, const Tensor& y,
                            Tensor* out) {
  TENON_RETURN_IF_ERROR(flaky.Use());
  Tensor product = Flaky::OnHost(*out);
  return MultiplyInto(Flaky::OnHost(x), Flaky::OnHost(y), &product);
}

TENON_REGISTER_KERNEL(multiply, kFlaky, kContiguous, MultiplyKernel, float);

// Returns how many places `work` can fail at.
int FailEverywhere(const std::function<absl::StatusOr<Tensor>()>& work) {
  const auto fetched = [&] { return Values(Must(Must(work()).To(Device()))); };
  const std::vector<double> expected = fetched();
  const size_t live = flaky.live_bytes;
  flaky.uses = 0;
  EXPECT_OK(work().status());
  const int places = flaky.uses;
  for (int turn = 0; turn < 2 * places; ++turn) {
    flaky.uses = 0;
    flaky.fail_at = turn / 2 + 1;
    flaky.throws = turn % 2 == 1;
    EXPECT_THAT(work().status().message(), HasSubstr("planned failure")) << "use " << flaky.fail_at;
    EXPECT_EQ(flaky.live_bytes, live);
    flaky.fail_at = 0;
    EXPECT_EQ(fetched(), expected);
  }
  return places;
}

DType UsualDType(std::string_view op) {
  const bool is_integral = op == "bincount" || op.ends_with("shift") || op.starts_with("bitwise");
  return is_integral ? DType::kInt32 : DType::kFloat32;
}

std::vector<NamedAttribute> RequiredAttributes(const Op& op) {
  std::vector<NamedAttribute> all{{"kernel_size", 1}, {"output_size", 2}, {"dtype", "int8"}};
  std::erase_if(all, [&](const NamedAttribute& each) { return op.FindAttribute(each.name) < 0; });
  return all;
}

TEST(Faults, OfTheAllocatorInEveryOpOnEveryHostBackend) {
  for (const KernelInfo& kernel : Kernels()) {
    if (kernel.device_kind != "cpu" || kernel.key.dtype != UsualDType(kernel.op)) continue;
    SCOPED_TRACE(absl::StrCat(kernel.op, kernel.key));
    const Op& op = *Must(FindOp(kernel.op));
    const size_t window = std::min(kernel.op.find("pool"), kernel.op.find("conv"));
    // Every other value, so that a dense kernel needs a copy.
    const int rank = kernel.op == "attention" || kernel.op == "batch_norm" ? 2 : 1;
    const Dims shape(window == std::string_view::npos ? rank : kernel.op[window + 4] - '0' + 2, 3);
    Dims strides = DenseStrides(shape, kChannelsLast);
    for (int64_t& stride : strides) stride *= 2;
    const Tensor x = Must(Iota({600}, kernel.key.dtype).View(shape, strides, 1));
    const std::map<std::string, Tensor> others{{"condition", Iota(shape, DType::kBool)},
                                               {"indices", Iota(shape, DType::kInt64)},
                                               {"mean", Iota({3})},
                                               {"variance", Iota({3})}};
    std::vector<Operand> inputs;
    for (const InputSpec& input : op.inputs()) {
      if (input.optional) continue;
      inputs.emplace_back(others.contains(input.name) ? others.at(input.name) : x);
    }
    const std::vector<NamedAttribute> attributes = RequiredAttributes(op);
    const CallOptions options{.backend = kernel.key.backend, .allocator = &flaky};
    const auto call = [&]() -> absl::StatusOr<Tensor> {
      TENON_ASSIGN_OR_RETURN(const auto outputs, Call(op, inputs, attributes, options));
      return outputs.back();
    };
    if (kernel.key.backend == "onednn" && absl::IsUnimplemented(call().status())) continue;
    EXPECT_GE(FailEverywhere(call), 1);
  }
}

TEST(Faults, OfADevicesCopiesAndLaunches) {
  const Device first = Must(Device::Parse("flaky:0"));
  const Device second = Must(Device::Parse("flaky:1"));
  const Tensor x = Must(Must(Iota({4, 3}, DType::kInt8).To(first)).View({3, 4}, {1, 3}));
  EXPECT_GE(FailEverywhere([&] { return Multiply(x, 0.5); }), 6);
  EXPECT_GE(FailEverywhere([&] { return x.To(second); }), 5);
  EXPECT_GE(FailEverywhere([&] { return x.Clone(); }), 2);
  SetFallbackPolicy(FallbackPolicy::kAllow);
  EXPECT_GE(FailEverywhere([&] { return Add(x, x); }), 8);
}

}  // namespace
}  // namespace tenon::test
