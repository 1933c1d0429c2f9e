#include "tenon/tools/debug/shadow_check.h"

#include <glog/logging.h>

#include <atomic>
#include <cmath>
#include <cstdlib>

#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/guard.h"
#include "tenon/tools/conformance/check.h"
#include "tenon/tools/debug/internal/saved_call.h"
#include "tenon/tools/debug/internal/watching.h"

namespace tenon::debug {

namespace fs = std::filesystem;

struct ShadowCheck::State {
  static std::mutex& Mutex() { return tenon::internal::ForkSafeMutex<State>(); }

  bool IsSampled(const TraceEvent& event) {
    const auto is_gone = [&](const Operand& x) { return internal::WasOverwritten(x, event); };
    if (found >= options.max_mismatches || event.kernel.backend == "reference" ||
        event.kernel.backend == "transfer" || event.is_fused ||
        std::ranges::any_of(event.inputs, is_gone)) {
      return false;
    }
    const auto before = static_cast<double>(calls++);
    return std::ceil((before + 1) * options.rate) > std::ceil(before * options.rate);
  }

  absl::Status Check(const TraceEvent& event) {
    TENON_ASSIGN_OR_RETURN(const Op* op, FindOp(event.op));
    std::vector<NamedAttribute> attributes;
    attributes.reserve(event.attributes.size());
    for (const Attribute& value : event.attributes) {
      attributes.push_back({op->attributes()[attributes.size()].name, value});
    }
    std::vector<Tensor> outputs(event.outputs.size());
    std::ranges::transform(event.outputs, outputs.begin(), [](const Tensor* out) { return *out; });
    TENON_ASSIGN_OR_RETURN(
        const std::optional<std::string> difference,
        conformance::DifferenceFromReference(*op, event.inputs, attributes, outputs, event.queue));
    ++checked;
    if (!difference || found++ >= options.max_mismatches) return absl::OkStatus();

    Mismatch mismatch{
        std::string(event.op), absl::StrCat(internal::Describe(event), ": ", *difference), {}, {}};
    const absl::Status saved = Save(*op, event, mismatch);
    LOG(WARNING) << mismatch.message << "\n    "
                 << (saved.ok() ? mismatch.replay : absl::StrCat("not saved: ", saved.message()));
    const std::scoped_lock lock(Mutex());
    mismatches.push_back(std::move(mismatch));
    return absl::OkStatus();
  }

  absl::Status Save(const Op& op, const TraceEvent& event, Mismatch& mismatch) const {
    std::string folder = absl::StrCat(options.folder, "/", op.name(), "-XXXXXX");
    if (mkdtemp(folder.data()) == nullptr) return absl::ErrnoToStatus(errno, options.folder);
    TENON_ASSIGN_OR_RETURN(mismatch.replay, internal::SaveCall(op, event, folder, options.command));
    mismatch.folder = folder;
    return absl::OkStatus();
  }

  ShadowOptions options;
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> checked = 0;
  std::atomic<int> found = 0;
  std::vector<Mismatch> mismatches;
};

ShadowCheck::ShadowCheck(const std::shared_ptr<State>& state)
    : state_(state), trace_(internal::OnHostsCalls([state](const TraceEvent& event) {
        const absl::Status status =
            state->IsSampled(event) ? state->Check(event) : absl::OkStatus();
        LOG_IF(WARNING, !status.ok() && !absl::IsUnimplemented(status))
            << "cannot check " << internal::Describe(event) << ": " << status.message();
      })) {}

absl::StatusOr<std::unique_ptr<ShadowCheck>> ShadowCheck::Start(const ShadowOptions& options) {
  if (std::isnan(options.rate) || options.rate < 0 || options.rate > 1) {
    return InvalidArgument("rate is ", options.rate, ", but must be from 0 to 1");
  }
  if (options.max_mismatches < 1) {
    return InvalidArgument("max_mismatches is ", options.max_mismatches, ", but must be 1 or more");
  }
  return tenon::internal::NoThrow([&]() -> absl::StatusOr<std::unique_ptr<ShadowCheck>> {
    const auto state = std::make_shared<State>();
    state->options = options;
    // Absolute, as the host may change its directory, and a replay may start anywhere.
    std::error_code error;
    state->options.folder = fs::absolute(options.folder, error);
    if (!error) fs::create_directories(state->options.folder, error);
    if (error) {
      return InvalidArgument("cannot make the folder '", options.folder, "': ", error.message());
    }
    return std::unique_ptr<ShadowCheck>(new ShadowCheck(state));
  });
}

int64_t ShadowCheck::calls_checked() const { return state_->checked; }

std::vector<Mismatch> ShadowCheck::mismatches() const {
  const std::scoped_lock lock(State::Mutex());
  return state_->mismatches;
}

}  // namespace tenon::debug
