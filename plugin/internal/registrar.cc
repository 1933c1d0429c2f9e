#include "tenon/plugin/internal/registrar.h"

#include <dlfcn.h>

#include "absl/strings/ascii.h"
#include "tenon/plugin/internal/adapters.h"
#include "tenon/plugin/internal/c_values.h"
#include "tenon/plugin/internal/call_frame.h"
#include "tenon/plugin/internal/declaration_text.h"
#include "tenon/plugin/internal/lowering.h"
#include "tenon/plugin/internal/tape_adapter.h"

namespace tenon::internal {
namespace {

// What a registration points into. Its functions hold it, so it lasts as long as they do.
struct Kept {
  absl::Status ParseSignatureText(const char* text) {
    signature_text = ReadString(text);
    absl::StatusOr<std::vector<Parameter>> parsed = ParseSignature(signature_text);
    if (!parsed.ok()) {
      return Prefixed(absl::StrCat("its signature '", signature_text, "'"), parsed.status());
    }
    parameters = *std::move(parsed);
    return absl::OkStatus();
  }

  std::string op;
  std::string backend;
  std::string device_kind;
  std::string file;
  std::string signature_text;
  std::vector<Parameter> parameters;
};

// The library that holds `function`, for want of a source file.
std::string LibraryOf(auto* function) {
  Dl_info place{};
  const bool found = dladdr(reinterpret_cast<void*>(function), &place) != 0;
  return std::string(found ? ReadString(place.dli_fname) : "a plug-in");
}

absl::Status Infer(const TenonOp& op, const std::string& name, InferContext& ctx) {
  TENON_ASSIGN_OR_RETURN(const Op* declared, FindOp(name));
  const CallFrame call(*declared, ctx);
  TENON_RETURN_IF_ERROR(ToStatus(op.infer(op.state, &call)));
  for (size_t i = 0; i < call.output_count; ++i) {
    if (call.outputs[i] != nullptr) continue;
    return absl::InternalError(
        absl::StrCat("its shape function did not set ", declared->outputs()[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<OpDeclaration> DeclarationOf(const TenonOp& op) {
  if (op.infer == nullptr) return InvalidArgument("its shape function is null");
  const auto kept = std::make_shared<Kept>();
  kept->file = LibraryOf(op.infer);
  TENON_ASSIGN_OR_RETURN(OpDeclaration declaration,
                         ParseDeclaration(ReadString(op.declaration), {kept->file.c_str(), 0}));
  kept->op = DeclarationAccess::Name(declaration);
  Signature signature;
  if (op.infer_signature != nullptr) {
    TENON_RETURN_IF_ERROR(kept->ParseSignatureText(op.infer_signature));
    signature = kept->parameters;
    if (!GeometryOf(signature).empty()) return InvalidArgument("it cannot resolve a geometry");
  }
  declaration.Doc(ReadString(op.doc));
  if (op.elementwise) declaration.Elementwise();
  declaration.Ulps(op.ulps, op.absolute_tolerance);
  TENON_RETURN_IF_ERROR(ParseCases(ReadString(op.cases), declaration));
  if (op.gradient != nullptr) declaration.Gradient(AdaptRule(op.gradient, op.state));
  if (op.composite != nullptr) declaration.Composite(AdaptRule(op.composite, op.state));
  DeclarationAccess::SetInfer(
      declaration, {[op, kept](InferContext& ctx) { return Infer(op, kept->op, ctx); }, signature});
  return declaration;
}

absl::StatusOr<KernelFamily> FamilyOf(const TenonKernel& kernel) {
  if (kernel.run == nullptr) return InvalidArgument("its run function is null");
  const auto kept = std::make_shared<Kept>();
  kept->op = ReadString(kernel.op);
  kept->backend = ReadString(kernel.backend);
  kept->device_kind = kernel.device_kind != nullptr ? kernel.device_kind : CpuContext::kDeviceKind;
  kept->file = kernel.file != nullptr ? kernel.file : LibraryOf(kernel.run);
  TENON_RETURN_IF_ERROR(kept->ParseSignatureText(kernel.signature));
  TENON_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(kernel.layout));
  TENON_ASSIGN_OR_RETURN(const DType dtype, ReadDType(kernel.dtype));
  const Signature signature = kept->parameters;
  const GeometryKind geometry = GeometryCalled(GeometryOf(signature));

  KernelFamily family{.op = kept->op,
                      .backend = kept->backend,
                      .device_kind = kept->device_kind,
                      .preference = kernel.preference,
                      .layout = layout,
                      .location = {kept->file.c_str(), kernel.line},
                      .overrides = kernel.overrides,
                      .revision = kernel.revision,
                      .exact = kernel.exact};
  const auto run = [kernel, kept, geometry](const KernelContext& ctx) {
    const CallFrame call(ctx, kernel.dtype, geometry);
    return ToStatus(kernel.run(kernel.state, &call));
  };
  family.kernels.push_back({dtype, {run, signature}});
  if (kernel.scratch_bytes != nullptr) {
    const auto bytes = [kernel, geometry](const KernelContext& ctx) {
      const CallFrame call(ctx, kernel.dtype, geometry);
      return kernel.scratch_bytes(kernel.state, &call);
    };
    family.scratch_bytes = {bytes, signature};
  }
  return family;
}

// Shows `function` the call with the program's arguments as its inputs.
auto CallWithProgram(auto* function, void* state, const ProgramCall& call) {
  const KernelContext ctx(call.ctx.op(), call.ctx.device_context(), call.arguments, {},
                          {&call.out, 1}, nullptr);
  const CallFrame frame(ctx, static_cast<TenonDType>(call.key), GeometryKind::kNone);
  return function(state, &frame, &Lowered(call.program, call.checks_divisor));
}

absl::StatusOr<ProgramBackend> BackendOf(const TenonProgramKernel& kernel) {
  if (kernel.run == nullptr) return InvalidArgument("its run function is null");
  const auto kept = std::make_shared<Kept>();
  kept->backend = ReadString(kernel.backend);
  kept->device_kind = kernel.device_kind != nullptr ? kernel.device_kind : CpuContext::kDeviceKind;
  kept->file = kernel.file != nullptr ? kernel.file : LibraryOf(kernel.run);
  ProgramBackend backend{{"",
                          kept->backend,
                          kept->device_kind,
                          kernel.preference,
                          kAnyLayout,
                          {kept->file.c_str(), kernel.line}},
                         [kernel, kept](const ProgramCall& call) {
                           return ToStatus(CallWithProgram(kernel.run, kernel.state, call));
                         }};
  if (kernel.scratch_bytes != nullptr) {
    backend.scratch_bytes = [kernel](const ProgramCall& call) {
      return CallWithProgram(kernel.scratch_bytes, kernel.state, call);
    };
  }
  return backend;
}

// Reads `given`, and hands it to `add`. A fault is named by `what` and the field `name`.
template <typename T, typename Add>
void Collect(TenonRegistrar* registrar, const T* given, std::string_view what,
             const char* T::* name, const Add& add) noexcept {
  registrar->status.Update(NoThrow([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const T value, ReadSized(given, what));
    const std::string_view text = ReadString(value.*name);
    if (registrar->status.ok())
      registrar->last_op =
          what == "the op" ? absl::StripAsciiWhitespace(text.substr(0, text.find('('))) : "";
    return Guarded(absl::StrCat(what, " '", text, "'"),
                   [&]() -> absl::Status { return add(value, registrar->additions); });
  }));
}

}  // namespace

void AddDeviceRuntime(TenonRegistrar* registrar, const TenonDeviceRuntime* runtime) noexcept {
  Collect(registrar, runtime, "the device runtime", &TenonDeviceRuntime::kind,
          [](const TenonDeviceRuntime& given, Additions& additions) -> absl::Status {
            TENON_ASSIGN_OR_RETURN(std::unique_ptr<DeviceRuntime> adapted, Adapt(given));
            additions.runtimes.push_back({std::string(ReadString(given.kind)), std::move(adapted)});
            return absl::OkStatus();
          });
}

void AddOp(TenonRegistrar* registrar, const TenonOp* op) noexcept {
  Collect(registrar, op, "the op", &TenonOp::declaration,
          [](const TenonOp& given, Additions& additions) -> absl::Status {
            TENON_ASSIGN_OR_RETURN(OpDeclaration declaration, DeclarationOf(given));
            additions.ops.push_back(std::move(declaration));
            return absl::OkStatus();
          });
}

void AddKernel(TenonRegistrar* registrar, const TenonKernel* kernel) noexcept {
  Collect(registrar, kernel, "the kernel", &TenonKernel::op,
          [](const TenonKernel& given, Additions& additions) -> absl::Status {
            TENON_ASSIGN_OR_RETURN(additions.kernels.emplace_back(), FamilyOf(given));
            return absl::OkStatus();
          });
}

void AddElementwiseOp(TenonRegistrar* registrar, const TenonElementwiseOp* op) noexcept {
  Collect(registrar, op, "the op", &TenonElementwiseOp::name,
          [registrar](const TenonElementwiseOp& given, Additions& /*others*/) -> absl::Status {
            TENON_ASSIGN_OR_RETURN(auto defined, ElementwiseOp::Define(given, nullptr));
            registrar->elementwise.ops.push_back(std::move(defined));
            return absl::OkStatus();
          });
}

void AddProgramKernel(TenonRegistrar* registrar, const TenonProgramKernel* kernel) noexcept {
  Collect(registrar, kernel, "the program kernel of", &TenonProgramKernel::backend,
          [registrar](const TenonProgramKernel& given, Additions& /*others*/) -> absl::Status {
            TENON_ASSIGN_OR_RETURN(ProgramBackend backend, BackendOf(given));
            registrar->elementwise.backends.push_back(std::move(backend));
            return absl::OkStatus();
          });
}

void AddLinked(void (*add)(const void*, TenonRegistrar*), const void* state) noexcept {
  NoThrow([&] {
    TenonRegistrar registrar;
    add(state, &registrar);
    absl::Status& status = registrar.status;
    if (status.ok()) status = AddRuntimes(absl::MakeSpan(registrar.additions.runtimes));
    if (status.ok()) {
      AddStatically(std::move(registrar.elementwise), std::move(registrar.additions));
    } else {
      KeepFault(registrar.last_op, status);
    }
    return status;
  }).IgnoreError();
}

}  // namespace tenon::internal
