#include "tenon/tools/debug/finite_check.h"

#include <glog/logging.h>

#include <atomic>
#include <cmath>

#include "tenon/tools/conformance/internal/compare.h"
#include "tenon/tools/debug/internal/watching.h"

namespace tenon::debug {
namespace {

enum class Badness : uint8_t { kFinite, kInfinite, kNaN };

struct Worst {
  Badness badness = Badness::kFinite;
  int64_t index = 0;
};

absl::StatusOr<Worst> FindWorst(const Tensor& tensor, const Queue* queue) {
  Worst worst;
  if (!IsFloating(tensor.dtype())) return worst;
  TENON_ASSIGN_OR_RETURN(const Tensor dense, conformance::internal::DenseOnHost(tensor, queue));
  VisitDType(dense.dtype(), [&]<typename T>() {
    const T* values = dense.data<T>();
    for (int64_t i = 0; i < dense.numel() && worst.badness != Badness::kNaN; ++i) {
      const auto value = Convert<double>(values[i]);
      if (std::isnan(value)) worst = {Badness::kNaN, i};
      if (std::isinf(value) && worst.badness == Badness::kFinite) worst = {Badness::kInfinite, i};
    }
  });
  return worst;
}

// "a NaN at out[0, 2]", or nothing.
absl::StatusOr<std::string> FindWhatIsNew(const TraceEvent& event) {
  for (size_t i = 0; i < event.outputs.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(const Worst made, FindWorst(*event.outputs[i], event.queue));
    bool is_new = made.badness != Badness::kFinite;
    for (const Operand& input : event.inputs) {
      if (!is_new || input.tensor() == nullptr || internal::WasOverwritten(input, event)) continue;
      TENON_ASSIGN_OR_RETURN(const Worst given, FindWorst(*input.tensor(), event.queue));
      is_new = made.badness > given.badness;
    }
    if (!is_new) continue;
    const absl::StatusOr<const Op*> op = FindOp(event.op);
    return absl::StrCat(made.badness == Badness::kNaN ? "a NaN" : "an infinity", " at ",
                        op.ok() ? (*op)->outputs()[i] : "out",
                        conformance::internal::PositionOf(event.outputs[i]->shape(), made.index));
  }
  return "";
}

}  // namespace

struct FiniteCheck::State {
  ~State() { delete first.load(); }

  void Watch(const TraceEvent& event) {
    if (first != nullptr) return;
    const int64_t number = ++calls;
    const absl::StatusOr<std::string> found = FindWhatIsNew(event);
    LOG_IF(WARNING, !found.ok()) << "cannot check " << event.op << ": " << found.status().message();
    if (!found.ok() || found->empty()) return;
    auto finding = std::make_unique<NonFinite>(NonFinite{
        std::string(event.op),
        absl::StrCat("call ", number, ", ", internal::Describe(event), ", made ", *found)});
    if (const NonFinite* none = nullptr; first.compare_exchange_strong(none, finding.get())) {
      LOG(WARNING) << finding.release()->message;
    }
  }

  std::atomic<int64_t> calls = 0;
  std::atomic<const NonFinite*> first = nullptr;
};

FiniteCheck::FiniteCheck()
    : state_(std::make_shared<State>()),
      trace_(internal::OnHostsCalls([state = state_](const auto& event) { state->Watch(event); })) {
}

std::optional<NonFinite> FiniteCheck::first() const {
  const NonFinite* found = state_->first;
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

}  // namespace tenon::debug
