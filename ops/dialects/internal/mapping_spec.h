// What a MappingDeclaration gathers.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tenon/core/attribute.h"
#include "tenon/core/source_location.h"
#include "tenon/core/tensor.h"

namespace tenon {

class HostCall;

namespace internal {

class MappingRunner;
struct StaticMapping;

struct HostInput {
  std::string name;
  bool is_operand = false;
  bool optional = false;
  bool variadic = false;
  bool or_attribute = false;
  // It is another way to give the attribute of its name.
  bool holds_attribute = false;
};

struct HostAttribute {
  std::string name;
  AttributeType type = AttributeType::kNone;
  // Unset for one that every call must give, and of type kNone for an optional one.
  std::optional<Attribute> default_value = std::nullopt;
  bool fixed = false;
};

struct Renaming {
  std::string tenon_name;
  std::string host_name;
};

struct MappingSpec {
  // Positions by name, or -1.
  int FindInput(std::string_view name) const;
  int FindAttribute(std::string_view name) const;
  bool Ignores(std::string_view name) const;

  // What takes the input at `index` of a call, or null.
  const HostInput* InputAt(size_t index) const;
  std::string InputName(size_t index) const;

  std::string Signature(std::string_view name) const;

  std::string dialect;
  std::vector<std::string> names;
  std::vector<std::string> prefixes;
  std::vector<std::string> overloads;
  std::vector<HostInput> inputs;
  std::vector<HostAttribute> attributes;
  std::vector<std::string> ignored;
  std::vector<Renaming> renamings;
  std::vector<std::string> outputs;
  int required_outputs = 0;
  bool has_variadic_output = false;
  std::function<absl::StatusOr<std::vector<Tensor>>(const HostCall&)> function;
  bool overrides = false;
  SourceLocation location{};
  // What was wrong with the order of the declaration's steps, if anything.
  std::string flaw;
};

}  // namespace internal
}  // namespace tenon
