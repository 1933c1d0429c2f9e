#include "tenon/graph/internal/dataflow.h"

#include <numeric>
#include <ranges>

#include "tenon/core/internal/tensor_access.h"
#include "tenon/graph/internal/walk.h"

namespace tenon::internal {
namespace {

void DropUnneeded(Recorded& recorded) {
  std::vector<bool> is_needed;
  is_needed.reserve(recorded.storages.size());
  for (const Storage& storage : recorded.storages)
    is_needed.push_back(storage.role != Storage::kTemporary);
  for (Node& node : recorded.nodes | std::views::reverse) {
    if (std::ranges::none_of(
            node.outputs, [&](const Tensor& out) -> bool { return is_needed[StorageOf(out)]; })) {
      node.call = nullptr;
      continue;
    }
    for (const OwnedOperand& input : node.inputs) {
      if (const int storage = StorageOf(input.tensor()); storage >= 0) is_needed[storage] = true;
    }
  }
  std::erase_if(recorded.nodes, [](const Node& node) { return node.call == nullptr; });
}

bool FillsItsStorage(const Tensor& tensor, const Storage& storage) {
  const bool has_size = storage.role != Storage::kTemporary ||
                        tensor.numel() * SizeOf(tensor.dtype()) == storage.bytes;
  return has_size && tensor.buffer().byte_offset == 0 && Walk(tensor, tensor).is_in_order();
}

// A copy of all of a temporary that never changes again is dropped, and its two storages become
// one.
void MergeCopies(Recorded& recorded) {
  const Dataflow flow(recorded);
  std::vector<Storage>& storages = recorded.storages;
  std::vector<int> merged_into(storages.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  std::vector<bool> is_dropped(flow.size());
  for (int i = 0; i < flow.size(); ++i) {
    if (!flow[i].Moves() || !flow.IsSoleWriter(i) || !flow.CanWait(i)) continue;
    const Tensor& from = flow[i].input(0);
    const Tensor& to = flow[i].outputs[0];
    if (StorageOf(from) < 0 || from.dtype() != to.dtype()) continue;
    Storage& source = storages[merged_into[StorageOf(from)]];
    Storage& target = storages[StorageOf(to)];
    if (source.role != Storage::kTemporary || !FillsItsStorage(from, source) ||
        !FillsItsStorage(to, target) || !Walk(from, to).is_in_order()) {
      continue;
    }
    merged_into[StorageOf(to)] = merged_into[StorageOf(from)];
    source = std::exchange(target, {});
    is_dropped[i] = true;
  }
  for (int i = 0; Node& node : recorded.nodes) {
    for (OwnedOperand& input : node.inputs) {
      Tensor& tensor = input.tensor();
      if (StorageOf(tensor) < 0) continue;
      void* handle = SymbolicHandle(TraceOf(tensor), merged_into[StorageOf(tensor)]);
      TensorAccess::Rebind(tensor.device(), {handle, tensor.buffer().byte_offset}, &tensor);
    }
    if (is_dropped[i++]) node.call = nullptr;
  }
  std::erase_if(recorded.nodes, [](const Node& node) { return node.call == nullptr; });
}

}  // namespace

Dataflow::Dataflow(const Recorded& recorded)
    : recorded_(recorded), uses_(recorded.storages.size()) {
  for (int i = 0; i < size(); ++i) {
    for (const OwnedOperand& input : recorded.nodes[i].inputs) {
      if (StorageOf(input.tensor()) < 0) continue;
      std::vector<int>& readers = uses_[StorageOf(input.tensor())].readers;
      if (readers.empty() || readers.back() != i) readers.push_back(i);
    }
    for (const Tensor& output : recorded.nodes[i].outputs) {
      Uses& uses = uses_[StorageOf(output)];
      ++uses.writers;
      uses.last_write = i;
    }
  }
}

bool Dataflow::CanWait(int node) const {
  return std::ranges::all_of((*this)[node].inputs, [&](const OwnedOperand& input) {
    const int storage = StorageOf(input.tensor());
    return storage < 0 || uses_[storage].last_write < node;
  });
}

bool Dataflow::IsSoleWriter(int node) const {
  if ((*this)[node].outputs.size() != 1) return false;
  const int storage = StorageOf((*this)[node].outputs[0]);
  return uses_[storage].writers == 1 && recorded_.storages[storage].role != Storage::kInput;
}

absl::Span<const int> Dataflow::ReadersOf(int node) const {
  if (!IsSoleWriter(node) || !CanWait(node)) return {};
  const Tensor& out = (*this)[node].outputs[0];
  const Storage& storage = recorded_.storages[StorageOf(out)];
  const std::vector<int>& readers = uses_[StorageOf(out)].readers;
  if (storage.role != Storage::kTemporary || !FillsItsStorage(out, storage) || readers.empty() ||
      readers[0] <= node)
    return {};
  return readers;
}

bool Dataflow::ReadsInOrder(int reader, int node) const {
  const Tensor& written = (*this)[node].outputs[0];
  const Tensor& out = (*this)[reader].outputs[0];
  return out.numel() == written.numel() &&
         std::ranges::all_of((*this)[reader].inputs, [&](const OwnedOperand& input) {
           const Tensor& read = input.tensor();
           return StorageOf(read) != StorageOf(written) ||
                  (read.dtype() == written.dtype() && read.buffer().byte_offset == 0 &&
                   Walk(read, out).is_in_order());
         });
}

std::vector<Group> Dataflow::Gather(absl::FunctionRef<bool(int)> is_candidate,
                                    absl::FunctionRef<void(int)> start,
                                    absl::FunctionRef<bool(int, int)> join) const {
  std::vector<Group> groups;
  std::vector<int> group_of(size(), -1);
  for (int node = size() - 1; node >= 0; --node) {
    if (!is_candidate(node)) continue;
    const absl::Span<const int> readers = ReadersOf(node);
    const int group = readers.empty() ? -1 : group_of[readers[0]];
    const auto is_in_group = [&](int reader) { return group_of[reader] == group; };
    if (group >= 0 && std::ranges::all_of(readers, is_in_group) && join(node, groups[group][0])) {
      group_of[node] = group;
      groups[group].push_back(node);
    } else {
      group_of[node] = static_cast<int>(groups.size());
      groups.push_back({node});
      start(node);
    }
  }
  for (Group& group : groups) std::ranges::reverse(group);
  return groups;
}

void Simplify(Recorded& recorded) {
  DropUnneeded(recorded);
  MergeCopies(recorded);
}

}  // namespace tenon::internal
