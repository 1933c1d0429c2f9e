// One case on one backend, in one arrangement of memory and threads at a time.
#pragma once

#include "tenon/core/op.h"
#include "tenon/tools/conformance/internal/float_mode.h"
#include "tenon/tools/conformance/internal/injected.h"

namespace tenon::conformance::internal {

struct Arrangement {
  enum class Out : uint8_t { kAllocated, kGiven, kInPlace };

  std::string_view name;
  Placement first_input;
  Placement other_inputs;
  Placement outputs;
  Out out = Out::kGiven;
  int threads = 0;  // 0 for the default pool.
  // Broadcast operands get the output's shape, through zero strides.
  bool expands = false;
};

absl::Span<const Arrangement> Arrangements();

class CaseRunner {
 public:
  // Runs the reference, or without one the backend itself on contiguous tensors. Not OK if that
  // does not do what the case expects, and kUnimplemented if the backend declines.
  static absl::StatusOr<CaseRunner> Make(const Op& op, const Case& test, const CallOptions& options,
                                         Device device, bool has_reference);

  // False for an arrangement that could show nothing new on this case.
  bool Suits(const Arrangement& arrangement) const;

  // kUnimplemented if the backend declined, and any other error for a failure.
  absl::Status Run(const Arrangement& arrangement, const FloatMode& mode, Random random) const;

  // False where `mode` may rightly change the results. Run then checks all but their values.
  bool ComparesIn(const FloatMode& mode) const;

 private:
  struct Arguments;

  CaseRunner(const Op& op, const Case& test, const CallOptions& options, Device device)
      : op_(op), case_(test), options_(options), device_(device) {}

  absl::Status RunReference(bool has_reference);
  // The input that the output can take the place of, or -1.
  int InPlaceInput() const;

  absl::Status Arrange(const Arrangement& arrangement, Random& random, Arguments& arguments) const;
  absl::Status CheckRefusal(const absl::Status& status, const Arguments& arguments) const;
  absl::StatusOr<std::vector<Tensor>> Results(const Arrangement& arrangement, const FloatMode& mode,
                                              Random random, Allocator* allocator) const;

  const Op& op_;
  const Case& case_;
  CallOptions options_;  // The backend, and whether calls are exact.
  Device device_;
  // For a call that is refused for its data, zeros of the right shapes where those are known.
  std::vector<Tensor> expected_;
  std::vector<Tensor> magnitudes_;
};

}  // namespace tenon::conformance::internal
