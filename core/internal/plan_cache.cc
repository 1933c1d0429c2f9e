#include "tenon/core/internal/plan_cache.h"
#include "tenon/core/internal/call_recorder.h"

#include <algorithm>

#include "tenon/core/internal/float_mode.h"

namespace tenon::internal {

Extent Broadcast(absl::Span<const Operand> inputs, ShapeStorage& storage) {
  int64_t* const end = storage.data() + storage.size();
  size_t rank = 0;
  for (const Operand& input : inputs) {
    if (input.tensor() == nullptr) continue;
    if (input.tensor()->numel() == 0) return {};
    const IntSpan own = input.tensor()->shape();
    int64_t* size = end;
    for (size_t i = 0; i < own.size(); ++i) {
      const int64_t incoming = own[own.size() - 1 - i];
      --size;
      if (i >= rank || *size == 1) *size = incoming;
      if (*size != incoming && incoming != 1) return {};
    }
    rank = std::max(rank, own.size());
  }
  Extent extent{{end - rank, rank}, 1};
  for (const int64_t size : extent.shape) {
    // Inference words the error for a result that is too large.
    if (__builtin_mul_overflow(extent.numel, size, &extent.numel) || extent.numel >> 56 != 0)
      return {};
  }
  for (const Operand& input : inputs) {
    if (input.tensor() != nullptr && extent.IsOf(*input.tensor()))
      return Extent::Of(*input.tensor());
  }
  return extent;
}

bool CachedPlan::SameValue(const Attribute& a, const Attribute& b) {
  if (a.type() != b.type()) return false;
  const auto same = [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_floating_point_v<T>) {
      using Bits = std::array<std::byte, sizeof(T)>;
      return std::bit_cast<Bits>(*a.GetIf<T>()) == std::bit_cast<Bits>(*b.GetIf<T>());
    } else {
      return T(*a.GetIf<T>()) == T(*b.GetIf<T>());
    }
  };
  switch (a.type()) {
    case AttributeType::kNone:
      return true;
    case AttributeType::kBool:
      return same(std::type_identity<bool>());
    case AttributeType::kInt:
      return same(std::type_identity<int>());
    case AttributeType::kInt64:
      return same(std::type_identity<int64_t>());
    case AttributeType::kFloat:
      return same(std::type_identity<float>());
    case AttributeType::kDouble:
      return same(std::type_identity<double>());
    case AttributeType::kScalar:
      return AreIdentical(*a.GetIf<Scalar>(), *b.GetIf<Scalar>());
    case AttributeType::kString:
      return same(std::type_identity<std::string_view>());
    case AttributeType::kDType:
      return same(std::type_identity<DType>());
    case AttributeType::kIntList:
      return same(std::type_identity<IntSpan>());
  }
  return false;
}

// The place for a new plan, or null.
CachedPlan* CachedPlan::Evict(const PlanKey& key) {
  static constinit thread_local bool has_ended = false;
  struct Owner {
    ~Owner() {
      has_ended = true;
      table = nullptr;
    }
    std::unique_ptr<Table> owned = std::make_unique<Table>();
    size_t turn = 0;
  };
  if (has_ended) return nullptr;
  static thread_local Owner owner;
  table = owner.owned.get();

  const size_t home = HomeOf(key);
  CachedPlan* variant = nullptr;
  for (size_t i = home; i < home + kProbes; ++i) {
    std::unique_ptr<CachedPlan>& place = (*table)[i];
    if (place == nullptr) place = std::make_unique<CachedPlan>();
    if (place->key_.op == nullptr && !place->in_use_) return place.get();
    if (place->key_ == key) variant = place.get();
  }
  // A call whose scalars keep changing replaces its own plans, and not its neighbours'.
  CachedPlan* victim = variant != nullptr ? variant : (*table)[home + owner.turn++ % kProbes].get();
  return victim->in_use_ ? nullptr : victim;
}

CachedPlan* CachedPlan::Make(PlanKey key, Extent extent, absl::Span<const Operand> inputs,
                             const Attribute* attributes) try {
  CachedPlan* cached = Evict(key);
  if (cached == nullptr) return nullptr;
  const Use use(*cached);
  const ScopedFloatMode mode;
  cached->key_ = {};
  cached->generation_ = OpEntry::Of(*key.op).generation;
  cached->attributes_.assign(attributes, attributes + key.op->attributes().size());
  Plan& plan = cached->plan_.emplace(*key.op, cached->attributes_, CallOptions());
  const Inference& inference = plan.inference;
  if (!plan.Make(inputs).ok() || IsSymbolic(inference.device) ||
      IntSpan(inference.outputs[0].shape) != extent.shape)
    return nullptr;

  // Whether a contiguous tensor is also channels-last depends on its shape.
  if (plan.fast_kernel != nullptr && plan.fast_kernel->layout == kChannelsLast) {
    plan.fast_kernel = nullptr;
  }
  const bool takes_any_value =
      inference.key_dtype == DType::kFloat32 || inference.key_dtype == DType::kFloat64;
  cached->fixed_inputs_ = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_replaced = (inference.replaced_inputs >> i & 1) != 0;
    if (is_replaced && inputs[i].tensor() != nullptr) return nullptr;
    if (is_replaced || (inputs[i].is_scalar() && !takes_any_value))
      cached->fixed_inputs_ |= 1U << i;
    cached->scalars_[i] = inputs[i].scalar();
  }
  cached->key_ = key;
  return cached;
} catch (...) {
  return nullptr;  // The call is planned again, and that reports it.
}

const Operand* CachedPlan::SetInputs(const Operand* inputs) {
  Operands& planned = plan().inference.inputs;
  for (size_t i = 0; i < planned.size(); ++i) {
    if ((fixed_inputs_ >> i & 1) == 0) planned[i] = inputs[i];
  }
  return planned.data();
}

const Plan& CachedPlan::FittedTo(const Operand* inputs, IntSpan shape) {
  SetInputs(inputs);
  plan().inference.outputs[0].shape.assign(shape.begin(), shape.end());
  return plan();
}

}  // namespace tenon::internal
