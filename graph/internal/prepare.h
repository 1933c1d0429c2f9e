#pragma once

#include "tenon/graph/internal/store.h"
#include "tenon/graph/prepared_graph.h"

namespace tenon::internal {

struct PreparedGraphAccess {
  // As PreparedGraph::Trace, with a store that other graphs of the same constants share.
  static absl::StatusOr<PreparedGraph> Prepare(PreparedGraph::Function function,
                                               absl::Span<const Operand> inputs,
                                               const CallOptions& options,
                                               std::shared_ptr<GraphStore> store);

  static bool Writes(const PreparedGraph& graph, size_t input);
};

}  // namespace tenon::internal
