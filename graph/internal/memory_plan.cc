#include "tenon/graph/internal/memory_plan.h"

#include <map>
#include <set>

#include "tenon/core/internal/overlap.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

constexpr int64_t kLargestBlock = int64_t{1} << 60;

// Hands out the smallest free range that fits, and grows the block where none does.
class Ranges {
 public:
  int64_t size() const { return size_; }

  int64_t Take(int64_t bytes) {
    bytes = RoundUp(bytes, kAlignment);
    if (bytes == 0) return 0;
    if (by_size_.lower_bound({bytes, 0}) == by_size_.end()) {
      const auto last = free_.rbegin();
      const int64_t more =
          bytes - (last != free_.rend() && last->first + last->second == size_ ? last->second : 0);
      Give(std::exchange(size_, size_ + more), more);
    }
    const auto [length, offset] = *by_size_.lower_bound({bytes, 0});
    Remove(offset);
    Give(offset + bytes, length - bytes);
    return offset;
  }

  void Give(int64_t offset, int64_t bytes) {
    bytes = RoundUp(bytes, kAlignment);
    if (bytes == 0) return;
    if (free_.contains(offset + bytes)) bytes += Remove(offset + bytes);
    if (const auto before = std::make_reverse_iterator(free_.lower_bound(offset));
        before != free_.rend() && before->first + before->second == offset) {
      offset = before->first;
      bytes += Remove(offset);
    }
    free_[offset] = bytes;
    by_size_.insert({bytes, offset});
  }

 private:
  int64_t Remove(int64_t offset) {
    const int64_t bytes = free_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  int64_t size_ = 0;
  std::map<int64_t, int64_t> free_;  // Sizes by offset.
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

std::set<int> TemporariesOf(const Step& step, absl::Span<const Storage> storages) {
  std::set<int> used;
  for (const OwnedOperand& input : step.inputs) used.insert(StorageOf(input.tensor()));
  for (const Tensor& output : step.outputs) used.insert(StorageOf(output));
  std::erase_if(used, [&](int storage) {
    return storage < 0 || storages[storage].role != Storage::kTemporary;
  });
  return used;
}

// Whether the step could write its output where it reads `storage`.
bool CanOverwrite(const Step& step, int storage) {
  return step.works_in_place && std::ranges::all_of(step.inputs, [&](const OwnedOperand& input) {
           const Tensor& read = input.tensor();
           const Tensor& out = step.outputs[0];
           return StorageOf(read) != storage ||
                  (read.dtype() == out.dtype() && read.shape() == out.shape() &&
                   read.strides() == out.strides() &&
                   read.buffer().byte_offset == out.buffer().byte_offset);
         });
}

}  // namespace

absl::StatusOr<MemoryPlan> PlanMemory(absl::Span<const Step> steps, absl::Span<Storage> storages) {
  std::vector<size_t> last_use(storages.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const int storage : TemporariesOf(steps[i], storages)) last_use[storage] = i;
  }
  Ranges ranges;
  MemoryPlan plan;
  std::vector<bool> is_placed(storages.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const std::set<int> used = TemporariesOf(step, storages);
    std::set<int> dying;
    std::ranges::copy_if(used, std::inserter(dying, dying.end()),
                         [&](int storage) { return last_use[storage] == i; });
    for (const int storage : used) {
      if (is_placed[storage]) continue;
      const auto heir = std::ranges::find_if(dying, [&](int other) {
        return is_placed[other] && step.outputs.size() == 1 &&
               StorageOf(step.outputs[0]) == storage &&
               storages[other].bytes == storages[storage].bytes && CanOverwrite(step, other);
      });
      if (storages[storage].bytes > kLargestBlock - ranges.size())
        return absl::ResourceExhaustedError("the graph needs more than 2^60 bytes");
      storages[storage].offset =
          heir != dying.end() ? storages[*heir].offset : ranges.Take(storages[storage].bytes);
      if (heir != dying.end()) dying.erase(heir);
      is_placed[storage] = true;
    }
    const auto scratch = static_cast<int64_t>(step.scratch_bytes);
    ranges.Give(plan.scratch_offsets.emplace_back(ranges.Take(scratch)), scratch);
    for (const int storage : dying) ranges.Give(storages[storage].offset, storages[storage].bytes);
  }
  plan.bytes = ranges.size();
  return plan;
}

}  // namespace tenon::internal
