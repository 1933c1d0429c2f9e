#include "tenon/elementwise/internal/registry.h"

#include <list>

#include "tenon/core/internal/fork_safe_mutex.h"

namespace tenon::internal {
namespace {

// Kernels point into these lists, which only grow.
struct Registry {
  std::list<std::shared_ptr<const ElementwiseOp>> ops;
  std::list<ProgramBackend> backends;
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

std::mutex& Mutex() {
  // The op registry is locked inside this one, so its mutex must be the older.
  OpEntry::RegistryMutex();
  return ForkSafeMutex<Registry>();
}

// Calls `use` with the attributes that the program takes behind its inputs.
template <typename Use>
[[gnu::noinline]] auto WithAttributes(ProgramCall call, const Use& use) {
  const size_t inputs = call.arguments.size();
  const size_t count = call.program.arguments.size();
  std::array<Operand, kMaxArguments> arguments;
  std::ranges::copy(call.arguments, arguments.begin());
  for (size_t i = inputs; i < count; ++i)
    arguments[i] = AsArgument(call.ctx.attributes()[i - inputs]);
  call.arguments = {arguments.data(), count};
  return use(call);
}

// Calls `use` with the program that a call runs, and its arguments.
template <typename Use>
[[gnu::always_inline]] inline auto WithProgram(const ElementwiseOp& op, DType key, DType compute,
                                               const KernelContext& ctx, const Use& use) {
  const absl::Span<const Operand> inputs = ctx.inputs();
  const Program& program =
      op.ProgramFor(op.ChooseBody(inputs, ctx.attributes(), ctx.geometry_storage()), compute);
  const bool checks_divisor = op.divides() && !IsFloating(compute) && !inputs[1].is_scalar();
  const size_t count = program.arguments.size();
  if (count <= inputs.size()) [[likely]] {
    return use(
        ProgramCall{ctx, program, {inputs.data(), count}, ctx.output(0), key, checks_divisor});
  }
  return WithAttributes({ctx, program, inputs, ctx.output(0), key, checks_divisor}, use);
}

void AddKernels(const ElementwiseOp& op, const ProgramBackend& backend,
                std::vector<KernelFamily>& families) {
  KernelFamily family = backend.family;
  family.op = op.name();
  family.exact = true;  // A program's steps are correctly rounded.
  for (const DType key : kAllDTypes) {
    const std::optional<DType> compute = op.ComputeDType(key);
    if (!compute ||
        std::ranges::count(backend.taken_keys,
                           std::pair(std::string(WithoutBuiltInPrefix(op.name())), key)) != 0)
      continue;
    if (op.is_built_in() && !(IsKept(WithoutBuiltInPrefix(op.name()), backend.built_ops) &&
                              IsKept(Name(key), backend.built_dtypes))) {
      NoteLeftOut(op.name());
      continue;
    }
    const auto bound = [&](const auto& use) {
      return [&op, &use, key, compute = *compute](const KernelContext& ctx) {
        return WithProgram(op, key, compute, ctx, use);
      };
    };
    family.kernels.push_back({key, {bound(backend.run), std::nullopt}});
    if (!backend.scratch_bytes) continue;
    // A family has one scratch function, and this one depends on the key.
    family.scratch_bytes = {bound(backend.scratch_bytes), std::nullopt};
    families.push_back(family);
    family.kernels.clear();
  }
  if (!family.kernels.empty()) families.push_back(std::move(family));
}

// Pairs what is new with what is new and with what is there, and keeps it if `add` succeeds.
absl::Status Join(ElementwiseAdditions additions, Additions others, const auto& add) {
  const std::scoped_lock lock(Mutex());
  Registry& known = TheRegistry();
  Registry added{{additions.ops.begin(), additions.ops.end()},
                 {additions.backends.begin(), additions.backends.end()}};
  for (ProgramBackend& backend : added.backends) {
    for (const KernelFamily& family : others.kernels) {
      if (family.backend != backend.family.backend) continue;
      for (const auto& kernel : family.kernels)
        backend.taken_keys.emplace_back(WithoutBuiltInPrefix(family.op), kernel.first);
    }
    for (const auto& op : known.ops) AddKernels(*op, backend, others.kernels);
  }
  for (const auto& op : added.ops) {
    others.ops.push_back(op->declaration());
    for (const ProgramBackend& backend : known.backends) AddKernels(*op, backend, others.kernels);
    for (const ProgramBackend& backend : added.backends) AddKernels(*op, backend, others.kernels);
  }
  TENON_RETURN_IF_ERROR(add(std::move(others)));
  known.ops.splice(known.ops.end(), added.ops);
  known.backends.splice(known.backends.end(), added.backends);
  return absl::OkStatus();
}

}  // namespace

absl::Status AddAll(ElementwiseAdditions elementwise, Additions others) {
  return Join(std::move(elementwise), std::move(others), OpEntry::AddAll);
}

void AddStatically(ElementwiseAdditions elementwise, Additions others) {
  const auto add = [](const Additions& additions) {
    for (const OpDeclaration& declaration : additions.ops) StaticOp{declaration};
    for (const KernelFamily& family : additions.kernels) RegisterFamilyStatically(family);
    return absl::OkStatus();
  };
  Join(std::move(elementwise), std::move(others), add).IgnoreError();
}

void KeepFault(std::string_view op, const absl::Status& fault) {
  OpEntry* entry = op.empty() ? nullptr : &OpEntry::Named(op);
  const std::scoped_lock lock(OpEntry::RegistryMutex());
  if (entry == nullptr) {
    OpEntry::OtherFaults().emplace_back(fault.message());
  } else {
    entry->Spoil(fault);
  }
}

void DefineStatically(const TenonElementwiseOp& definition, const BuiltInParts* built_in) {
  const auto op = ElementwiseOp::Define(definition, built_in);
  if (op.ok()) return AddStatically({.ops = {*op}});
  KeepFault(definition.name, InvalidArgument(definition.name, ": ", op.status().message()));
}

const ProgramBackend* FindProgramBackend(const Kernel& kernel) {
  const std::scoped_lock lock(Mutex());
  for (const ProgramBackend& backend : TheRegistry().backends) {
    const SourceLocation& made_at = backend.family.location;
    if (backend.family.backend == kernel.backend && made_at.file == kernel.location.file &&
        made_at.line == kernel.location.line) {
      return &backend;
    }
  }
  return nullptr;
}

const ElementwiseOp* FindElementwiseOp(const Op& op) {
  const std::scoped_lock lock(Mutex());
  for (const auto& each : TheRegistry().ops) {
    if (WithoutBuiltInPrefix(each->name()) != op.declared_name()) continue;
    if (const OpEntry* entry = OpEntry::Find(each->name()); entry != nullptr && entry->op == &op)
      return each.get();
  }
  return nullptr;
}

}  // namespace tenon::internal
