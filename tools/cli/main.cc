#include <gflags/gflags.h>
#include <glog/logging.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "absl/strings/str_split.h"
#include "tenon/core/backend_preference.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/kernel_factory.h"
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/plugin/loader.h"
#include "tenon/tools/cli/commands.h"
#include "tenon/tools/cli/destinations.h"
#include "tenon/tools/cli/request.h"
#include "tenon/tools/cli/signal_cleanup.h"

DEFINE_string(out, "", "The .npy file to write; one for each output, with commas between.");
DEFINE_string(backend, "", "The one backend that may take the call.");
DEFINE_bool(exact, false, "Asks for the same bits on every backend.");
DEFINE_string(device, "", "The device that the inputs are moved to.");
DEFINE_string(instruction_set, "", "The vector instructions for CPU kernels; by default the best.");
DEFINE_string(plugin, "", "A plug-in to load; it may be given more than once.");
DEFINE_string(trace, "", "A file to write each call to, in Chrome's trace format.");
DEFINE_string(case, "", "For conform: the one case to run, as dtype/name.");
DEFINE_uint64(seed, 0, "For conform: gives other data and other random shapes.");
DEFINE_bool(quick, false, "For conform: runs each case in one arrangement of memory, not in all.");
DEFINE_string(json, "", "For conform: writes the report to this file as JSON.");
DEFINE_string(junit, "", "For conform: writes the report to this file as JUnit XML.");
DEFINE_bool(table, false,
            "Prints Markdown: for conform a support table, and for ops their reference.");
DECLARE_string(tenon_backend_preference);
DECLARE_bool(help);

namespace tenon::cli {
namespace {

constexpr std::string_view kUsage = R"(tenon                                        a short tour
tenon run OP FILE.npy... [name=value...]     run an op, and print the result or save it
tenon explain OP FILE.npy... [name=value...] show how a kernel is chosen for that call
tenon check OP FILE.npy... [name=value...]   compare that call's result with the reference's
tenon ops [OP...] [--table]                  list ops with their inputs and attributes
tenon kernels [OP...]                        list kernels: op, backend, layout, dtype
tenon devices                                list devices
tenon conform --backend=NAME [OP...]         check a backend against the reference
tenon bench OP FILE.npy... [name=value...]   time that call on each backend

An elementwise operand may be a number, and any input a list such as edges=0,0.5,5. For random
data in place of a file, write float32:8x3x224x224 or float32:8x3x224x224:channels_last. A file is
converted by x.npy:bfloat16 or x.npy:channels_last. The file - is standard input or output.
Lists are written kernel_size=3,3.

  --out=FILE.npy[,...]    save the outputs; on failure every existing file is kept
  --backend=NAME          use this backend or fail
  --exact                 ask for the same bits on every backend
  --device=NAME           move the inputs to this device first
  --plugin=PATH           load a plug-in, after those in $TENON_PLUGIN_PATH; it may be repeated
  --trace=FILE.json       write each call in Chrome's trace format
  --instruction_set=NAME  avx512, avx2, sse2 or neon; by default the best
  --tenon_num_threads=N   threads for CPU kernels
  --tenon_backend_preference=NAME,...  backends to try first
  --tenon_fallback=deny|warn|allow     whether a device's call may run on the host
  --v=1                   log each kernel selection; 2 adds the kernels passed over

For conform:
  --case=DTYPE/NAME       run this case alone
  --seed=N                other data, and other random shapes
  --quick                 one arrangement of memory for each case, not all
  --json=FILE, --junit=FILE  also write the report in that form
  --table                 print the backend's support table
)";

std::vector<std::string>& Plugins() {
  static std::vector<std::string> paths;
  return paths;
}

// gflags keeps only a flag's last value, but shows each one to its validator.
bool CollectPlugin(const char* /*flag*/, const std::string& path) {
  if (!path.empty()) Plugins().push_back(path);
  return true;
}

// Parses the flags and returns the other words, in order. gflags alone would take -1.5 for a flag.
std::vector<std::string> ParseFlags(int argc, char** argv) {
  std::vector<std::string> hidden(argv, argv + argc);
  std::vector<char*> arguments;
  for (std::string& word : hidden) {
    const bool is_input = ParseScalar(word) || IsListOfNumbers(word) || word.starts_with("-:");
    const bool follows_out = !arguments.empty() && arguments.back() == std::string_view("--out");
    if (word.starts_with('-') && is_input && !follows_out) word.insert(0, " ");
    arguments.push_back(word.data());
  }
  char** rest = arguments.data();
  gflags::RegisterFlagValidator(&FLAGS_plugin, CollectPlugin);
  gflags::ParseCommandLineNonHelpFlags(&argc, &rest, /*remove_flags=*/true);
  std::vector<std::string> words(rest + 1, rest + argc);
  for (std::string& word : words) {
    if (word.starts_with(" -")) word.erase(0, 1);
  }
  return words;
}

absl::Status Print(std::string_view text) {
  return internal::Guarded("standard output",
                           [&] { return internal::WriteAll(STDOUT_FILENO, {text}); });
}

using Command = absl::StatusOr<std::string> (*)(const CommandLine&);

absl::StatusOr<Command> FindCommand(const std::string& name) {
  const std::map<std::string, Command> commands{
      {"run", RunOp},           {"explain", ExplainOp},   {"ops", ListOps},
      {"kernels", ListKernels}, {"devices", ListDevices}, {"bench", Bench},
      {"conform", Conform},     {"tour", Tour},           {"check", CheckOp}};
  if (const auto found = commands.find(name); found != commands.end()) return found->second;
  return InvalidArgument(
      "there is no command '", name,
      "'; the commands are run, explain, check, ops, kernels, devices, conform, bench and help");
}

absl::Status SetUpLibrary() {
  TENON_RETURN_IF_ERROR(RegistrationStatus());
  TENON_RETURN_IF_ERROR(LoadPluginsFromEnvironment());
  for (const std::string& path : Plugins()) TENON_RETURN_IF_ERROR(LoadPlugin(path));
  if (!FLAGS_instruction_set.empty())
    TENON_RETURN_IF_ERROR(cpu::SetInstructionSet(FLAGS_instruction_set));

  // The library takes any name from its flag, but here every backend is known.
  return SetBackendPreference(std::vector<std::string>(
      absl::StrSplit(FLAGS_tenon_backend_preference, ',', absl::SkipEmpty())));
}

absl::Status Dispatch(const std::vector<std::string>& words) {
  const std::string name = words.empty() ? "tour" : words[0];
  if (name == "help" || FLAGS_help) return Print(kUsage);
  TENON_ASSIGN_OR_RETURN(const Command command, FindCommand(name));
  CommandLine line{.words = {words.begin() + (words.empty() ? 0 : 1), words.end()},
                   .backend = FLAGS_backend,
                   .exact = FLAGS_exact,
                   .device = FLAGS_device,
                   .instruction_set = FLAGS_instruction_set,
                   .table = FLAGS_table,
                   .conform = {FLAGS_case, FLAGS_seed, FLAGS_quick, FLAGS_json, FLAGS_junit}};
  line.plugins = Plugins();
  if (const char* program = std::getenv("TENON_INVOKED_AS")) line.program = program;

  Destinations destinations(line.words, line.plugins);
  if (!gflags::GetCommandLineFlagInfoOrDie("out").is_default) {
    if (name != "run") return InvalidArgument("--out goes with run, not with ", name);
    TENON_RETURN_IF_ERROR(destinations.AddResults(FLAGS_out));
    line.destinations = &destinations;
  }
  if (!FLAGS_trace.empty()) TENON_RETURN_IF_ERROR(destinations.AddTrace(FLAGS_trace));
  // Before any plug-in is loaded, so that a driver's own handlers pass signals on to this one.
  const SignalCleanup cleanup(destinations.files());

  TENON_RETURN_IF_ERROR(SetUpLibrary());
  TENON_RETURN_IF_ERROR(destinations.StartTrace());
  TENON_ASSIGN_OR_RETURN(const std::string text, command(line));
  TENON_RETURN_IF_ERROR(destinations.FinishTrace());
  TENON_RETURN_IF_ERROR(Print(text));
  return destinations.Commit();
}

absl::Status Main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  // A file-size limit should be an error that cleans up, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<std::string> words = ParseFlags(argc, argv);
  google::InitGoogleLogging(argv[0]);
  return Dispatch(words);
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  const absl::Status status =
      tenon::internal::NoThrow([&] { return tenon::cli::Main(argc, argv); });
  if (status.ok()) return EXIT_SUCCESS;
  std::fprintf(stderr, "tenon: %.*s\n", static_cast<int>(status.message().size()),
               status.message().data());
  return EXIT_FAILURE;
}
