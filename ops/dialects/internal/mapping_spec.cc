#include "tenon/ops/dialects/internal/mapping_spec.h"

#include <algorithm>
#include <utility>

namespace tenon::internal {
namespace {

template <typename Argument>
int PositionOf(const std::vector<Argument>& arguments, std::string_view name) {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  return found == arguments.end() ? -1 : static_cast<int>(found - arguments.begin());
}

std::string Described(const HostAttribute& attribute) {
  if (!attribute.default_value) return absl::StrCat(attribute.name, ": ", Name(attribute.type));
  if (attribute.default_value->type() == AttributeType::kNone) {
    return absl::StrCat(attribute.name, "?: ", Name(attribute.type));
  }
  return absl::StrCat(attribute.name, ": ", Name(attribute.type), " = ",
                      attribute.default_value->ToString());
}

}  // namespace

int MappingSpec::FindInput(std::string_view name) const { return PositionOf(inputs, name); }
int MappingSpec::FindAttribute(std::string_view name) const { return PositionOf(attributes, name); }

bool MappingSpec::Ignores(std::string_view name) const {
  return std::ranges::find(ignored, name) != ignored.end();
}

const HostInput* MappingSpec::InputAt(size_t index) const {
  if (index < inputs.size()) return &inputs[index];
  return !inputs.empty() && inputs.back().variadic ? &inputs.back() : nullptr;
}

std::string MappingSpec::InputName(size_t index) const {
  const HostInput* input = InputAt(index);
  if (input == nullptr) return absl::StrCat("input ", index);
  return input->variadic ? absl::StrCat(input->name, "_", index + 1 - inputs.size()) : input->name;
}

std::string MappingSpec::Signature(std::string_view name) const {
  std::string text = absl::StrCat(name, "(");
  std::string_view comma;
  for (const HostInput& input : inputs) {
    if (input.holds_attribute) continue;
    absl::StrAppend(&text, std::exchange(comma, ", "), input.name, input.optional ? "?" : "",
                    input.variadic ? "..." : "");
  }
  for (const HostAttribute& attribute : attributes) {
    if (!attribute.fixed) absl::StrAppend(&text, std::exchange(comma, ", "), Described(attribute));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? ") -> " : ", ", outputs[i],
                    std::cmp_less(i, required_outputs) ? "" : "?");
  }
  return has_variadic_output ? text + "..." : text;
}

}  // namespace tenon::internal
