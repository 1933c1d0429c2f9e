#include "tenon/graph/internal/store.h"

#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/overlap.h"

namespace tenon::internal {
namespace {

// It is held only to look up and to relink, so one serves every store.
std::mutex& StoreMutex() { return ForkSafeMutex<GraphStore>(); }

}  // namespace

bool GraphStore::Derivation::IsStale() const {
  return std::ranges::any_of(owners, &std::weak_ptr<const void>::expired);
}

absl::StatusOr<Tensor> GraphStore::Derived(std::string_view form, absl::Span<const Tensor> sources,
                                           absl::FunctionRef<absl::StatusOr<Tensor>()> make) {
  std::string key(form);
  Derivation derivation;
  for (const Tensor& source : sources) {
    absl::StrAppend(&key, " ", reinterpret_cast<uintptr_t>(source.buffer().handle), "+",
                    source.buffer().byte_offset, source.meta(), ToString(source.strides()));
    derivation.owners.emplace_back(TensorAccess::Owner(source));
  }
  {
    const std::scoped_lock lock(StoreMutex());
    const auto known = derived_.find(key);
    if (known != derived_.end() && !known->second.IsStale()) return known->second.result;
  }
  TENON_ASSIGN_OR_RETURN(Tensor result, make());
  derivation.result = result;
  const std::scoped_lock lock(StoreMutex());
  std::swap(derived_[key], derivation);
  return result;
}

void GraphStore::Sweep() {
  std::vector<Derivation> stale;  // Freed once the lock is let go.
  const std::scoped_lock lock(StoreMutex());
  for (auto each = derived_.begin(); each != derived_.end();) {
    if (!each->second.IsStale()) {
      ++each;
      continue;
    }
    stale.push_back(std::move(each->second));
    each = derived_.erase(each);
  }
}

absl::Status GraphStore::Lend(size_t bytes, const DeviceContext& ctx, Block& block) {
  {
    // Work on another queue may still be using a block.
    const auto is_on_queue = [&](const Idle& idle) {
      return idle.queue.device() == ctx.device() && idle.queue.handle() == ctx.queue().handle();
    };
    const std::scoped_lock lock(StoreMutex());
    const auto found = std::ranges::find_if(idle_, is_on_queue);
    if (found != idle_.end()) block.held_.splice(block.held_.end(), idle_, found);
  }
  if (block.held_.empty() || std::cmp_less(block.held_.front().memory.numel(), bytes)) {
    block.held_.clear();
    TENON_ASSIGN_OR_RETURN(Tensor memory, ctx.Empty({static_cast<int64_t>(bytes)}, DType::kUInt8));
    block.held_.push_back({std::move(memory), ctx.queue()});
  }
  block.store_ = this;
  return absl::OkStatus();
}

GraphStore::Block::~Block() {
  if (store_ == nullptr) return;
  const std::scoped_lock lock(StoreMutex());
  store_->idle_.splice(store_->idle_.begin(), held_);
}

}  // namespace tenon::internal
