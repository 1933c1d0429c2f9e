// Gives every elementwise op a kernel on every backend that runs programs, whichever came first.
#pragma once

#include <functional>

#include "tenon/core/internal/op_entry.h"
#include "tenon/elementwise/internal/elementwise_op.h"

namespace tenon::internal {

// One call, as such a backend gets it. The arguments have any strides and dtypes.
struct ProgramCall {
  const KernelContext& ctx;
  const Program& program;
  absl::Span<const Operand> arguments;
  Tensor* out;
  DType key;
  // Whether a zero in the tensor arguments[1] is bad data.
  bool checks_divisor;
};

// The op's name, in storage that lasts as long as the process.
inline const char* NameOf(const ProgramCall& call) {
  return call.ctx.op()
      .name()
      .data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a std::string.
}

struct ProgramBackend {
  // All but the op and its kernels.
  KernelFamily family;
  std::function<absl::Status(const ProgramCall&)> run;
  std::function<size_t(const ProgramCall&)> scratch_bytes = nullptr;
  // What a small build keeps of tenon's own ops: see build_selection.h.
  std::string_view built_ops = {};
  std::string_view built_dtypes = {};
  // The ops that its plug-in has other kernels for, by name.
  std::vector<std::pair<std::string, DType>> taken_keys = {};
};

template <typename Context>
KernelFamily FamilyOf(Backend<Context> backend, SourceLocation location = SourceLocation::Here()) {
  return {"",         backend.name, Context::kDeviceKind,    backend.preference,
          kAnyLayout, location,     backend.takes_every_call};
}

struct ElementwiseAdditions {
  std::vector<std::shared_ptr<const ElementwiseOp>> ops = {};
  std::vector<ProgramBackend> backends = {};
};

// Registers both, or on failure neither.
absl::Status AddAll(ElementwiseAdditions elementwise, Additions others);

// Before main, where an error has no caller: see RegistrationStatus.
void AddStatically(ElementwiseAdditions elementwise, Additions others = {});
// Calls of `op`, which may be empty, then fail with it.
void KeepFault(std::string_view op, const absl::Status& fault);
void DefineStatically(const TenonElementwiseOp& definition, const BuiltInParts* built_in);

struct StaticProgramBackend {
  StaticProgramBackend(ProgramBackend backend) {
    AddStatically({.backends = {std::move(backend)}});
  }
};

// What runs `kernel`, if that is one of the kernels made here. It lasts as long as the process.
const ProgramBackend* FindProgramBackend(const Kernel& kernel);

// It lasts as long as the process. Null for an op that was declared in another way.
const ElementwiseOp* FindElementwiseOp(const Op& op);

}  // namespace tenon::internal
