#pragma once

#include <string_view>

#include "tenon/core/cpu_context.h"

namespace tenon {

// A family of kernels for one kind of device, which its context type names. Defining the constant
// is all that a new backend takes:
//
//   inline constexpr tenon::Backend<tenon::CpuContext> kMine{"mine", 200};
template <typename ContextType>
struct Backend {
  using Context = ContextType;

  std::string_view name;
  // Among a device's backends, the highest is tried first; see also SetBackendPreference. Below
  // zero it is a last resort, tried after the kernels that need a layout transform.
  int preference = 0;
  // Its kernels never decline, so a prepared call keeps no scratch for the backends behind it.
  bool takes_every_call = false;
  // Each of its kernels is exact, unless it says otherwise: see KernelSet::Exact.
  bool exact = false;
};

inline constexpr Backend<CpuContext> kCpu{"cpu", 100, /*takes_every_call=*/true};

// What the factory files a kernel under, within its op.
struct KernelKey {
  std::string_view backend;
  Layout layout = Layout::kAny;
  DType dtype = DType::kFloat32;

  friend bool operator==(const KernelKey&, const KernelKey&) = default;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const KernelKey& key) {
    sink.Append(absl::StrCat("(", key.backend, ", ", key.layout, ", ", key.dtype, ")"));
  }
};

}  // namespace tenon
