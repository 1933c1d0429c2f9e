// Choosing among a kernel's variants by timing them: see CallOptions::autotune.
#pragma once

#include "tenon/core/internal/plan.h"

namespace tenon::internal {

// While it lives, a kernel with a table of variants takes the one at this place for this thread's
// calls, if that can do the job. With -1 it chooses as usual.
class ScopedVariantChoice {
 public:
  explicit ScopedVariantChoice(int variant) : outer_(std::exchange(chosen_, variant)) {}
  ScopedVariantChoice(const ScopedVariantChoice&) = delete;
  ScopedVariantChoice& operator=(const ScopedVariantChoice&) = delete;
  ~ScopedVariantChoice() { chosen_ = outer_; }

  static int Chosen() { return chosen_; }

 private:
  static inline constinit thread_local int chosen_ = -1;

  int outer_;
};

// Sets the plan's variant to the fastest that gives the usual one's bits on made-up data.
absl::Status Autotune(Plan& plan, const CallOptions& options);

}  // namespace tenon::internal
