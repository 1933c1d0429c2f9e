// A report for other programs.
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tenon/core/version.h"
#include "tenon/tools/conformance/conformance.h"
#include "tenon/tools/conformance/internal/json.h"

namespace tenon::conformance {
namespace {

using internal::Quoted;

std::string Joined(const auto& items, const auto& text_of) {
  return absl::StrJoin(items, ",\n  ",
                       [&](std::string* text, const auto& item) { *text += text_of(item); });
}

std::string CountsIn(const Tally& tally) {
  return absl::StrFormat(R"({"passed": %d, "declined": %d, "failed": %d})", tally.passed,
                         tally.declined, tally.failed);
}

std::string ForXml(std::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace

std::string Report::ToJson() const {
  const auto op_text = [](const auto& op) { return Quoted(op.first) + ": " + CountsIn(op.second); };
  const auto key_text = [](const KeyReport& key) {
    return absl::StrFormat(
        R"({"op": %s, "layout": "%v", "dtype": "%v", "runs": %d, "declined": %d})", Quoted(key.op),
        key.key.layout, key.key.dtype, key.runs, key.declined);
  };
  const auto missing_text = [](const auto& op) {
    return absl::StrCat(Quoted(op.first), ": [\"", absl::StrJoin(op.second, "\", \""), "\"]");
  };
  const auto decline_text = [](const auto& reason) {
    return absl::StrCat(Quoted(reason.first), ": ", reason.second);
  };
  const auto failure_text = [](const Failure& failure) {
    return absl::StrFormat(R"({"op": %s, "case": %s, "what": %s, "replay": %s})",
                           Quoted(failure.op), Quoted(failure.case_name), Quoted(failure.what),
                           Quoted(failure.replay));
  };
  return absl::StrFormat(
      R"({"version": "%s", "backend": %s, "device": %s, "seed": %d, "exact": %v, "ok": %v,
 "total": %s,
 "ops": {%s},
 "keys": [%s],
 "missing": {%s},
 "declined": {%s},
 "failures": [%s],
 "without_reference": [%s]}
)",
      TENON_VERSION, Quoted(backend), Quoted(device.ToString()), seed, exact, ok(), CountsIn(total),
      Joined(by_op, op_text), Joined(keys, key_text), Joined(missing, missing_text),
      Joined(declines, decline_text), Joined(failures, failure_text),
      Joined(without_reference, Quoted));
}

std::string Report::ToJUnit() const {
  std::string cases;
  int failed = 0;
  int skipped = 0;
  const auto add = [&](std::string_view op, std::string_view outcome) {
    absl::StrAppendFormat(&cases, "  <testcase classname=\"%s\" name=\"%s\">%s</testcase>\n",
                          ForXml(backend), ForXml(op), outcome);
  };
  for (const auto& [op, tally] : by_op) {
    std::string faults;
    for (const Failure& failure : failures) {
      if (failure.op == op)
        absl::StrAppend(&faults, failure.case_name, ": ", failure.what, "\n", failure.replay, "\n");
    }
    for (const KeyReport& key : keys) {
      if (key.op == op && key.runs == 0) absl::StrAppend(&faults, key.key, ": no case ran on it\n");
    }
    failed += faults.empty() ? 0 : 1;
    add(op, faults.empty() ? absl::StrCat("<system-out>", tally.passed, " passed, ", tally.declined,
                                          " declined</system-out>")
                           : absl::StrCat("<failure>", ForXml(faults), "</failure>"));
  }
  for (const auto& [op, dtypes] : missing) {
    ++skipped;
    add(absl::StrCat(op, " (missing)"),
        absl::StrCat("<skipped message=\"no kernel for ", absl::StrJoin(dtypes, ", "), "\"/>"));
  }
  return absl::StrFormat(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="tenon conform" tests="%d" failures="%d" skipped="%d">
  <properties>
    <property name="version" value="%s"/>
    <property name="device" value="%s"/>
    <property name="seed" value="%d"/>
    <property name="exact" value="%v"/>
  </properties>
%s</testsuite>
)",
                         by_op.size() + skipped, failed, skipped, TENON_VERSION,
                         ForXml(device.ToString()), seed, exact, cases);
}

}  // namespace tenon::conformance
