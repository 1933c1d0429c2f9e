// What the graphs that are prepared from one model share, whatever their shapes: constants that
// were packed or moved to a device, and blocks of memory that no run is using.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tenon/core/device_context.h"

namespace tenon::internal {

class GraphStore {
  struct Idle {
    Tensor memory;
    Queue queue;
  };

 public:
  // Goes back to its store when it is destroyed.
  class Block {
   public:
    Block() = default;
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    Buffer buffer() const { return held_.front().memory.buffer(); }

   private:
    friend class GraphStore;

    GraphStore* store_ = nullptr;
    std::list<Idle> held_;  // A list, so that it changes hands with no allocation.
  };

  // What `make` makes of `sources`, which is kept for as long as their memory lasts. `form` says
  // what is made.
  absl::StatusOr<Tensor> Derived(std::string_view form, absl::Span<const Tensor> sources,
                                 absl::FunctionRef<absl::StatusOr<Tensor>()> make);

  // Forgets what was made of memory that has since been freed.
  void Sweep();

  absl::Status Lend(size_t bytes, const DeviceContext& ctx, Block& block);

 private:
  struct Derivation {
    bool IsStale() const;

    std::vector<std::weak_ptr<const void>> owners;
    Tensor result;
  };

  std::map<std::string, Derivation> derived_;
  std::list<Idle> idle_;
};

}  // namespace tenon::internal
