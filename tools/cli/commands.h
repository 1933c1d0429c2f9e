// The subcommands. Each returns the text for standard output.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tenon::cli {

class Destinations;

struct CommandLine {
  std::vector<std::string> words;        // After the subcommand's name.
  Destinations* destinations = nullptr;  // Null without --out.
  // These three are empty if their flag was not given.
  std::string backend = {};
  bool exact = false;
  std::string device = {};
  std::string instruction_set = {};
  bool table = false;
  std::vector<std::string> plugins = {};
  std::string program = "tenon";  // As the user would type it.

  struct {
    std::string only_case;
    uint64_t seed = 0;
    bool quick = false;
    std::string json_path = {};
    std::string junit_path = {};
  } conform = {};
};

absl::StatusOr<std::string> RunOp(const CommandLine& line);
absl::StatusOr<std::string> CheckOp(const CommandLine& line);
absl::StatusOr<std::string> ExplainOp(const CommandLine& line);
absl::StatusOr<std::string> ListOps(const CommandLine& line);
absl::StatusOr<std::string> ListKernels(const CommandLine& line);
absl::StatusOr<std::string> ListDevices(const CommandLine& line);
absl::StatusOr<std::string> Bench(const CommandLine& line);
absl::StatusOr<std::string> Conform(const CommandLine& line);
absl::StatusOr<std::string> Tour(const CommandLine& line);

}  // namespace tenon::cli
