#include "tenon/ops/dialects/mapping.h"

#include <algorithm>
#include <utility>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/op_entry.h"
#include "tenon/ops/dialects/internal/registry.h"

namespace tenon {

const Tensor& HostCall::tensor(size_t index) const {
  static const auto* const undefined = new Tensor;
  const Tensor* given = index < inputs_.size() ? inputs_[index].tensor() : nullptr;
  return given != nullptr ? *given : *undefined;
}

std::string HostCall::input_name(size_t index) const { return spec_.InputName(index); }

bool HostCall::Has(std::string_view name) const {
  const int index = spec_.FindAttribute(name);
  return index >= 0 && attributes_[index].type() != AttributeType::kNone;
}

const Attribute* HostCall::Find(std::string_view name, AttributeType type) const {
  const int index = spec_.FindAttribute(name);
  if (index >= 0 && spec_.attributes[index].type == type) {
    return attributes_[index].type() == type ? &attributes_[index] : nullptr;
  }
  misuse_.Update(absl::FailedPreconditionError(
      absl::StrCat("the mapping at ", spec_.location, " reads attribute ", name, " as ", Name(type),
                   ", but does not declare it so")));
  return nullptr;
}

MappingDeclaration::MappingDeclaration(std::string_view dialect, std::string_view name,
                                       SourceLocation location) {
  spec_.dialect = dialect;
  spec_.names.emplace_back(name);
  spec_.location = location;
}

// Out of line, or each use of the macro would hold a copy.
MappingDeclaration::MappingDeclaration(const MappingDeclaration& other) = default;
MappingDeclaration& MappingDeclaration::operator=(const MappingDeclaration& other) = default;
MappingDeclaration::~MappingDeclaration() = default;

MappingDeclaration& MappingDeclaration::Alias(std::string_view name) {
  spec_.names.emplace_back(name);
  return *this;
}

MappingDeclaration& MappingDeclaration::DialectPrefix(std::string_view prefix) {
  spec_.prefixes.emplace_back(prefix);
  return *this;
}

MappingDeclaration& MappingDeclaration::Overloads(
    std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) spec_.overloads.emplace_back(suffix);
  return *this;
}

MappingDeclaration& MappingDeclaration::Input(std::string_view name) {
  if (!spec_.inputs.empty() && spec_.inputs.back().variadic) {
    spec_.flaw = "an input follows a variadic one";
  }
  if (std::ranges::count(spec_.inputs, name, &internal::HostInput::name) != 0) {
    spec_.flaw = absl::StrCat(name, " is declared twice");
  }
  last_argument_ = name;
  spec_.inputs.push_back({last_argument_});
  return *this;
}

MappingDeclaration& MappingDeclaration::OperandInput(std::string_view name) {
  return Input(name).MarkInput(&internal::HostInput::is_operand, "OperandInput");
}

MappingDeclaration& MappingDeclaration::MarkInput(bool internal::HostInput::* flag,
                                                  std::string_view modifier) {
  if (spec_.inputs.empty() || spec_.inputs.back().name != last_argument_) {
    spec_.flaw = absl::StrCat(modifier, " does not follow an input");
  } else {
    spec_.inputs.back().*flag = true;
  }
  return *this;
}

MappingDeclaration& MappingDeclaration::Optional() {
  return MarkInput(&internal::HostInput::optional, "Optional");
}

MappingDeclaration& MappingDeclaration::Variadic() {
  return MarkInput(&internal::HostInput::variadic, "Variadic");
}

MappingDeclaration& MappingDeclaration::OrAttribute() {
  return MarkInput(&internal::HostInput::or_attribute, "OrAttribute");
}

MappingDeclaration& MappingDeclaration::AddAttribute(
    std::string_view name, AttributeType type, const std::optional<Attribute>& default_value) {
  if (type == AttributeType::kNone) spec_.flaw = absl::StrCat(name, " has no attribute's type");
  if (spec_.FindAttribute(name) >= 0) spec_.flaw = absl::StrCat(name, " is declared twice");
  last_argument_ = name;
  spec_.attributes.push_back({last_argument_, type, default_value});
  return *this;
}

MappingDeclaration& MappingDeclaration::OrInput() {
  if (spec_.attributes.empty() || spec_.attributes.back().name != last_argument_) {
    spec_.flaw = "OrInput does not follow an attribute";
    return *this;
  }
  return OperandInput(spec_.attributes.back().name)
      .Optional()
      .MarkInput(&internal::HostInput::holds_attribute, "OrInput");
}

MappingDeclaration& MappingDeclaration::FixedAttr(std::string_view name, const Attribute& value) {
  AddAttribute(name, value.type(), value);
  spec_.attributes.back().fixed = true;
  return *this;
}

MappingDeclaration& MappingDeclaration::IgnoredAttrs(
    std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) spec_.ignored.emplace_back(name);
  return *this;
}

MappingDeclaration& MappingDeclaration::Becomes(std::string_view tenon_name) {
  if (last_argument_.empty()) spec_.flaw = "Becomes does not follow an input or an attribute";
  spec_.renamings.push_back({std::string(tenon_name), last_argument_});
  return *this;
}

MappingDeclaration& MappingDeclaration::Output(std::string_view name) {
  if (std::cmp_less(spec_.required_outputs, spec_.outputs.size())) {
    spec_.flaw = "an output that is not optional follows one that is";
  }
  ++spec_.required_outputs;
  return OptionalOutput(name);
}

MappingDeclaration& MappingDeclaration::OptionalOutput(std::string_view name) {
  last_argument_.clear();  // Or Output("y").Optional() would mark the input before it.
  if (spec_.has_variadic_output && !spec_.outputs.empty()) {
    spec_.flaw = "an output follows a variadic one";
  }
  spec_.outputs.emplace_back(name);
  return *this;
}

MappingDeclaration& MappingDeclaration::VariadicOutput(std::string_view name) {
  if (!spec_.outputs.empty()) spec_.flaw = "a variadic output follows another";
  spec_.has_variadic_output = true;
  return Output(name);
}

MappingDeclaration& MappingDeclaration::Map(
    std::function<absl::StatusOr<Tensor>(const HostCall&)> function) {
  if (function == nullptr) return *this;
  return Map([function = std::move(function)](
                 const HostCall& call) -> absl::StatusOr<std::vector<Tensor>> {
    TENON_ASSIGN_OR_RETURN(Tensor output, function(call));
    return std::vector{std::move(output)};
  });
}

MappingDeclaration& MappingDeclaration::Map(
    std::function<absl::StatusOr<std::vector<Tensor>>(const HostCall&)> function) {
  spec_.function = std::move(function);
  return *this;
}

MappingDeclaration& MappingDeclaration::Override() {
  spec_.overrides = true;
  return *this;
}

absl::Status MappingDeclaration::Register() const {
  return internal::NoThrow([&] { return internal::AddMapping(spec_, /*keep_fault=*/false); });
}

internal::StaticMapping::StaticMapping(const MappingDeclaration& declaration) {
  const absl::Status status = AddMapping(declaration.spec_, /*keep_fault=*/true);
  if (status.ok()) return;
  const std::scoped_lock lock(OpEntry::RegistryMutex());
  OpEntry::OtherFaults().emplace_back(status.message());
}

}  // namespace tenon
