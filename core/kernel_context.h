#pragma once

#include "tenon/core/device_context.h"
#include "tenon/core/op.h"
#include "tenon/core/operand.h"

namespace tenon {

// One call's arguments, as every kernel gets them. The registration macro unpacks them into a
// kernel's typed parameters; a kernel whose only parameter is `const KernelContext&` reads them
// here.
class KernelContext {
 public:
  KernelContext(const Op& op, const DeviceContext& device_context, absl::Span<const Operand> inputs,
                absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                const void* geometry)
      : op_(op),
        device_context_(device_context),
        inputs_(inputs),
        attributes_(attributes),
        outputs_(outputs),
        geometry_(geometry) {}

  const Op& op() const { return op_; }
  const DeviceContext& device_context() const { return device_context_; }

  // In the order of the op's declaration. Each attribute has exactly its declared type.
  absl::Span<const Operand> inputs() const { return inputs_; }
  absl::Span<const Attribute> attributes() const { return attributes_; }
  Tensor* output(size_t index) const { return outputs_[index]; }

  // The attribute called `name`. Asking for another type than the declared one is an error.
  template <typename T>
  absl::StatusOr<T> Attr(std::string_view name) const {
    TENON_ASSIGN_OR_RETURN(const Attribute* attribute, Find(name, kAttributeTypeOf<T>));
    return T(*attribute->GetIf<T>());
  }

  // What the op's infermeta function resolved, if anything.
  const void* geometry_storage() const { return geometry_; }

 private:
  absl::StatusOr<const Attribute*> Find(std::string_view name, AttributeType type) const;

  const Op& op_;
  const DeviceContext& device_context_;
  absl::Span<const Operand> inputs_;
  absl::Span<const Attribute> attributes_;
  absl::Span<Tensor* const> outputs_;
  const void* geometry_;
};

}  // namespace tenon
