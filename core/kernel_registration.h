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
                layout, location,     backend.takes_every_call} {}

  template <typename Function>
  KernelSet& Add(DType dtype, Function* kernel) {
    family_.kernels.emplace_back(dtype, internal::EraseKernel<Context>(kernel));
    return *this;
  }

  // Takes the place of any kernel with the same key, whichever is registered first.
  KernelSet& Override() {
    family_.overrides = true;
    return *this;
  }

  // Tells prepared calls how much scratch the kernel takes: the sum of each piece's
  // ScratchFootprint. `bytes` has a kernel's parameters, but its tensors hold no data.
  template <typename Function>
  KernelSet& Scratch(Function* bytes) {
    family_.scratch_bytes = internal::EraseKernel<Context>(bytes);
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
  LeftOutKernels& Scratch(const auto& /*bytes*/) { return *this; }
};

struct StaticKernels {
  StaticKernels(const LeftOutKernels& /*none*/) {}
  template <typename Context>
  StaticKernels(const KernelSet<Context>& kernels) {
    RegisterFamilyStatically(kernels.family_);
  }
};

template <uint32_t kKept, typename T>
inline constexpr bool kIsKept = ((kKept >> static_cast<int>(kDTypeOf<T>)) & 1) != 0;

template <uint32_t kKept, typename T, typename Context, typename Instantiate>
void AddIfKept(KernelSet<Context>& kernels, Instantiate instantiate) {
  if constexpr (kIsKept<kKept, T>) {
    kernels.Add(kDTypeOf<T>, instantiate.template operator()<T, Context>());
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
    return ::tenon::internal::Instances<                                                           \
        ::tenon::internal::KeptDTypes(#op, TENON_INTERNAL_BUILT_OPS, TENON_INTERNAL_BUILT_DTYPES), \
        __VA_ARGS__>(#op, backend, layout, {__FILE__, __LINE__},                                   \
                     []<typename TenonType, typename TenonContext>() {                             \
                       if constexpr (requires { &kernel<TenonType>; }) {                           \
                         return &kernel<TenonType>;                                                \
                       } else {                                                                    \
                         return &kernel<TenonType, TenonContext>;                                  \
                       }                                                                           \
                     });                                                                           \
  }()
// NOLINTEND(bugprone-macro-parentheses, google-build-using-namespace)

#define TENON_REGISTER_KERNEL(op, backend, layout, kernel, ...)                         \
  [[maybe_unused]] static const ::tenon::internal::StaticKernels TENON_INTERNAL_CONCAT( \
      tenon_kernels_, __COUNTER__) = TENON_KERNELS(op, backend, layout, kernel, __VA_ARGS__)
