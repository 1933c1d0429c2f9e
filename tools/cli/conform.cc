// `tenon conform`: the conformance kit, from the command line.
#include <cstdio>
#include <fstream>

#include "absl/strings/str_format.h"
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/tools/cli/commands.h"
#include "tenon/tools/conformance/conformance.h"

namespace tenon::cli {
namespace {

void ShowProgress(std::string_view op, size_t done, size_t total, const conformance::Tally& tally) {
  absl::FPrintF(stderr, "[%2d/%d] %-34s %6d passed %6d declined %6d failed\n", done, total, op,
                tally.passed, tally.declined, tally.failed);
}

absl::Status WriteReport(const std::string& path, std::string_view text) {
  if (path.empty() || std::ofstream(path) << text << std::flush) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", path));
}

}  // namespace

absl::StatusOr<std::string> Conform(const CommandLine& line) {
  if (line.backend.empty()) return InvalidArgument("conform needs --backend=NAME");
  conformance::Options options{.backend = line.backend,
                               .ops = line.words,
                               .only_case = line.conform.only_case,
                               .seed = line.conform.seed,
                               .quick = line.conform.quick,
                               .command = line.program + " conform",
                               .progress = ShowProgress,
                               .exact = line.exact};
  for (const std::string& path : line.plugins)
    absl::StrAppend(&options.command, " --plugin=", path);
  TENON_ASSIGN_OR_RETURN(options.device, line.device.empty()
                                             ? conformance::FirstDeviceOf(line.backend)
                                             : Device::Parse(line.device));
  if (line.backend == "cpu") {
    for (const std::string_view name : cpu::InstructionSets()) {
      if (!line.instruction_set.empty() && name != line.instruction_set) continue;
      options.settings.push_back({absl::StrCat("--instruction_set=", name),
                                  [name] { cpu::SetInstructionSet(name).IgnoreError(); }});
    }
  }
  TENON_ASSIGN_OR_RETURN(const conformance::Report report, conformance::Run(options));
  TENON_RETURN_IF_ERROR(WriteReport(line.conform.json_path, report.ToJson()));
  TENON_RETURN_IF_ERROR(WriteReport(line.conform.junit_path, report.ToJUnit()));
  if (report.ok()) return line.table ? report.SupportTable() : report.ToString();
  absl::PrintF("%s", report.ToString());
  std::fflush(stdout);
  return InvalidArgument("backend '", line.backend, "' does not conform");
}

}  // namespace tenon::cli
