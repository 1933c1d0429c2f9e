#include "tenon/core/kernel_context.h"

namespace tenon {

absl::StatusOr<const Attribute*> KernelContext::Find(std::string_view name,
                                                     AttributeType type) const {
  const int index = op_.FindAttribute(name);
  if (index < 0) return InvalidArgument("there is no attribute '", name, "' in ", op_.Signature());
  const Attribute& attribute = attributes_[index];
  if (attribute.type() != type) {
    return InvalidArgument("attribute ", name, " is ", Name(attribute.type()), " (",
                           attribute.ToString(), "), but the kernel asked for ", Name(type));
  }
  return &attribute;
}

}  // namespace tenon
