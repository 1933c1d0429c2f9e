// Registering a kernel, from tenon's own files or from a user's:
//
//   template <typename T>
//   absl::Status ScaleKernel(const CpuContext& ctx, const Tensor& x, double factor, Tensor* out);
//
//   TENON_REGISTER_KERNEL(scale, kCpu, kContiguous, ScaleKernel, float, double);
//
// The kernel is a template on <T> or on <T, Context>. Its parameters after the context are deduced
// and checked against the op's declaration:
//
//   const Tensor&    an input. An operand taken this way arrives as a tensor of the key's dtype.
//   const Tensor*    an optional input
//   const Operand&   an operand as it comes: a scalar, or a tensor of any dtype
//   absl::Span<const Operand>   a list of tensors
//   an attribute's type, or std::optional of it
//   const G&         the geometry that infermeta resolved; the attributes may then be left out
//   Tensor*          an output, allocated already
//
// Under kContiguous or kChannelsLast every tensor arrives in that layout. Under kAnyLayout inputs
// have any strides, and outputs are dense in their inferred layout unless the op is elementwise.
// A kernel is not called when its outputs are all empty. It may return Decline(reason).
#pragma once

#include <vector>

#include "tenon/core/internal/build_selection.h"
#include "tenon/core/internal/signature.h"
#include "tenon/core/kernel_key.h"

namespace tenon {
namespace internal {

struct StaticKernels;

// A kernel template's instances for one op, backend and layout.
struct KernelFamily {
  std::string_view op;
  std::string_view backend;
  std::string_view device_kind;
  int preference = 0;
  Layout layout = Layout::kAny;
  SourceLocation location{};
  bool takes_every_call = false;
  bool overrides = false;
  std::vector<std::pair<DType, Erased<absl::Status, const KernelContext>>> kernels = {};
  Erased<size_t, const KernelContext> scratch_bytes = {};
  Erased<std::string_view, const KernelContext> variant = {};
  int64_t revision = 0;
  bool exact = false;
};

absl::Status RegisterFamily(const KernelFamily& family);

// Registers before main, where an error has no caller: see RegistrationStatus.
void RegisterFamilyStatically(const KernelFamily& family);

}  // namespace internal

// What TENON_KERNELS gives. Its options chain onto either macro.
template <typename Context>
class KernelSet {
 public:
  KernelSet(std::string_view op, Backend<Context> backend, Layout layout,
            SourceLocation location = SourceLocation::Here())
      : family_{op,     backend.name, Context::kDeviceKind,    backend.preference,
                layout, location,     backend.takes_every_call} {
    family_.exact = backend.exact;
  }

  template <typename Function>
  KernelSet& Add(DType dtype, Function* kernel) {
    auto erased = internal::EraseKernel<Context>(kernel);
    constexpr bool kReturnsStatus =
        std::is_same_v<decltype(erased), internal::Erased<absl::Status, const KernelContext>>;
    static_assert(kReturnsStatus, "a kernel returns absl::Status");
    if constexpr (kReturnsStatus) family_.kernels.emplace_back(dtype, std::move(erased));
    return *this;
  }

  // Takes the place of any kernel with the same key, whichever is registered first.
  KernelSet& Override() {
    family_.overrides = true;
    return *this;
  }

  // Promises the reference's bits in any call that asks for exact results, whatever the layout and
  // the thread count. Such calls pass over every other kernel.
  KernelSet& Exact(bool exact = true) {
    family_.exact = exact;
    return *this;
  }

  // The revision of the op that the kernel was written for; 0 is the op as first released. A call
  // that needs a later one passes the kernel over.
  KernelSet& Revision(int revision) {
    family_.revision = revision;
    return *this;
  }

  // Tells prepared calls how much scratch the kernel takes: the sum of each piece's
  // ScratchFootprint. `bytes` has a kernel's parameters, but its tensors hold no data.
  template <typename Function>
  KernelSet& Scratch(Function* bytes) {
    family_.scratch_bytes = internal::EraseKernel<Context>(bytes);
    return *this;
  }

  // Tells `explain` which of its algorithms the kernel would use. `name` has a kernel's parameters,
  // but its tensors hold no data, and it returns a std::string_view of a constant.
  template <typename Function>
  KernelSet& Variant(Function* name) {
    family_.variant = internal::EraseKernel<Context>(name);
    return *this;
  }

  // Registers at run time, even while other threads dispatch. On failure nothing changes.
  absl::Status Register() const { return internal::RegisterFamily(family_); }

 private:
  friend struct internal::StaticKernels;

  internal::KernelFamily family_;
};

namespace internal {

// Takes the place of a KernelSet that a small build leaves out, so that nothing refers to its code.
struct LeftOutKernels {
  LeftOutKernels& Override() { return *this; }
  LeftOutKernels& Exact(bool /*exact*/ = true) { return *this; }
  LeftOutKernels& Revision(int /*revision*/) { return *this; }
  LeftOutKernels& Scratch(const auto& /*bytes*/) { return *this; }
  LeftOutKernels& Variant(const auto& /*name*/) { return *this; }
};

struct StaticKernels {
  StaticKernels(const LeftOutKernels& /*none*/) {}
  template <typename Context>
  StaticKernels(const KernelSet<Context>& kernels) {
    RegisterFamilyStatically(kernels.family_);
  }
};

// Can be called with a function, and not with a function template.
template <typename Any, typename Function>
void TakesFunction(Any* any, Function* function);

template <uint32_t kKept, typename T>
inline constexpr bool kIsKept = ((kKept >> static_cast<int>(kDTypeOf<T>)) & 1) != 0;

template <uint32_t kKept, typename T, typename Context, typename Instantiate>
void AddIfKept(KernelSet<Context>& kernels, Instantiate instantiate) {
  // The lambda's arguments are only there to carry its types, which is the form that nvcc takes.
  if constexpr (kIsKept<kKept, T> && std::is_invocable_v<Instantiate, T*>) {
    kernels.Add(kDTypeOf<T>, instantiate(static_cast<T*>(nullptr)));
  } else if constexpr (kIsKept<kKept, T>) {
    static_assert(std::is_invocable_v<Instantiate, T*, Context*>,
                  "a kernel is a template on <typename T> or on <typename T, typename Context>");
    kernels.Add(kDTypeOf<T>, instantiate(static_cast<T*>(nullptr), static_cast<Context*>(nullptr)));
  }
}

template <uint32_t kKept, typename... Types, typename Context, typename Instantiate>
auto Instances(std::string_view op, Backend<Context> backend, Layout layout,
               SourceLocation location, Instantiate instantiate) {
  if constexpr (!(kIsKept<kKept, Types> && ...)) NoteLeftOut(op);
  if constexpr ((kIsKept<kKept, Types> || ...)) {
    KernelSet<Context> kernels(op, backend, layout, location);
    (AddIfKept<kKept, Types>(kernels, instantiate), ...);
    return kernels;
  } else {
    return LeftOutKernels();
  }
}

}  // namespace internal
}  // namespace tenon

// The same arguments as TENON_REGISTER_KERNEL, as an expression: TENON_KERNELS(...).Register().
// `kernel` names a template, and the using-directive lets kCpu and kAnyLayout go unqualified.
// NOLINTBEGIN(bugprone-macro-parentheses, google-build-using-namespace)
#define TENON_KERNELS(op, backend, layout, kernel, ...)                                            \
  [] {                                                                                             \
    using namespace ::tenon;                                                                       \
    const auto tenon_is_function =                                                                 \
        [](auto* tenon_any) -> decltype(::tenon::internal::TakesFunction(tenon_any, kernel)) {};   \
    static_assert(!std::is_invocable_v<decltype(tenon_is_function), int*>,                         \
                  "a kernel is a template: write `template <typename T>` before " #kernel);        \
    return ::tenon::internal::Instances<                                                           \
        ::tenon::internal::KeptDTypes(#op, TENON_INTERNAL_BUILT_OPS, TENON_INTERNAL_BUILT_DTYPES), \
        __VA_ARGS__>(#op, backend, layout, {__FILE__, __LINE__},                                   \
                     []<typename... TenonArguments>(                                               \
                         TenonArguments*...) -> decltype(&kernel<TenonArguments...>) {             \
                       return &kernel<TenonArguments...>;                                          \
                     });                                                                           \
  }()
// NOLINTEND(bugprone-macro-parentheses, google-build-using-namespace)

#define TENON_REGISTER_KERNEL(op, backend, layout, kernel, ...)                         \
  [[maybe_unused]] static const ::tenon::internal::StaticKernels TENON_INTERNAL_CONCAT( \
      tenon_kernels_, __COUNTER__) = TENON_KERNELS(op, backend, layout, kernel, __VA_ARGS__)
