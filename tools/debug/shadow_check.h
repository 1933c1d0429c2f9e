#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tenon/core/trace.h"

namespace tenon::debug {

struct ShadowOptions {
  // Each mismatch gets a new folder in this one, which is made if need be.
  std::string folder;
  // The share of calls to check, from 0 to 1, spread evenly from the first call on.
  double rate = 0.01;
  // Checking stops after this many, so that a faulty kernel does not fill the disk.
  int max_mismatches = 10;
  // What a replaying command starts with. Add any --plugin here.
  std::string command = "tenon";
};

struct Mismatch {
  std::string op;
  std::string message;
  // The inputs and outputs as .npy files, and replay.sh. Empty if they could not be saved.
  std::string folder;
  // A `tenon check` command that makes the call again on the same backend.
  std::string replay;
};

// While it lives, makes a sample of the process's calls again on the reference backend, on the
// caller's thread. A result outside the op's tolerance is logged as a warning and saved. A call
// that wrote over an input, or that the reference has no kernel for, is passed over.
class ShadowCheck {
 public:
  static absl::StatusOr<std::unique_ptr<ShadowCheck>> Start(const ShadowOptions& options);

  int64_t calls_checked() const;
  std::vector<Mismatch> mismatches() const;

 private:
  struct State;
  explicit ShadowCheck(const std::shared_ptr<State>& state);

  std::shared_ptr<State> state_;
  ScopedTrace trace_;
};

}  // namespace tenon::debug
