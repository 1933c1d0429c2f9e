// `tenon bench`: times one call on each backend that takes it.
#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"
#include "tenon/core/backend_preference.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/tools/cli/commands.h"
#include "tenon/tools/cli/request.h"

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kTimePerBackend{0.5};
// Reading the clock must cost little beside what it times.
constexpr Seconds kShortestSample{1e-4};
constexpr size_t kFewestSamples = 3;

// The seconds that one call takes in each sample, the quickest first.
absl::StatusOr<std::vector<double>> Samples(const Queue& queue,
                                            absl::FunctionRef<absl::Status()> call) {
  std::vector<double> samples;
  int64_t calls = 1;
  for (const auto begin = Clock::now();
       samples.size() < kFewestSamples || Clock::now() - begin < kTimePerBackend;) {
    const auto start = Clock::now();
    for (int64_t i = 0; i < calls; ++i) TENON_RETURN_IF_ERROR(call());
    TENON_RETURN_IF_ERROR(queue.Synchronize());
    const Seconds taken = Clock::now() - start;
    samples.push_back(taken.count() / static_cast<double>(calls));
    if (taken < kShortestSample) calls *= 2;
  }
  std::ranges::sort(samples);
  return samples;
}

std::string FormatSeconds(double seconds) {
  if (seconds < 1e-6) return absl::StrFormat("%.0f ns", seconds * 1e9);
  return seconds < 1e-3 ? absl::StrFormat("%.2f us", seconds * 1e6)
                        : absl::StrFormat("%.2f ms", seconds * 1e3);
}

absl::StatusOr<std::string> TimeOn(const Request& request, const CallOptions& options) {
  TENON_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                         Call(*request.op, request.inputs, request.attributes, options));
  const internal::OutputPointers pointers = internal::PointersTo(absl::MakeSpan(outputs));
  const auto call = [&] {
    return CallInto(*request.op, request.inputs, pointers, request.attributes, options);
  };
  TENON_ASSIGN_OR_RETURN(const auto samples, Samples(Queue::Current(outputs[0].device()), call));
  double bytes = 0;
  const auto count = [&](const Tensor& t) {
    bytes += static_cast<double>(t.numel() * SizeOf(t.dtype()));
  };
  std::ranges::for_each(request.tensors, count);
  std::ranges::for_each(outputs, count);
  return absl::StrFormat("%-10s %12s %12s %8.1f\n", options.backend, FormatSeconds(samples.front()),
                         FormatSeconds(samples[samples.size() / 2]), bytes / samples.front() / 1e9);
}

}  // namespace

absl::StatusOr<std::string> Bench(const CommandLine& line) {
  Request request;
  TENON_RETURN_IF_ERROR(ParseRequest(line.words, line.device, &request));
  std::vector<std::string> backends =
      line.backend.empty() ? BackendPreference() : std::vector{line.backend};
  // The reference would take minutes on a large call, so it is timed only where it stands alone.
  if (backends.size() > 1) std::erase(backends, "reference");
  std::string rows;
  absl::Status declined;
  for (const std::string& backend : backends) {
    const absl::StatusOr<std::string> row =
        TimeOn(request, {.backend = backend, .exact = line.exact});
    if (!row.ok() && !absl::IsUnimplemented(row.status())) return row.status();
    declined.Update(row.status());
    rows += row.value_or("");
  }
  if (rows.empty()) return declined;
  return absl::StrFormat("%-10s %12s %12s %8s\n%s", "backend", "best", "median", "GB/s", rows);
}

}  // namespace tenon::cli
