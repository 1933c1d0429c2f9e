// The conformance kit: runs each op's table of cases on a backend, and compares with the reference.
//
//   TENON_ASSIGN_OR_RETURN(auto report, conformance::Run({.backend = "mine"}));
//   if (!report.ok()) std::cerr << report.ToString();
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tenon/core/kernel_key.h"
#include "tenon/tools/conformance/case.h"

namespace tenon::conformance {

// A state of the process that results must not depend on, such as an instruction set.
struct Setting {
  // How the replaying command asks for it: "--instruction_set=avx2".
  std::string flag;
  std::function<void()> apply;
};

// What became of one op's runs. A run is a case in one arrangement of memory and one
// floating-point mode, under one setting, or a check of a gradient rule on a case.
struct Tally {
  int64_t passed = 0;
  int64_t declined = 0;
  int64_t failed = 0;
};

struct Options {
  std::string backend;
  // Where the backend's kernels run.
  Device device = {};
  // Empty: every op that the backend has a kernel for, and every user's composite. A backend that
  // has `sum` gets tenon's own composites too.
  std::vector<std::string> ops = {};
  // One case, named as in a Failure. Keys that it does not reach are then no failure.
  std::string only_case = {};
  // Another seed gives other data, and other shapes in the random cases.
  uint64_t seed = 0;
  // For an emulator or a sanitizer: once its keys have run, each case runs in one arrangement and
  // not in all. Cases whose names start with "large" run for 4-byte dtypes only.
  bool quick = false;
  // Each run is repeated under each of these. The last one stays in force.
  std::vector<Setting> settings = {};
  // Tables for ops that the kit does not know, by op name. They add to any that it has.
  std::multimap<std::string, CaseTable> tables = {};
  // What the replaying commands start with.
  std::string command = "tenon conform";
  // Called after each op, with its place among them.
  std::function<void(std::string_view op, size_t done, size_t total, const Tally&)> progress = {};
  // Makes exact calls, whose results must have the reference's bits. Only the kernels that claim to
  // be exact are then tested.
  bool exact = false;
};

struct Failure {
  std::string op;
  std::string case_name;
  std::string what;
  // A command line that runs this case again.
  std::string replay;
};

struct KeyReport {
  std::string op;
  KernelKey key;
  // The runs in which this kernel gave a result, right or wrong. With none, the key is untested.
  int64_t runs = 0;
  // The runs of its op and dtype that the backend declined.
  int64_t declined = 0;
};

struct Report {
  // No run failed, and no key went untested.
  bool ok() const;

  // The first failures, the untested keys, the reasons for declining, and the totals.
  std::string ToString() const;

  // A Markdown table of the keys that ran, with ops that have the same ones in one row. It
  // marks the dtypes of which a quarter of the runs or more were declined.
  std::string SupportTable() const;

  // All of it, for other programs. JUnit has a test case for each op.
  std::string ToJson() const;
  std::string ToJUnit() const;

  Tally total;
  // Each case's first failure.
  std::vector<Failure> failures;
  std::vector<KeyReport> keys;
  // How often each reason was given.
  std::map<std::string, int64_t> declines;
  // Ops with neither a reference kernel nor a composite. Each was compared with its own results on
  // contiguous tensors, which shows that it is consistent, and not that it is right.
  std::set<std::string> without_reference = {};
  // What was asked for.
  std::string backend = {};
  Device device = {};
  uint64_t seed = 0;
  bool exact = false;
  std::map<std::string, Tally> by_op = {};
  // The dtypes that the reference has for an op that is no composite, and the backend has not.
  std::map<std::string, std::set<DType>> missing = {};
};

// Not OK if the options name what does not exist. A backend's faults are in the report.
absl::StatusOr<Report> Run(const Options& options);

// The device to test `backend` on, if the caller has no other wish.
absl::StatusOr<Device> FirstDeviceOf(std::string_view backend);

}  // namespace tenon::conformance
