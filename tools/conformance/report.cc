// A report as text.
#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "tenon/tools/conformance/conformance.h"

namespace tenon::conformance {
namespace {

constexpr size_t kMostListed = 12;

void AppendSome(std::string& text, const std::vector<std::string>& lines, std::string_view what) {
  for (size_t i = 0; i < std::min(lines.size(), kMostListed); ++i) text += lines[i] + "\n";
  if (lines.size() > kMostListed) {
    absl::StrAppend(&text, "... and ", lines.size() - kMostListed, " more ", what, "\n");
  }
}

// A whole kind of dtypes goes by one word.
std::string DescribeDTypes(std::set<DType> dtypes) {
  if (dtypes.size() == kAllDTypes.size()) return "all";
  std::vector<std::string_view> words;
  if (dtypes.erase(DType::kBool) != 0) words.emplace_back("bool");
  for (const auto& [word, is_of_kind] :
       {std::pair{"integers", &IsInteger}, {"floats", &IsFloating}}) {
    if (std::ranges::count_if(dtypes, is_of_kind) ==
        std::ranges::count_if(kAllDTypes, is_of_kind)) {
      words.emplace_back(word);
      continue;
    }
    for (const DType dtype : dtypes) {
      if (is_of_kind(dtype)) words.push_back(Name(dtype));
    }
  }
  return absl::StrJoin(words, ", ");
}

// Three ops that differ only in their rank go by one name.
std::string DescribeOps(const std::set<std::string>& ops) {
  std::vector<std::string> names;
  for (const std::string& op : ops) {
    const size_t digit = op.find_first_of("123");
    const auto with = [&](std::string_view rank) {
      return std::string(op).replace(digit, 1, rank);
    };
    const bool in_every_rank = digit != std::string::npos && ops.contains(with("1")) &&
                               ops.contains(with("2")) && ops.contains(with("3"));
    if (in_every_rank && op[digit] != '1') continue;
    names.push_back("`" + (in_every_rank ? with("{n}") : op) + "`");
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

bool Report::ok() const {
  return total.failed == 0 && std::ranges::count(keys, 0, &KeyReport::runs) == 0;
}

std::string Report::ToString() const {
  std::string text;
  if (!without_reference.empty()) {
    text = absl::StrCat("No reference, so compared only with itself: ",
                        absl::StrJoin(without_reference, ", "), "\n");
  }
  std::vector<std::string> lines;
  lines.reserve(declines.size());
  for (const auto& [reason, count] : declines) {
    lines.push_back(absl::StrCat("declined ", count, " times: ", reason));
  }
  AppendSome(text, std::exchange(lines, {}), "reasons for declining");
  for (const Failure& failure : failures) {
    lines.push_back(absl::StrCat("FAILED ", failure.op, " ", failure.case_name, ": ", failure.what,
                                 "\n    ", failure.replay));
  }
  AppendSome(text, std::exchange(lines, {}), "failed cases");
  for (const KeyReport& key : keys) {
    if (key.runs == 0)
      lines.push_back(absl::StrCat("UNTESTED ", key.op, " ", key.key, ": no case ran on it"));
  }
  AppendSome(text, lines, "untested keys");
  absl::StrAppend(&text, total.passed, " passed, ", total.declined, " declined, ", total.failed,
                  " failed; ", keys.size(), " keys, ", lines.size(), " untested\n");
  return text;
}

std::string Report::SupportTable() const {
  struct Support {
    std::set<DType> dtypes;
    std::set<Layout> layouts;
    // Three for each run that was declined, less one for each that was taken.
    std::map<DType, int64_t> reluctance;
  };
  std::map<std::string, Support> by_op;
  for (const KeyReport& key : keys) {
    if (key.runs == 0 || std::ranges::count(failures, key.op, &Failure::op) != 0) continue;
    by_op[key.op].dtypes.insert(key.key.dtype);
    by_op[key.op].layouts.insert(key.key.layout);
    by_op[key.op].reluctance.try_emplace(key.key.dtype, 3 * key.declined).first->second -= key.runs;
  }
  std::map<std::string, std::set<std::string>> rows;
  for (const auto& [op, support] : by_op) {
    const std::string layouts = absl::StrJoin(support.layouts, ", ");
    std::set<DType> declining;
    for (const auto& [dtype, reluctance] : support.reluctance) {
      if (reluctance >= 0) declining.insert(dtype);
    }
    const std::string which = declining == support.dtypes ? "" : " " + DescribeDTypes(declining);
    const std::string mark = declining.empty() ? "" : absl::StrCat(" (often declines", which, ")");
    rows[absl::StrCat(DescribeDTypes(support.dtypes), mark, " | ", layouts)].insert(op);
  }
  std::string text = "| ops | dtypes | layouts |\n|---|---|---|\n";
  for (const auto& [support, ops] : rows) {
    absl::StrAppend(&text, "| ", DescribeOps(ops), " | ", support, " |\n");
  }
  return text;
}

}  // namespace tenon::conformance
