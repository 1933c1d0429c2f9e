// The registry's record of one op: its declaration, its kernels, and the order they are tried in.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <forward_list>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tenon/core/internal/device_kinds.h"
#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"

namespace tenon::internal {

struct Kernel {
  // A composite's device kind.
  static constexpr int kAnyDevice = -2;

  KernelKey key() const { return {backend, layout, dtype}; }
  bool Casts(size_t input) const { return input < 64 && (inputs_to_cast >> input & 1) != 0; }
  bool is_composite() const { return device_kind == kAnyDevice; }

  std::string backend;
  Layout layout;
  DType dtype;
  int device_kind;
  int preference;
  SourceLocation location;
  bool takes_every_call;
  bool overrides;
  Erased<absl::Status, const KernelContext> run;
  Erased<size_t, const KernelContext> scratch_bytes;
  Erased<std::string_view, const KernelContext> variant;
  int64_t revision = 0;
  bool exact = false;
  // For a composite: an op that must have a kernel where the call is. Empty for none.
  std::string_view prerequisite = {};
  // Bit i is set where the op's input i is an operand that the kernel takes as a plain tensor.
  uint64_t inputs_to_cast = 0;
  // Why the kernel must not run, after a static registration went wrong.
  absl::Status fault = {};
  // Static initialisers run in any order, so a static kernel's op is settled as declarations come.
  enum class Follows : uint8_t { kNothing, kName, kBuiltIn } follows = Follows::kNothing;
};

// For a declaration whose types are known only at run time.
struct DeclarationAccess {
  static std::string_view Name(const OpDeclaration& op) { return op.op_.name(); }
  static void Add(OpDeclaration& op, InputSpec input) { op.Add(std::move(input)); }
  static void Add(OpDeclaration& op, AttributeSpec spec) { op.AddAttribute(std::move(spec)); }
  static void SetInfer(OpDeclaration& op, Erased<absl::Status, InferContext> infer) {
    op.infer_ = std::move(infer);
  }
  // The composite is then passed over where the built-in `op`, a literal, has no kernel. A released
  // op that gains a composite so goes on falling back whole from a device without the primitives.
  static void SetPrerequisite(OpDeclaration& declaration, std::string_view op) {
    declaration.prerequisite_ = op;
  }
};

// What must be registered together or not at all.
struct Additions {
  std::vector<NamedRuntime> runtimes;
  std::vector<OpDeclaration> ops;
  std::vector<KernelFamily> kernels;
};

using Candidates = std::vector<const Kernel*>;

// Entries are made when an op is first named and never freed. Writers hold RegistryMutex(); a call
// reads through the atomics and takes no lock. A shadowable op has a second entry, "tenon::name",
// which hangs off the entry for its name and leaves that one free for a user's op.
struct OpEntry {
  explicit OpEntry(std::string_view op_name) : name(op_name) {}

  // The entry for `name` without any "tenon::", made if need be.
  static OpEntry& Named(std::string_view name);
  // The entry that `name` now reaches, or null.
  static OpEntry* Find(std::string_view name);
  static OpEntry& Of(const Op& op) { return *op.entry_; }
  static std::vector<OpEntry*> All();
  static std::mutex& RegistryMutex();

  // What went wrong before main in registries that are built on this one. The mutex must be held.
  static std::vector<std::string>& OtherFaults();

  // Ranks `backends` above all others, in order, for every op.
  static void Prefer(std::vector<std::string> backends);
  // The kernel's preference under that ranking. The mutex must be held.
  static int64_t PreferenceOf(const Kernel& kernel);

  // Where `keep_fault`, an error is also kept for the calls that meet it.
  static absl::Status Declare(const OpDeclaration& declaration, bool keep_fault);
  static absl::Status AddKernels(const KernelFamily& family, bool keep_fault);

  // On failure nothing changes. Each kernel's op and device must exist, or be among `additions`.
  static absl::Status AddAll(Additions additions);

  // The entry that "tenon::name" reaches.
  const OpEntry& BuiltIn() const {
    const OpEntry* own = shadowable.load(std::memory_order_acquire);
    return own != nullptr ? *own : *this;
  }

  // Keeps the fault of a definition that never became a declaration. The mutex must be held.
  void Spoil(const absl::Status& why) {
    fault.Update(why);
    op = nullptr;
    ShareName(shadowable);
  }

  // The op, or why it cannot be called.
  absl::StatusOr<const Op*> Resolve() const {
    if (const Op* usable = op.load(std::memory_order_acquire)) [[likely]] {
      return usable;
    }
    return WhyUnusable();
  }
  absl::Status WhyUnusable() const;

  // Every kernel for `dtype`, best first for a call in `layout`.
  absl::Span<const Kernel* const> CandidatesFor(DType dtype, Layout layout) const {
    const Candidates* list = selection[static_cast<int>(dtype)][static_cast<int>(layout)].load(
        std::memory_order_acquire);
    return list == nullptr ? absl::Span<const Kernel* const>() : absl::MakeConstSpan(*list);
  }

  // One kernel for each key. The mutex must be held.
  Candidates KernelsInForce() const;

  const std::string name;
  OpEntry* next_in_bucket = nullptr;
  std::atomic<OpEntry*> shadowable = nullptr;
  std::atomic<bool> is_shadowed = false;

  std::atomic<const Op*> op = nullptr;  // Null until declared, and after a faulty declaration.
  std::optional<Op> declared;
  Erased<absl::Status, InferContext> infer;
  std::function<void(Tape&)> gradient;
  std::vector<Attribute> defaults;  // For each attribute; unset where it has none.
  size_t broadcast_inputs = 0;      // How many the op has, if it is declared Broadcasts.
  absl::Status fault;

  std::deque<Kernel> kernels;      // In order of registration.
  std::vector<Kernel> composites;  // One for each dtype, or none.

  std::atomic<uint32_t> generation = 0;  // Raised after each change to the candidates.

  std::atomic<bool> lacks_kernels = false;  // See build_selection.h.
  std::atomic_flag warned_of_fallback;
  std::atomic_flag checked_for_unset_outputs;

 private:
  static constexpr int kTensorLayouts = 3;

  static OpEntry* FindBare(std::string_view name);

  // The mutex must be held for each of these.
  static OpEntry& HomeOf(std::string_view op, const Additions& additions);
  static absl::Status TryOut(const Additions& additions);
  absl::Status Accept(const OpDeclaration& declaration);
  absl::Status Accept(const KernelFamily& family, bool keep_fault);
  absl::Status FitToOp(Kernel& kernel) const;
  void ShareName(OpEntry* built_in);
  void PublishSelection();

  std::array<std::array<std::atomic<const Candidates*>, kTensorLayouts>, kAllDTypes.size()>
      selection{};
  // Every list ever published: a call in flight may still be reading an old one.
  std::set<Candidates> published;
  std::forward_list<std::deque<Kernel>> retired_kernels;
};

}  // namespace tenon::internal
