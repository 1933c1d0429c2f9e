// Which nodes write and read each storage, and what that lets a rewrite do.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/graph/internal/recorded.h"

namespace tenon::internal {

// Nodes by their places in the trace, in order. The last gives the group's result.
using Group = std::vector<int>;

class Dataflow {
 public:
  explicit Dataflow(const Recorded& recorded);

  const Node& operator[](int node) const { return recorded_.nodes[node]; }
  int size() const { return static_cast<int>(recorded_.nodes.size()); }

  // Whether nothing that the node reads is written after it, so that it could run later.
  bool CanWait(int node) const;

  // Whether it has one output, in a storage that no other node writes and that is no input.
  bool IsSoleWriter(int node) const;

  // The nodes that read its output, if that fills a temporary and need not reach memory once those
  // have it. Otherwise none.
  absl::Span<const int> ReadersOf(int node) const;

  // Whether the elementwise `reader` takes each element of the node's output once, in the order in
  // which it lies.
  bool ReadsInOrder(int reader, int node) const;

  // Goes backwards through the nodes for which `is_candidate` holds. One whose readers are all in
  // one group is offered to `join(node, group's last node)`, and otherwise ends a group of its own,
  // which `start(node)` is told.
  std::vector<Group> Gather(absl::FunctionRef<bool(int)> is_candidate,
                            absl::FunctionRef<void(int)> start,
                            absl::FunctionRef<bool(int, int)> join) const;

 private:
  struct Uses {
    int writers = 0;
    int last_write = -1;
    std::vector<int> readers;
  };

  const Recorded& recorded_;
  std::vector<Uses> uses_;
};

// Takes out the nodes that no output needs, and the copies that change nothing.
void Simplify(Recorded& recorded);

}  // namespace tenon::internal
