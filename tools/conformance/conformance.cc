// Walks the registry, and runs each key's table.
#include "tenon/tools/conformance/conformance.h"

#include <algorithm>
#include <set>
#include <thread>

#include "absl/strings/str_join.h"
#include "tenon/core/backend_preference.h"
#include "tenon/core/internal/guard.h"
#include "tenon/core/kernel_factory.h"
#include "tenon/core/trace.h"
#include "tenon/tools/conformance/internal/case_runner.h"
#include "tenon/tools/conformance/internal/gradient_check.h"
#include "tenon/tools/conformance/internal/tables.h"

namespace tenon::conformance {
namespace {

using internal::Arrangement;
using internal::CaseRunner;
using internal::FloatMode;

// FNV-1a, so that a case has the same data in every build, whatever else is run.
Random RandomFor(uint64_t seed, std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325 ^ seed;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001B3;
  return Random(hash);
}

// The kernel's own words, or why it was passed over, out of dispatch's error.
std::string ReasonIn(std::string_view message) {
  for (const std::string_view before : {" declined: ", " was passed over: "}) {
    const size_t start = message.find(before);
    if (start == std::string_view::npos) continue;
    message.remove_prefix(start + before.size());
    return std::string(message.substr(0, message.find("; ")));
  }
  return "no kernel takes the call's dtypes";
}

class Walk {
 public:
  explicit Walk(const Options& options) : options_(options), tables_(options.tables) {
    internal::AddElementwiseTables(tables_);
    internal::AddHistogramTables(tables_);
    internal::AddPoolingTables(tables_);
    internal::AddProductTables(tables_);
    internal::AddRowTables(tables_);
    internal::AddMovementTables(tables_);
    internal::AddDeclaredTables(tables_);
  }

  absl::StatusOr<Report> Run() && {
    TENON_RETURN_IF_ERROR(FindKeys());
    DescribeRun();
    const std::map<std::string, std::set<DType>> dtypes = DTypesToRun();
    // Other threads' calls reach the hook too, and may outlast this walk.
    const ScopedTrace trace([this, thread = std::this_thread::get_id()](const TraceEvent& event) {
      if (std::this_thread::get_id() == thread) Record(event);
    });
    size_t done = 0;
    for (const auto& [name, own_dtypes] : dtypes) {
      TENON_ASSIGN_OR_RETURN(const Op* op, FindOp(name));
      Tally tally;
      if (!op->is_composite() && reference_dtypes_[name].empty())
        report_.without_reference.insert(name);
      for (const DType dtype : own_dtypes) RunTables(*op, dtype, tally);
      // Finite differences need the precision.
      const bool has_doubles =
          own_dtypes.contains(DType::kFloat64) || reference_dtypes_[name].contains(DType::kFloat64);
      if (op->has_gradient())
        CheckGradients(*op, has_doubles ? DType::kFloat64 : DType::kFloat32, tally);
      report_.by_op[name] = tally;
      report_.total.passed += tally.passed;
      report_.total.declined += tally.declined;
      report_.total.failed += tally.failed;
      if (options_.progress) options_.progress(name, ++done, dtypes.size(), tally);
    }
    if (options_.only_case.empty()) return std::move(report_);
    if (!found_case_) {
      return InvalidArgument("there is no case '", options_.only_case,
                             "'; a case is named as dtype/name, such as float32/large");
    }
    std::erase_if(report_.keys, [](const KeyReport& key) { return key.runs == 0; });
    return std::move(report_);
  }

 private:
  bool IsNamed(std::string_view op) const { return std::ranges::count(options_.ops, op) > 0; }

  // By op: those of its keys, or all for a composite.
  std::map<std::string, std::set<DType>> DTypesToRun() const {
    internal::Tables pooling_ops;
    internal::AddPoolingTables(pooling_ops);
    std::map<std::string, std::set<DType>> dtypes;
    for (const KeyReport& key : report_.keys) dtypes[key.op].insert(key.key.dtype);
    for (const Op* op : Ops()) {
      const bool is_built_in = op->is_shadowable() || pooling_ops.contains(std::string(op->name()));
      const bool is_wanted =
          options_.ops.empty() ? has_primitives_ || !is_built_in : IsNamed(op->name());
      const bool has_own_keys = is_built_in && dtypes.contains(std::string(op->name()));
      if (op->is_composite() && is_wanted && !has_own_keys)
        dtypes[std::string(op->name())].insert(kAllDTypes.begin(), kAllDTypes.end());
    }
    return dtypes;
  }

  absl::Status FindKeys() {
    TENON_ASSIGN_OR_RETURN(const Device first, FirstDeviceOf(options_.backend));
    if (first.kind() != options_.device.kind()) {
      return InvalidArgument("the device is ", options_.device, ", but backend '", options_.backend,
                             "' runs on ", first.kind());
    }
    for (const KernelInfo& kernel : Kernels()) {
      if (kernel.key.backend == "reference")
        reference_dtypes_[std::string(kernel.op)].insert(kernel.key.dtype);
      const bool wanted = options_.ops.empty() || IsNamed(kernel.op);
      if (kernel.key.backend != options_.backend) continue;
      has_primitives_ |= kernel.op == "sum" || kernel.op == "tenon::sum";
      if (wanted && (kernel.exact || !options_.exact)) {
        report_.keys.push_back({std::string(kernel.op), kernel.key});
      }
    }
    for (const std::string& op : options_.ops) {
      TENON_ASSIGN_OR_RETURN(const Op* named, FindOp(op));
      if (!named->is_composite() && std::ranges::count(report_.keys, op, &KeyReport::op) == 0) {
        return InvalidArgument("backend '", options_.backend, "' has no ",
                               options_.exact ? "exact " : "", "kernel for ", op);
      }
    }
    if (options_.exact && report_.keys.empty() && options_.ops.empty()) {
      return InvalidArgument("backend '", options_.backend, "' has no exact kernel");
    }
    return RegistrationStatus();
  }

  void DescribeRun() {
    report_.backend = options_.backend;
    report_.device = options_.device;
    report_.seed = options_.seed;
    report_.exact = options_.exact;
    for (const Op* op : Ops()) {
      const std::string name(op->name());
      if (!op->is_composite() && (options_.ops.empty() || IsNamed(name)))
        report_.missing[name] = reference_dtypes_[name];
    }
    for (const KeyReport& key : report_.keys) report_.missing[key.op].erase(key.key.dtype);
    std::erase_if(report_.missing, [](const auto& each) { return each.second.empty(); });
  }

  // No kernel is called for outputs that are all empty, so such a call tests no key.
  void Record(const TraceEvent& event) {
    const auto has_values = [](const Tensor* out) { return out->numel() != 0; };
    if (event.op != running_op_ || std::ranges::none_of(event.outputs, has_values)) return;
    for (KeyReport& key : report_.keys) {
      if (key.key.dtype == event.kernel.dtype && key.op == event.op && key.key == event.kernel)
        ++key.runs;
    }
  }

  bool HasUntestedKey(const Op& op, DType dtype) const {
    return std::ranges::any_of(report_.keys, [&](const KeyReport& key) {
      return key.runs == 0 && key.key.dtype == dtype && key.op == op.name();
    });
  }

  void RunTables(const Op& op, DType dtype, Tally& tally) {
    const std::string prefix = absl::StrCat(dtype, "/");
    if (!options_.only_case.empty() && !options_.only_case.starts_with(prefix)) return;
    Random random = RandomFor(options_.seed, absl::StrCat(op.name(), prefix));
    // Each op and dtype starts elsewhere, so that quick runs pair each case with each arrangement.
    size_t turn = RandomFor(options_.seed + 1, absl::StrCat(op.name(), prefix))();
    const int64_t declined_before = tally.declined;
    const auto [begin, end] = tables_.equal_range(std::string(op.name()));
    for (auto table = begin; table != end; ++table) {
      const std::vector<Case> cases = table->second(dtype, random);
      for (const Case& test : cases) {
        const std::string name = prefix + test.name;
        if (!options_.only_case.empty() && name != options_.only_case) continue;
        if (options_.quick && test.name.starts_with(internal::kLarge) && SizeOf(dtype) != 4)
          continue;
        found_case_ = true;
        RunCase(op, dtype, test, name, turn, ModesFor(test, &test == cases.data(), turn), tally);
        ++turn;
      }
    }
    for (KeyReport& key : report_.keys) {
      if (key.key.dtype == dtype && key.op == op.name())
        key.declined = tally.declined - declined_before;
    }
  }

  // On a few cases of each table, evenly spread, or on the one that is replayed.
  void CheckGradients(const Op& op, DType dtype, Tally& tally) {
    Random random = RandomFor(options_.seed, absl::StrCat(op.name(), dtype, "/"));
    const auto [begin, end] = tables_.equal_range(std::string(op.name()));
    for (auto table = begin; table != end; ++table) {
      std::vector<Case> cases = table->second(dtype, random);
      std::erase_if(cases,
                    [&](const Case& test) { return !internal::SuitsGradientCheck(test, dtype); });
      const size_t step = cases.size() / (options_.quick ? 3 : 16) + 1;
      for (size_t i = 0; i < cases.size(); ++i) {
        const std::string name = absl::StrCat(dtype, "/gradient-", cases[i].name);
        if (options_.only_case.empty() ? i % step != 0 : name != options_.only_case) continue;
        found_case_ = true;
        const absl::Status status = internal::CheckGradient(op, cases[i], dtype, options_.device,
                                                            RandomFor(options_.seed, name));
        if (status.ok()) {
          ++tally.passed;
        } else if (!absl::IsUnimplemented(status)) {
          Fail(op, name, std::string(status.message()), "", tally);
        }
      }
    }
  }

  // The other floating-point modes that a case runs in: all for some cases, and for the rest one
  // or none, in turn.
  absl::Span<const FloatMode> ModesFor(const Case& test, bool is_first, size_t turn) const {
    const absl::Span<const FloatMode> modes = internal::FloatModes();
    if (is_first || test.name.starts_with("mode-") || !options_.only_case.empty()) return modes;
    const size_t place = turn % (modes.size() * (options_.quick ? 8 : 2));
    return modes.subspan(std::min(place, modes.size()), 1);
  }

  void RunCase(const Op& op, DType dtype, const Case& test, const std::string& name, size_t turn,
               absl::Span<const FloatMode> modes, Tally& tally) {
    const bool has_reference = !report_.without_reference.contains(std::string(op.name()));
    const absl::StatusOr<CaseRunner> runner =
        CaseRunner::Make(op, test, {.backend = options_.backend, .exact = options_.exact},
                         options_.device, has_reference);
    if (absl::IsUnimplemented(runner.status())) return NoteDecline(runner.status(), tally);
    if (!runner.ok()) return Fail(op, name, std::string(runner.status().message()), "", tally);
    std::vector<const Arrangement*> arrangements;
    for (const Arrangement& arrangement : internal::Arrangements()) {
      if (runner->Suits(arrangement)) arrangements.push_back(&arrangement);
    }
    // A backend that declines much might otherwise miss a key by the luck of the draw.
    if (options_.quick && !HasUntestedKey(op, dtype))
      arrangements = {arrangements[turn % arrangements.size()]};
    const auto run = [&](const Setting& setting, const Arrangement& how, const FloatMode& mode) {
      RunOnce(op, name, *runner, setting, how, mode, tally);
    };
    const std::vector<Setting> as_it_is{{"", [] {}}};
    for (const Setting& setting : options_.settings.empty() ? as_it_is : options_.settings) {
      setting.apply();
      for (const Arrangement* arrangement : arrangements) run(setting, *arrangement, {});
      for (size_t i = 0; i < modes.size(); ++i) {
        // A replay does not know the turn, so it tries each arrangement.
        for (size_t k = 0; k < (options_.only_case.empty() ? 1 : arrangements.size()); ++k) {
          run(setting, *arrangements[(turn / 16 + i + k) % arrangements.size()], modes[i]);
        }
      }
    }
  }

  void RunOnce(const Op& op, const std::string& name, const CaseRunner& runner,
               const Setting& setting, const Arrangement& how, const FloatMode& mode,
               Tally& tally) {
    running_op_ = op.name();
    const absl::Status status = runner.Run(how, mode, RandomFor(options_.seed, name));
    running_op_ = {};
    if (absl::IsUnimplemented(status)) return NoteDecline(status, tally);
    if (status.ok()) {
      tally.passed += runner.ComparesIn(mode) ? 1 : 0;
      return;
    }
    const std::string_view comma = mode.name.empty() ? "" : ", ";
    Fail(op, name, absl::StrCat(how.name, comma, mode.name, ": ", status.message()), setting.flag,
         tally);
  }

  void NoteDecline(const absl::Status& status, Tally& tally) {
    ++tally.declined;
    ++report_.declines[ReasonIn(status.message())];
  }

  void Fail(const Op& op, const std::string& name, std::string what, std::string_view flag,
            Tally& tally) {
    ++tally.failed;
    std::vector<Failure>& failures = report_.failures;
    if (!failures.empty() && failures.back().op == op.name() && failures.back().case_name == name) {
      return;
    }
    std::string replay = absl::StrCat(options_.command, " --backend=", options_.backend, " ",
                                      op.name(), " --case=", name);
    if (!options_.device.is_host()) absl::StrAppend(&replay, " --device=", options_.device);
    if (options_.exact) absl::StrAppend(&replay, " --exact");
    if (options_.seed != 0) absl::StrAppend(&replay, " --seed=", options_.seed);
    if (!flag.empty()) absl::StrAppend(&replay, " ", flag);
    failures.push_back({std::string(op.name()), name, std::move(what), std::move(replay)});
  }

  const Options& options_;
  internal::Tables tables_;
  std::map<std::string, std::set<DType>> reference_dtypes_;
  Report report_;
  std::string_view running_op_;  // Empty while the kit makes calls of its own.
  bool has_primitives_ = false;
  bool found_case_ = false;
};

}  // namespace

absl::StatusOr<Device> FirstDeviceOf(std::string_view backend) {
  for (const KernelInfo& kernel : Kernels()) {
    if (kernel.key.backend == backend) return Device::Parse(kernel.device_kind);
  }
  return InvalidArgument("the backend is '", backend, "', but must be one of ",
                         absl::StrJoin(BackendPreference(), ", "));
}

absl::StatusOr<Report> Run(const Options& options) {
  return tenon::internal::NoThrow([&] { return Walk(options).Run(); });
}

}  // namespace tenon::conformance
