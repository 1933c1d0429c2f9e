// What the ATen mappings declare alike.
#pragma once

#include "tenon/ops/dialects/internal/layers.h"

namespace tenon::internal {

inline void OfSelf(MappingDeclaration& op) {
  op.Overloads({"default"}).Input("self").Becomes("x").Output("result");
}

// Where a result lies and how is tenon's to choose.
inline void TensorOptions(MappingDeclaration& op) {
  op.OptionalAttr<DType>("dtype").IgnoredAttrs(
      {"layout", "device", "pin_memory", "memory_format", "non_blocking"});
}

// The first input, in the dtype that the call asks for, if any.
inline Computed InAskedDType(const HostCall& call) {
  return call.Has("dtype") ? In(call).As(call.Attr<DType>("dtype")) : In(call);
}

inline int64_t DimOf(const HostCall& call) { return call.Attr<int64_t>("dim"); }

}  // namespace tenon::internal
