#include "tenon/core/internal/op_entry.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "tenon/core/internal/fork_safe_mutex.h"

namespace tenon::internal {
namespace {

constexpr size_t kMaxInputs = 64;  // The bits of Kernel::inputs_to_cast.

// Lists that only grow at the head, so a lookup by name needs no lock.
constinit std::array<std::atomic<OpEntry*>, 256> buckets{};

std::atomic<OpEntry*>& BucketOf(std::string_view name) {
  return buckets[std::hash<std::string_view>()(name) % buckets.size()];
}

// Guarded by the registry's mutex.
std::vector<std::string>& PreferredBackends() {
  static auto* const backends = new std::vector<std::string>;
  return *backends;
}

// Lower is tried sooner: each backend's exact layout and then its any-layout kernel, by preference,
// then the kernels that need a layout transform, and then the last resorts.
auto SelectionRank(const Kernel& kernel, Layout layout) {
  const bool exact = kernel.layout == layout;
  const bool transforms = !exact && kernel.layout != Layout::kAny;
  const int64_t preference = OpEntry::PreferenceOf(kernel);
  return std::tuple(preference < 0, transforms, -preference, std::string_view(kernel.backend),
                    !exact, kernel.layout);
}

absl::Status CheckUnique(const Kernel& kernel, std::string_view op, const auto& others) {
  for (const Kernel& other : others) {
    if (other.backend == kernel.backend &&
        (other.device_kind != kernel.device_kind || other.preference != kernel.preference)) {
      return InvalidArgument(op, ": backend '", kernel.backend,
                             "' has another device or preference at ", kernel.location, " than at ",
                             other.location);
    }
    if (other.key() == kernel.key() && !other.overrides && !kernel.overrides) {
      return absl::AlreadyExistsError(
          absl::StrCat(op, ": kernel ", kernel.key(), " is registered at both ", other.location,
                       " and ", kernel.location, "; add .Override() to the one that should win"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::mutex& OpEntry::RegistryMutex() {
  // The table of device kinds is locked inside this one, so its mutex must be the older.
  [[maybe_unused]] static const bool has_host = DeviceKindNumber("cpu").ok();
  return ForkSafeMutex<OpEntry>();
}

OpEntry* OpEntry::FindBare(std::string_view name) {
  OpEntry* entry = BucketOf(name).load(std::memory_order_acquire);
  while (entry != nullptr && entry->name != name) entry = entry->next_in_bucket;
  return entry;
}

OpEntry* OpEntry::Find(std::string_view name) {
  const std::string_view bare = WithoutBuiltInPrefix(name);
  OpEntry* entry = FindBare(bare);
  OpEntry* built_in = entry != nullptr ? entry->shadowable.load() : nullptr;
  return built_in != nullptr && (bare != name || !built_in->is_shadowed) ? built_in : entry;
}

OpEntry& OpEntry::Named(std::string_view name) {
  name = WithoutBuiltInPrefix(name);
  const std::scoped_lock lock(RegistryMutex());
  if (OpEntry* entry = FindBare(name)) return *entry;
  auto* entry = new OpEntry(name);
  entry->next_in_bucket = BucketOf(name).load();
  BucketOf(name).store(entry, std::memory_order_release);
  return *entry;
}

std::vector<OpEntry*> OpEntry::All() {
  std::vector<OpEntry*> entries;
  for (const std::atomic<OpEntry*>& bucket : buckets) {
    for (OpEntry* entry = bucket; entry != nullptr; entry = entry->next_in_bucket) {
      entries.push_back(entry);
      if (OpEntry* built_in = entry->shadowable) entries.push_back(built_in);
    }
  }
  std::ranges::sort(entries, {}, &OpEntry::name);
  return entries;
}

std::vector<std::string>& OpEntry::OtherFaults() {
  static auto* const faults = new std::vector<std::string>;
  return *faults;
}

void OpEntry::Prefer(std::vector<std::string> backends) {
  const std::scoped_lock lock(RegistryMutex());
  PreferredBackends() = std::move(backends);
  for (OpEntry* entry : All()) entry->PublishSelection();
}

int64_t OpEntry::PreferenceOf(const Kernel& kernel) {
  const std::vector<std::string>& preferred = PreferredBackends();
  const auto listed = std::ranges::find(preferred, kernel.backend);
  return listed == preferred.end() ? kernel.preference : INT64_MAX - (listed - preferred.begin());
}

absl::Status OpEntry::Declare(const OpDeclaration& declaration, bool keep_fault) {
  OpEntry& named = Named(declaration.op_.name());
  const std::scoped_lock lock(RegistryMutex());
  OpEntry* built_in = named.shadowable;
  std::unique_ptr<OpEntry> made;
  if (declaration.op_.is_shadowable() && built_in == nullptr) {
    made = std::make_unique<OpEntry>(absl::StrCat(kBuiltInPrefix, named.name));
    built_in = made.get();
  }
  OpEntry& entry = declaration.op_.is_shadowable() ? *built_in : named;
  absl::Status status = entry.Accept(declaration);
  if (!status.ok()) {
    if (!keep_fault) return status;
    entry.fault.Update(status);
    entry.op = nullptr;
  }
  named.ShareName(made != nullptr ? made.release() : built_in);
  return status;
}

// After a declaration: deals the kernels out again between this entry and `built_in`, if there is
// one. They are copied, since a call may be using them, and checked again in their new company.
void OpEntry::ShareName(OpEntry* built_in) {
  if (built_in == nullptr) return;
  const bool is_taken = declared || !fault.ok();
  const auto retire = [](OpEntry* entry) {
    return std::pair(entry,
                     &entry->retired_kernels.emplace_front(std::exchange(entry->kernels, {})));
  };
  for (const auto& [former, old_kernels] : {retire(built_in), retire(this)}) {
    for (Kernel kernel : *old_kernels) {
      OpEntry* home = kernel.follows == Kernel::Follows::kName && is_taken ? this : built_in;
      if (kernel.follows == Kernel::Follows::kNothing) home = former;
      if (kernel.device_kind >= 0 && !kernel.backend.empty()) {
        kernel.inputs_to_cast = 0;
        kernel.fault = CheckUnique(kernel, home->name, home->kernels);
        kernel.fault.Update(home->FitToOp(kernel));
      }
      home->kernels.push_back(std::move(kernel));
    }
  }
  PublishSelection();
  built_in->PublishSelection();
  built_in->is_shadowed = is_taken;
  shadowable = built_in;
}

absl::Status OpEntry::Accept(const OpDeclaration& declaration) {
  const SourceLocation location = declaration.op_.location();
  TENON_RETURN_IF_ERROR(fault);
  if (declared) {
    return absl::AlreadyExistsError(absl::StrCat(name, ": the op is declared at both ",
                                                 declared->location(), " and ", location));
  }
  absl::Status valid = declaration.Check();
  if (declaration.op_.inputs().size() > kMaxInputs) {
    valid.Update(InvalidArgument("it has more than ", kMaxInputs, " inputs"));
  }
  if (!valid.ok()) {
    return InvalidArgument(name, ": the declaration at ", location, " is wrong: ", valid.message());
  }
  Op& accepted = declared.emplace(declaration.op_);
  accepted.entry_ = this;
  infer = declaration.infer_;
  gradient = declaration.gradient_;
  if (declaration.broadcasts_) broadcast_inputs = accepted.inputs().size();
  for (const AttributeSpec& attribute : accepted.attributes()) {
    defaults.push_back(attribute.default_value.value_or(Attribute()));
  }
  // No call can be reading these kernels yet, as the op was not declared.
  for (Kernel& kernel : kernels) kernel.fault.Update(FitToOp(kernel));
  if (accepted.is_composite()) {
    for (const DType dtype : kAllDTypes) {
      Kernel& kernel = composites.emplace_back(Kernel{"composite",
                                                      kAnyLayout,
                                                      dtype,
                                                      Kernel::kAnyDevice,
                                                      /*preference=*/0,
                                                      location,
                                                      /*takes_every_call=*/false,
                                                      /*overrides=*/false,
                                                      declaration.composite_,
                                                      {},
                                                      {}});
      kernel.exact = true;
      kernel.prerequisite = declaration.prerequisite_;
      kernel.fault = FitToOp(kernel);
    }
    PublishSelection();
  }
  op.store(&accepted, std::memory_order_release);
  return absl::OkStatus();
}

absl::Status OpEntry::FitToOp(Kernel& kernel) const {
  if (!declared) return absl::OkStatus();  // Static order: the declaration checks it when it comes.
  const std::string_view geometry = GeometryOf(infer.signature);
  absl::Status fit = CheckSignature(kernel.run.signature, *declared, geometry, kernel.revision);
  fit.Update(CheckSignature(kernel.scratch_bytes.signature, *declared, geometry, kernel.revision));
  fit.Update(CheckSignature(kernel.variant.signature, *declared, geometry, kernel.revision));
  for (size_t i = 0; i < declared->inputs().size(); ++i) {
    if (!declared->inputs()[i].is_operand) continue;
    if (!TakesOperand(kernel.run.signature, i)) {
      kernel.inputs_to_cast |= uint64_t{1} << i;
    } else if (!TakesOperand(kernel.scratch_bytes.signature, i)) {
      fit.Update(InvalidArgument("its scratch function must take operands as the kernel does"));
    }
  }
  if (fit.ok()) return fit;
  return InvalidArgument(name, ": kernel ", kernel.key(), " at ", kernel.location, " does not fit ",
                         declared->Signature(), ": ", fit.message());
}

absl::Status OpEntry::AddKernels(const KernelFamily& family, bool keep_fault) {
  Named(family.op);
  const std::scoped_lock lock(RegistryMutex());
  OpEntry& entry = *Find(family.op);
  absl::Status status = entry.Accept(family, keep_fault);
  if (status.ok() || keep_fault) entry.PublishSelection();
  return status;
}

absl::Status OpEntry::Accept(const KernelFamily& family, bool keep_fault) {
  const absl::StatusOr<int> device_kind = DeviceKindNumber(family.device_kind);
  absl::Status status;
  std::vector<Kernel> added;
  for (const auto& [dtype, run] : family.kernels) {
    Kernel kernel{std::string(family.backend), family.layout,     dtype,
                  device_kind.value_or(-1),    family.preference, family.location,
                  family.takes_every_call,     family.overrides,  run,
                  family.scratch_bytes,        family.variant};
    kernel.revision = family.revision;
    kernel.exact = family.exact;
    kernel.fault = device_kind.status();
    if (family.backend.empty()) kernel.fault = InvalidArgument(name, ": a backend needs a name");
    kernel.fault.Update(CheckUnique(kernel, name, kernels));
    kernel.fault.Update(CheckUnique(kernel, name, added));
    kernel.fault.Update(FitToOp(kernel));
    if (keep_fault) {
      const bool says_built_in = family.op.starts_with(kBuiltInPrefix);
      kernel.follows = says_built_in ? Kernel::Follows::kBuiltIn : Kernel::Follows::kName;
    }
    status.Update(kernel.fault);
    added.push_back(std::move(kernel));
  }
  if (status.ok() || keep_fault) std::ranges::move(added, std::back_inserter(kernels));
  return status;
}

// The entry that takes a kernel for `op`, once `additions` are declared.
OpEntry& OpEntry::HomeOf(std::string_view op, const Additions& additions) {
  const bool is_added = std::ranges::count(additions.ops, op, DeclarationAccess::Name) > 0;
  return is_added ? *FindBare(WithoutBuiltInPrefix(op)) : *Find(op);
}

// Makes the additions to copies of the entries.
absl::Status OpEntry::TryOut(const Additions& additions) {
  std::map<const OpEntry*, OpEntry> copies;
  const auto copy_of = [&](std::string_view op_name) -> OpEntry& {
    const OpEntry& entry = HomeOf(op_name, additions);
    const auto [place, is_new] = copies.try_emplace(&entry, entry.name);
    OpEntry& copy = place->second;
    if (is_new) {
      std::tie(copy.declared, copy.infer, copy.fault, copy.kernels) =
          std::tie(entry.declared, entry.infer, entry.fault, entry.kernels);
    }
    return copy;
  };
  for (const OpDeclaration& declaration : additions.ops) {
    TENON_RETURN_IF_ERROR(copy_of(declaration.op_.name()).Accept(declaration));
  }
  for (const KernelFamily& family : additions.kernels) {
    OpEntry& copy = copy_of(family.op);
    TENON_RETURN_IF_ERROR(copy.fault);
    if (!copy.declared) {
      return InvalidArgument("the kernel at ", family.location, " is for op '", family.op,
                             "', but there is no such op");
    }
    if (!HasRuntime(family.device_kind) &&
        std::ranges::count(additions.runtimes, family.device_kind, &NamedRuntime::kind) == 0) {
      return InvalidArgument(family.op, ": the kernel at ", family.location,
                             " is for device kind '", family.device_kind,
                             "', but that has no runtime");
    }
    TENON_RETURN_IF_ERROR(copy.Accept(family, /*keep_fault=*/false));
  }
  return absl::OkStatus();
}

absl::Status OpEntry::AddAll(Additions additions) {
  // An entry with no declaration and no kernel is invisible, so these may stay after a failure.
  for (const OpDeclaration& declaration : additions.ops) Named(declaration.op_.name());
  for (const KernelFamily& family : additions.kernels) Named(family.op);

  const std::scoped_lock lock(RegistryMutex());
  TENON_RETURN_IF_ERROR(TryOut(additions));
  TENON_RETURN_IF_ERROR(AddRuntimes(absl::MakeSpan(additions.runtimes)));
  std::set<OpEntry*> changed;
  for (const KernelFamily& family : additions.kernels) {
    OpEntry& entry = HomeOf(family.op, additions);
    TENON_RETURN_IF_ERROR(entry.Accept(family, /*keep_fault=*/false));
    changed.insert(&entry);
  }
  for (OpEntry* entry : changed) entry->PublishSelection();
  // Last, so that no thread finds a new op without its kernels.
  for (const OpDeclaration& declaration : additions.ops) {
    OpEntry& entry = *FindBare(declaration.op_.name());
    TENON_RETURN_IF_ERROR(entry.Accept(declaration));
    entry.ShareName(entry.shadowable);
  }
  return absl::OkStatus();
}

Candidates OpEntry::KernelsInForce() const {
  Candidates in_force;
  for (const Kernel& kernel : kernels) {
    const auto same = std::ranges::find(in_force, kernel.key(), &Kernel::key);
    if (same == in_force.end()) {
      in_force.push_back(&kernel);
    } else if (kernel.overrides || !(*same)->overrides) {
      *same = &kernel;
    }
  }
  return in_force;
}

void OpEntry::PublishSelection() {
  std::array<Candidates, kAllDTypes.size()> by_dtype;
  for (const Kernel* kernel : KernelsInForce()) {
    by_dtype[static_cast<int>(kernel->dtype)].push_back(kernel);
  }
  for (size_t dtype = 0; dtype < by_dtype.size(); ++dtype) {
    for (int layout = 0; layout < kTensorLayouts; ++layout) {
      std::ranges::sort(by_dtype[dtype], {}, [layout](const Kernel* kernel) {
        return SelectionRank(*kernel, static_cast<Layout>(layout));
      });
      Candidates list = by_dtype[dtype];
      if (!composites.empty()) list.push_back(&composites[dtype]);
      selection[dtype][layout].store(&*published.insert(std::move(list)).first,
                                     std::memory_order_release);
    }
  }
  ++generation;
}

absl::Status OpEntry::WhyUnusable() const {
  const std::scoped_lock lock(RegistryMutex());
  if (!fault.ok()) return absl::FailedPreconditionError(fault.message());
  return absl::NotFoundError(absl::StrCat("there is no op '", name, "'"));
}

}  // namespace tenon::internal
