#pragma once

#include <memory>

#include "tenon/core/cpu_context.h"
#include "tenon/kernels/onednn/internal/problem.h"
#include "tenon/kernels/onednn/internal/threads.h"

namespace tenon::internal::onednn {

// A oneDNN primitive behind statuses. Copies share it, and any number of threads may run it.
class Primitive {
 public:
  // Dense memory, as the Problem describes it. In a backward pass `first` is the gradient.
  struct Buffers {
    const void* first = nullptr;
    const void* second = nullptr;
    void* result = nullptr;
    void* workspace = nullptr;
    const void* weights = nullptr;
    const void* bias = nullptr;
  };

  // A primitive plans for the team that it is made under, and always runs on one that size.
  // Declines where oneDNN has no code for the problem, or only its reference code. Kernels use
  // CachedPrimitive.
  static absl::StatusOr<Primitive> Make(const Problem& problem, const ScopedOpenMpThreads& team);

  size_t workspace_bytes() const;

  absl::Status Run(const CpuContext& ctx, const Buffers& buffers) const;

 private:
  struct State;
  explicit Primitive(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tenon::internal::onednn
