#include "tenon/tools/debug/chrome_trace.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_format.h"
#include "tenon/core/internal/fork_safe_mutex.h"
#include "tenon/core/internal/guard.h"
#include "tenon/tools/debug/internal/watching.h"
#include "tenon/tools/npy/internal/replacing_file.h"

namespace tenon::debug {
namespace {

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_plain = c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' ';
    quoted += is_plain ? std::string(1, c) : absl::StrFormat("\\u%04x", c);
  }
  return quoted + '"';
}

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

  bool IsOpen() const { return file >= 0 && getpid() == process; }

  void Add(const TraceEvent& event) {
    constexpr size_t kBlockBytes = size_t{1} << 16;
    const std::string record = Record(event, process);
    const std::scoped_lock lock(Mutex());
    if (!IsOpen()) return;
    absl::StrAppend(&pending, std::exchange(separator, ",\n"), record);
    if (pending.size() >= kBlockBytes) Flush();
  }

  void Flush() {
    if (status.ok()) status = tenon::internal::WriteAll(file, {pending});
    pending.clear();
  }

  std::string path;
  pid_t process = getpid();
  int file = -1;
  std::string pending = "[\n";
  const char* separator = "";
  absl::Status status;
};

ChromeTrace::ChromeTrace(const std::shared_ptr<State>& state)
    : state_(state),
      trace_(internal::OnHostsCalls([state](const auto& event) { state->Add(event); })) {}

absl::StatusOr<std::unique_ptr<ChromeTrace>> ChromeTrace::Start(const std::string& path) {
  return tenon::internal::NoThrow([&]() -> absl::StatusOr<std::unique_ptr<ChromeTrace>> {
    const auto state = std::make_shared<State>();
    state->path = path;
    state->file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (state->file < 0) return tenon::internal::Prefixed(path, tenon::internal::CannotWrite());
    return std::unique_ptr<ChromeTrace>(new ChromeTrace(state));
  });
}

ChromeTrace::~ChromeTrace() { Finish().IgnoreError(); }

absl::Status ChromeTrace::Finish() {
  return tenon::internal::Guarded(state_->path, [&] {
    const std::scoped_lock lock(State::Mutex());
    if (state_->IsOpen()) {
      state_->pending += "\n]\n";
      state_->Flush();
      if (close(std::exchange(state_->file, -1)) != 0) {
        state_->status.Update(tenon::internal::CannotWrite());
      }
    }
    return state_->status;
  });
}

}  // namespace tenon::debug
