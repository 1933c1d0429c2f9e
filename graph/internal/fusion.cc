#include "tenon/graph/internal/fusion.h"

#include <map>

#include "tenon/core/internal/guard.h"
#include "tenon/graph/internal/product.h"
#include "tenon/graph/internal/row_group.h"

namespace tenon::internal {
namespace {

// The passes go in the order of what they gain, and each takes its nodes from those that are left.
class Fuser {
 public:
  Fuser(const Dataflow& flow, const Target& target)
      : flow_(flow), target_(target), claimed_(flow.size()) {}

  // Later products choose first, so that an earlier one need not wait for them.
  void ClaimProducts(bool only_with_constant_weights) {
    for (int node = flow_.size() - 1; node >= 0; --node) {
      std::optional<Product> product = claimed_[node] ? std::nullopt : Product::At(flow_, node);
      if (!product || (only_with_constant_weights && !product->has_constant_weights())) continue;
      claimed_[node] = true;
      product->AbsorbSimpleNodes(claimed_);
      products_.push_back(*std::move(product));
    }
  }

  absl::Status AddRowGroups() {
    for (const Group& group : FindRowGroups(flow_, claimed_)) {
      for (const int node : group) claimed_[node] = true;
      TENON_RETURN_IF_ERROR(Add(group.back(), RowGroupStep(flow_, group, target_)));
    }
    return absl::OkStatus();
  }

  absl::Status AddProductsAndChains() {
    std::vector<Group> chains = FindChains(flow_, claimed_);
    std::map<int, Group*> chain_of;
    for (Group& chain : chains) {
      for (const int node : chain) chain_of[node] = &chain;
    }
    for (Product& product : products_) {
      const absl::Span<const int> readers = flow_.ReadersOf(product.last());
      Group* chain = readers.empty() ? nullptr : chain_of[readers[0]];
      if (chain != nullptr && !chain->empty() && product.AbsorbChain(*chain)) {
        for (const int node : std::exchange(*chain, {})) claimed_[node] = true;
      }
      TENON_RETURN_IF_ERROR(Add(product.last(), product.ToStep(target_)));
    }
    for (const Group& chain : chains) {
      if (chain.size() < 2) continue;
      for (const int node : chain) claimed_[node] = true;
      TENON_RETURN_IF_ERROR(Add(chain.back(), ChainStep(flow_, chain, target_)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Step>> Finish() {
    for (int node = 0; node < flow_.size(); ++node) {
      if (!claimed_[node]) TENON_RETURN_IF_ERROR(Add(node, CallStep(flow_, node, target_)));
    }
    std::vector<Step> steps;
    steps.reserve(steps_.size());
    for (auto& [node, step] : steps_) steps.push_back(std::move(step));
    return steps;
  }

 private:
  absl::Status Add(int node, absl::StatusOr<Step> step) {
    if (!step.ok()) return Prefixed(flow_[node].origin, step.status());
    steps_.emplace(node, *std::move(step));
    return absl::OkStatus();
  }

  const Dataflow& flow_;
  const Target& target_;
  std::vector<bool> claimed_;
  std::vector<Product> products_;
  std::map<int, Step> steps_;
};

}  // namespace

absl::StatusOr<std::vector<Step>> Fuse(const Dataflow& flow, const Target& target,
                                       bool groups_rows) {
  Fuser fuser(flow, target);
  if (target.device.is_host()) {
    fuser.ClaimProducts(/*only_with_constant_weights=*/true);
    if (groups_rows) TENON_RETURN_IF_ERROR(fuser.AddRowGroups());
    fuser.ClaimProducts(/*only_with_constant_weights=*/false);
  }
  TENON_RETURN_IF_ERROR(fuser.AddProductsAndChains());
  return fuser.Finish();
}

}  // namespace tenon::internal
