#include "tenon/tools/debug/chrome_trace.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_format.h"
#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/guard.h"
#include "tenon/tools/conformance/internal/json.h"
#include "tenon/tools/debug/internal/watching.h"
#include "tenon/tools/npy/internal/file_io.h"

namespace tenon::debug {
namespace {

using conformance::internal::Quoted;

std::string Record(const TraceEvent& event, pid_t process) {
  const std::chrono::duration<double, std::micro> start = event.start.time_since_epoch();
  const auto append_meta = [](std::string* text, const Tensor* out) {
    absl::StrAppend(text, out->meta());
  };
  return absl::StrFormat(
      R"({"name":%s,"cat":%s,"ph":"X","ts":%.3f,"dur":%.3f,"pid":%d,"tid":%d,"args":{"kernel":%s,)"
      R"("device":%s,"inputs":%s,"outputs":%s,"copies":%d,"fallback_from":%s}})",
      Quoted(event.op), Quoted(event.kernel.backend), start.count(), event.seconds * 1e6, process,
      gettid(), Quoted(absl::StrCat(event.kernel)), Quoted(event.device.ToString()),
      Quoted(absl::StrJoin(event.inputs, ", ")),
      Quoted(absl::StrJoin(event.outputs, ", ", append_meta)), event.copies,
      event.fallback_from ? Quoted(event.fallback_from->ToString()) : "null");
}

}  // namespace

struct ChromeTrace::State {
  static std::mutex& Mutex() { return tenon::internal::ForkSafeMutex<State>(); }

  bool IsOpen() const { return writer != nullptr && getpid() == process; }

  void Add(const TraceEvent& event) {
    constexpr size_t kBlockBytes = size_t{1} << 16;
    const std::string record = Record(event, process);
    const std::scoped_lock lock(Mutex());
    if (!IsOpen()) return;
    absl::StrAppend(&pending, std::exchange(separator, ",\n"), record);
    if (pending.size() >= kBlockBytes) Flush();
  }

  void Flush() {
    if (status.ok()) status = tenon::internal::NoThrow([&] { return writer(pending); });
    pending.clear();
  }

  std::string name;
  Writer writer;
  pid_t process = getpid();
  int file = -1;  // What `writer` writes to, if the trace opened it.
  std::string pending = "[\n";
  const char* separator = "";
  absl::Status status;
};

ChromeTrace::ChromeTrace(const std::shared_ptr<State>& state)
    : state_(state),
      trace_(internal::OnHostsCalls([state](const auto& event) { state->Add(event); })) {}

absl::StatusOr<std::unique_ptr<ChromeTrace>> ChromeTrace::Start(const std::string& path) {
  return tenon::internal::NoThrow([&]() -> absl::StatusOr<std::unique_ptr<ChromeTrace>> {
    const int file = tenon::internal::OpenToWrite(path, O_CREAT | O_TRUNC);
    if (file < 0) return tenon::internal::Prefixed(path, tenon::internal::CannotWrite());
    auto trace = Start(
        path, [file](std::string_view text) { return tenon::internal::WriteAll(file, {text}); });
    if (trace.ok()) {
      (*trace)->state_->file = file;
    } else {
      close(file);
    }
    return trace;
  });
}

absl::StatusOr<std::unique_ptr<ChromeTrace>> ChromeTrace::Start(const std::string& name,
                                                                Writer writer) {
  return tenon::internal::NoThrow([&]() -> absl::StatusOr<std::unique_ptr<ChromeTrace>> {
    if (writer == nullptr) return InvalidArgument(name, ": its writer is empty");
    const auto state = std::make_shared<State>();
    state->name = name;
    state->writer = std::move(writer);
    return std::unique_ptr<ChromeTrace>(new ChromeTrace(state));
  });
}

ChromeTrace::~ChromeTrace() { Finish().IgnoreError(); }

absl::Status ChromeTrace::Finish() {
  return tenon::internal::Guarded(state_->name, [&] {
    const std::scoped_lock lock(State::Mutex());
    if (state_->IsOpen()) {
      state_->pending += "\n]\n";
      state_->Flush();
      state_->writer = nullptr;
      if (state_->file >= 0 && close(state_->file) != 0) {
        state_->status.Update(tenon::internal::CannotWrite());
      }
    }
    return state_->status;
  });
}

}  // namespace tenon::debug
