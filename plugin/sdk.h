// Writing a plug-in in C++20. It is headers alone, over c_api.h, and needs no Abseil:
//
//   template <typename T>
//   Status ScaleKernel(const Context& ctx, const Tensor& x, double factor, Output* out);
//
//   constexpr tenon::sdk::Backend kMine{.name = "mine", .device_kind = "cpu"};
//   TENON_SDK_DECLARE_OP("scale(x, factor: double = 1.0) -> out", InferScale).Doc("x * factor.");
//   TENON_SDK_REGISTER_KERNEL(scale, kMine, TENON_CONTIGUOUS, ScaleKernel, float, double);
//   TENON_SDK_PLUGIN();  // In one file.
//
// A kernel's parameters after the context are deduced, and checked against the op when it loads:
//
//   const Tensor&    an input. An operand taken this way arrives as a tensor of the key's dtype.
//   const Tensor*    an optional input
//   const Operand&   an operand as it comes
//   TensorList       a list of tensors
//   bool, int, int64_t, float, double, Scalar, std::string_view, DType, IntSpan, or a std::optional
//                    of one: an attribute
//   const PoolWindow&, const TenonComparisonPlan&, const TenonEdgeComparison&
//                    the op's geometry; the attributes may then be left out
//   Output*          an output
//
// A shape function's are the same, with TensorMeta for Tensor and no geometry.
#pragma once

#include "tenon/plugin/sdk/internal/parameters.h"
#include "tenon/plugin/sdk/tape.h"

#pragma GCC visibility push(hidden)
namespace tenon::sdk {

struct Backend {
  const char* name;
  const char* device_kind;
  // Among a device's backends, the highest is tried first; `cpu` has 100.
  int preference = 0;
  // Each of its kernels is exact, unless it says otherwise: see TenonKernel::exact.
  bool exact = false;
};

namespace internal {

// The plug-in's registrations, as a list that static initialisers make and loading walks.
class Registration {
 public:
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  template <typename Description>
  Registration(const Description& description) : next_(std::exchange(first, this)) {
    static_assert(std::is_trivially_copyable_v<Description> && sizeof(Description) <= kMostBytes);
    new (description_.data()) Description(description);
    add_ = [](const void* stored, TenonRegistrar* registrar) {
      std::launder(static_cast<const Description*>(stored))->AddTo(registrar);
    };
  }

  static TenonError* Load(const TenonApi* table, TenonRegistrar* registrar) {
    api = table;
    return Guarded([&] {
      for (const Registration* each = first; each != nullptr; each = each->next_) {
        each->add_(each->description_.data(), registrar);
      }
      return OkStatus();
    });
  }

 private:
  static constexpr size_t kMostBytes = 640;
  static inline const Registration* first = nullptr;

  const Registration* next_;
  void (*add_)(const void*, TenonRegistrar*);
  alignas(std::max_align_t) std::array<char, kMostBytes> description_;
};

template <auto kFunction>
TenonError* Run(void* /*state*/, const TenonCall* call) {
  using Own = decltype(ParametersOf(kFunction));
  constexpr bool kReturnsStatus = std::is_same_v<decltype(Own::Call(kFunction, *call)), Status>;
  static_assert(kReturnsStatus, "a kernel or a shape function returns tenon::sdk::Status");
  if constexpr (kReturnsStatus) return Guarded([&] { return Own::Call(kFunction, *call); });
  return nullptr;
}

template <Status (*kRule)(Tape&)>
TenonError* RunRule(void* /*state*/, TenonTape* given) {
  Tape tape(*given);
  return Guarded([&] { return kRule(tape); });
}

template <TenonDType kDType, auto kKernel>
struct Instance {
  static void AddTo(TenonRegistrar* registrar, TenonKernel kernel) {
    const Message signature = decltype(ParametersOf(kKernel))::Signature();
    kernel.dtype = kDType;
    kernel.signature = signature.c_str();
    kernel.run = Run<kKernel>;
    Api().add_kernel(registrar, &kernel);
  }
};

template <typename... Instances>
class KernelSet {
 public:
  KernelSet(const char* op, Backend backend, TenonLayout layout, const char* file, int line) {
    kernel_.struct_size = sizeof(kernel_);
    kernel_.op = op;
    kernel_.backend = backend.name;
    kernel_.device_kind = backend.device_kind;
    kernel_.preference = backend.preference;
    kernel_.exact = backend.exact;
    kernel_.layout = layout;
    kernel_.file = file;
    kernel_.line = line;
  }

  // Takes the place of any kernel with the same key.
  KernelSet& Override() {
    kernel_.overrides = true;
    return *this;
  }

  // See TenonKernel::exact.
  KernelSet& Exact(bool exact = true) {
    kernel_.exact = exact;
    return *this;
  }

  // See TenonKernel::revision.
  KernelSet& Revision(int revision) {
    kernel_.revision = revision;
    return *this;
  }

  // See TenonKernel::scratch_bytes. kBytes has the kernel's parameters, and must not throw.
  template <auto kBytes>
  KernelSet& Scratch() {
    kernel_.scratch_bytes = [](void* /*state*/, const TenonCall* call) noexcept -> size_t {
      return decltype(ParametersOf(kBytes))::Call(kBytes, *call);
    };
    return *this;
  }

  void AddTo(TenonRegistrar* registrar) const { (Instances::AddTo(registrar, kernel_), ...); }

 private:
  TenonKernel kernel_{};
};

template <typename... Types, typename Instantiate>
KernelSet<Instance<kDTypeOf<Types>, Instantiate().template operator()<Types>()>...> MakeKernelSet(
    Instantiate /*instantiate*/, const auto&... arguments) {
  return {arguments...};
}

template <auto kRun>
class ProgramKernel {
 public:
  ProgramKernel(Backend backend, const char* file, int line)
      : kernel_{sizeof(kernel_),
                backend.name,
                backend.device_kind,
                backend.preference,
                Run,
                nullptr,
                nullptr,
                file,
                line} {}

  // See TenonKernel::scratch_bytes. kBytes has the kernel's parameters, and must not throw.
  template <auto kBytes>
  ProgramKernel& Scratch() {
    kernel_.scratch_bytes = [](void* /*state*/, const TenonCall* call,
                               const TenonProgram* program) noexcept -> size_t {
      return Call(kBytes, *call, *program);
    };
    return *this;
  }

  void AddTo(TenonRegistrar* registrar) const { Api().add_program_kernel(registrar, &kernel_); }

 private:
  static auto Call(auto function, const TenonCall& call, const TenonProgram& program) {
    Output out(call, 0);
    return function(Context(call), program, &out);
  }

  static TenonError* Run(void* /*state*/, const TenonCall* call, const TenonProgram* program) {
    return Guarded([&] { return Call(kRun, *call, *program); });
  }

  TenonProgramKernel kernel_;
};

template <auto kInfer>
class OpDeclaration {
 public:
  explicit OpDeclaration(const char* declaration) {
    op_.struct_size = sizeof(op_);
    op_.declaration = declaration;
    op_.infer = Run<kInfer>;
  }

  OpDeclaration& Doc(const char* text) {
    op_.doc = text;
    return *this;
  }

  // See TenonOp::elementwise.
  OpDeclaration& Elementwise() {
    op_.elementwise = true;
    return *this;
  }

  // Each takes a function `Status (Tape&)`: see sdk/tape.h.
  template <auto kRule>
  OpDeclaration& Composite() {
    op_.composite = RunRule<kRule>;
    return *this;
  }
  template <auto kRule>
  OpDeclaration& Gradient() {
    op_.gradient = RunRule<kRule>;
    return *this;
  }

  // See TenonOp::cases.
  OpDeclaration& Cases(const char* cases) {
    op_.cases = cases;
    return *this;
  }

  OpDeclaration& Ulps(int ulps, double absolute = 0) {
    op_.ulps = ulps;
    op_.absolute_tolerance = absolute;
    return *this;
  }

  void AddTo(TenonRegistrar* registrar) const {
    const Message signature = decltype(ParametersOf(kInfer))::Signature();
    TenonOp op = op_;
    op.infer_signature = signature.c_str();
    Api().add_op(registrar, &op);
  }

 private:
  TenonOp op_{};
};

}  // namespace internal
}  // namespace tenon::sdk
#pragma GCC visibility pop

#define TENON_INTERNAL_SDK_NAME(counter) tenon_registration_##counter
#define TENON_INTERNAL_SDK_REGISTRATION ::tenon::sdk::internal::Registration
#define TENON_INTERNAL_SDK_REGISTER(counter) \
  [[maybe_unused]] static const TENON_INTERNAL_SDK_REGISTRATION TENON_INTERNAL_SDK_NAME(counter)

// OpDeclaration's options chain onto it.
#define TENON_SDK_DECLARE_OP(declaration, infer) \
  TENON_INTERNAL_SDK_REGISTER(__COUNTER__) =     \
      ::tenon::sdk::internal::OpDeclaration<infer>(declaration)

// .Override(), .Exact(), .Revision(number) and .Scratch<Function>() chain onto it.
// NOLINTBEGIN(bugprone-macro-parentheses): `kernel` names a template.
#define TENON_SDK_REGISTER_KERNEL(op, backend, layout, kernel, ...)                              \
  TENON_INTERNAL_SDK_REGISTER(__COUNTER__) = ::tenon::sdk::internal::MakeKernelSet<__VA_ARGS__>( \
      []<typename TenonType>() { return &kernel<TenonType>; }, #op, backend, layout, __FILE__,   \
      __LINE__)
// NOLINTEND(bugprone-macro-parentheses)

// One function for every elementwise op: Status Run(const Context&, const TenonProgram&, Output*).
// It finds the program's arguments with Context::input. .Scratch<Function>() chains onto it.
#define TENON_SDK_REGISTER_PROGRAM_KERNEL(backend, run) \
  TENON_INTERNAL_SDK_REGISTER(__COUNTER__) =            \
      ::tenon::sdk::internal::ProgramKernel<run>(backend, __FILE__, __LINE__)

#define TENON_SDK_PLUGIN() \
  TENON_PLUGIN(::tenon::sdk::internal::Registration::Load) static_assert(true)
