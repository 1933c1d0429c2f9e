#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tenon/core/trace.h"

namespace tenon::debug {

struct NonFinite {
  std::string op;
  // The call, its place among those watched, and where the value is.
  std::string message;
};

// While it lives, finds the first call in the process that makes a NaN out of tensors that have
// none, or an infinity out of finite ones, and logs it as a warning. An input that the call wrote
// over counts as finite. Until then each floating result is read, so devices are waited for.
class FiniteCheck {
 public:
  FiniteCheck();

  std::optional<NonFinite> first() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  ScopedTrace trace_;
};

}  // namespace tenon::debug
