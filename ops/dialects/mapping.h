// Registering a mapping, which turns one of a host's ops into tenon calls:
//
//   absl::StatusOr<Tensor> Relu(const HostCall& call) {
//     return Clamp(call.tensor(0), 0, call.Attr<double>("ceiling"), call.options());
//   }
//
//   TENON_REGISTER_MAPPING("mine", "Relu")
//       .Input("features").Becomes("x")
//       .Attr<double>("ceiling", 6).Becomes("max")
//       .Output("activations")
//       .Map(Relu);
//
// A dialect exists once it has a mapping. CallAs checks a call against the declaration before the
// function sees it, and puts the host's name for the op in front of any error.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tenon/ops/dialects/call_as.h"
#include "tenon/ops/dialects/internal/mapping_spec.h"

namespace tenon {

// One call's arguments, checked, and with defaults filled in.
class HostCall {
 public:
  // One for each declared input, or more where the last is variadic.
  absl::Span<const Operand> inputs() const { return inputs_; }
  // Undefined unless that input is a tensor.
  const Tensor& tensor(size_t index) const;
  // The host's name for an input.
  std::string input_name(size_t index) const;

  // Whether the attribute has a value, given or default.
  bool Has(std::string_view name) const;

  // The attribute's value, or T() where an optional one has none. Strings may be read as
  // string_view, and lists as IntSpan. An undeclared name or another type fails the call.
  template <typename T>
  T Attr(std::string_view name) const {
    const Attribute* attribute = Find(name, kAttributeTypeOf<T>);
    return attribute != nullptr ? T(*attribute->GetIf<T>()) : T();
  }

  // How many outputs are wanted. Any that the function gives past those are dropped. With a
  // variadic output it is 0 unless the caller said.
  int num_outputs() const { return num_outputs_; }

  // To pass to every tenon call.
  const CallOptions& options() const { return options_; }

 private:
  friend class internal::MappingRunner;

  HostCall(const internal::MappingSpec& spec, const CallOptions& options)
      : spec_(spec), options_(options) {}

  const Attribute* Find(std::string_view name, AttributeType type) const;

  const internal::MappingSpec& spec_;
  const CallOptions& options_;
  std::vector<Operand> inputs_;
  std::vector<Attribute> attributes_;
  int num_outputs_ = 0;
  mutable absl::Status misuse_;
};

class MappingDeclaration {
 public:
  MappingDeclaration(std::string_view dialect, std::string_view name,
                     SourceLocation location = SourceLocation::Here());
  MappingDeclaration(const MappingDeclaration& other);
  MappingDeclaration& operator=(const MappingDeclaration& other);
  ~MappingDeclaration();

  // Another name for the op.
  MappingDeclaration& Alias(std::string_view name);
  // What may come before any name of the dialect, with a dot or two colons, as the dialect's own
  // name may.
  MappingDeclaration& DialectPrefix(std::string_view prefix);
  // Suffixes that may follow any of its names, after a dot.
  MappingDeclaration& Overloads(std::initializer_list<std::string_view> suffixes);

  // Inputs, in the host's order. An operand is a tensor or a scalar.
  MappingDeclaration& Input(std::string_view name);
  MappingDeclaration& OperandInput(std::string_view name);
  // The last input may be absent.
  MappingDeclaration& Optional();
  // The last input stands for one or more, called <name>_0, <name>_1 and so on.
  MappingDeclaration& Variadic();
  // The last input, an operand, may come as a number among the attributes instead. From Python,
  // so may a tensor.
  MappingDeclaration& OrAttribute();

  // A value is converted as Attribute::As converts it, and a bool may also be given as 0 or 1.
  template <typename T>
  MappingDeclaration& Attr(std::string_view name) {
    return AddAttribute(name, kAttributeTypeOf<T>, std::nullopt);
  }
  template <typename T>
  MappingDeclaration& Attr(std::string_view name, T default_value) {
    return AddAttribute(name, kAttributeTypeOf<T>, Attribute(std::move(default_value)));
  }
  template <typename T>
  MappingDeclaration& OptionalAttr(std::string_view name) {
    return AddAttribute(name, kAttributeTypeOf<T>, Attribute());
  }
  // The last attribute, a number or a list, may come as a tensor instead: as an optional input that
  // follows the ordinary ones. The function sees it as the attribute, and not among the inputs.
  MappingDeclaration& OrInput();
  // An attribute that is honoured at this value only.
  MappingDeclaration& FixedAttr(std::string_view name, const Attribute& value);
  // Attributes that cannot change the result. They are taken with any value.
  MappingDeclaration& IgnoredAttrs(std::initializer_list<std::string_view> names);

  // What tenon's ops call the last input or attribute. Their errors then use the host's name.
  MappingDeclaration& Becomes(std::string_view tenon_name);

  // Optional outputs go last. Optional and Becomes do not apply to an output.
  MappingDeclaration& Output(std::string_view name);
  MappingDeclaration& OptionalOutput(std::string_view name);
  // The only output, which stands for as many as the function gives.
  MappingDeclaration& VariadicOutput(std::string_view name);

  // The function that makes the tenon calls. Several threads may run it at once.
  MappingDeclaration& Map(std::function<absl::StatusOr<Tensor>(const HostCall&)> function);
  MappingDeclaration& Map(
      std::function<absl::StatusOr<std::vector<Tensor>>(const HostCall&)> function);

  // Takes the place of any mapping of the same name, whichever is registered first.
  MappingDeclaration& Override();

  // Applies `part(*this, arguments...)`: a part that several declarations share.
  template <typename Part, typename... Arguments>
  MappingDeclaration& With(Part part, Arguments... arguments) {
    part(*this, arguments...);
    return *this;
  }

  // Registers at run time, even while other threads call. On failure nothing changes.
  absl::Status Register() const;

 private:
  friend struct internal::StaticMapping;

  MappingDeclaration& AddAttribute(std::string_view name, AttributeType type,
                                   const std::optional<Attribute>& default_value);
  MappingDeclaration& MarkInput(bool internal::HostInput::* flag, std::string_view modifier);

  internal::MappingSpec spec_;
  std::string last_argument_;  // The input or attribute that a modifier would follow, if any.
};

namespace internal {

// Registers before main, where an error has no caller: each call of the name fails with it.
struct StaticMapping {
  StaticMapping(const MappingDeclaration& declaration);
};

}  // namespace internal
}  // namespace tenon

#define TENON_REGISTER_MAPPING(dialect, name)                                           \
  [[maybe_unused]] static const ::tenon::internal::StaticMapping TENON_INTERNAL_CONCAT( \
      tenon_mapping_, __COUNTER__) =                                                    \
      ::tenon::MappingDeclaration(dialect, name, {__FILE__, __LINE__})
