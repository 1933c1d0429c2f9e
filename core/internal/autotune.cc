#include "tenon/core/internal/autotune.h"

#include <cstring>
#include <map>
#include <random>

#include "tenon/core/internal/execution.h"
#include "tenon/core/internal/kernel_queries.h"

namespace tenon::internal {
namespace {

constexpr int kMostVariants = 16;
constexpr int kTimings = 5;
// On less, two orders of summing might agree by chance.
constexpr int64_t kLeastTunedElements = 1024;

// A quarter are zeros of either sign, so that ties are seen too.
absl::StatusOr<Tensor> MadeUp(TensorMeta meta) {
  if (meta.layout != kChannelsLast) meta.layout = kContiguous;
  TENON_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Empty(meta));
  std::minstd_rand random;
  VisitDType(meta.dtype, [&]<typename T>() {
    std::generate_n(tensor.mutable_data<T>(), tensor.numel(), [&] {
      const double value = std::uniform_real_distribution<double>(-100, 20)(random);
      return Convert<T>(random() % 4 == 0 ? value * 0 : value);
    });
  });
  return tensor;
}

bool HaveSameBits(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.data(), b.data(), a.numel() * SizeOf(a.dtype())) == 0;
}

}  // namespace

absl::Status Autotune(Plan& plan, const CallOptions& options) {
  using Clock = std::chrono::steady_clock;
  const Kernel* kernel = plan.first_kernel;
  if (kernel == nullptr || !plan.inference.device.is_host() || plan.inference.has_unknown_dims)
    return absl::OkStatus();
  const DeviceContext ctx(Device(), options);
  std::map<std::string_view, int> variants;
  for (int variant = -1; variant < kMostVariants; ++variant) {
    const ScopedVariantChoice choice(variant);
    variants.try_emplace(VariantName(plan, *kernel, ctx), variant);
  }
  if (variants.size() < 2) return absl::OkStatus();

  Operands inputs = plan.inference.inputs;
  std::vector<Tensor> tensors(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].meta() == nullptr) continue;
    TENON_ASSIGN_OR_RETURN(tensors[i], MadeUp(*inputs[i].meta()));
    inputs[i] = tensors[i];
  }
  const auto run = [&](int variant, std::vector<Tensor>& outputs) {
    const ScopedVariantChoice choice(variant);
    outputs.resize(plan.inference.outputs.size());
    std::vector<Outcome> tried;
    return TryInTurn(plan, {inputs, PointersTo(absl::MakeSpan(outputs))}, options, {}, tried)
        .status;
  };
  std::vector<Tensor> usual;
  TENON_RETURN_IF_ERROR(run(-1, usual));
  if (usual[0].numel() < kLeastTunedElements) return absl::OkStatus();
  std::vector<Tensor> outputs;
  Clock::duration least = Clock::duration::max();
  for (const auto& [name, variant] : variants) {
    TENON_RETURN_IF_ERROR(run(variant, outputs));
    for (int i = 0; i < kTimings && std::ranges::equal(outputs, usual, HaveSameBits); ++i) {
      const Clock::time_point start = Clock::now();
      TENON_RETURN_IF_ERROR(run(variant, outputs));
      const Clock::duration taken = Clock::now() - start;
      if (taken < least) std::tie(least, plan.variant) = std::pair(taken, variant);
      if (taken / 3 > least) break;
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
