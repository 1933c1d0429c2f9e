#include "tenon/ops/dialects/call_as.h"

#include <algorithm>
#include <utility>

#include "tenon/core/internal/float_mode.h"
#include "tenon/core/internal/guard.h"
#include "tenon/ops/dialects/internal/registry.h"
#include "tenon/ops/dialects/internal/rewording.h"
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon {
namespace internal {
namespace {

absl::StatusOr<Attribute> Converted(const NamedAttribute& given, AttributeType type) {
  if (std::optional<Attribute> converted = given.value.As(type)) return *std::move(converted);
  if (type != AttributeType::kBool) {
    return InvalidArgument("attribute ", given.name, " is ", given.value.ToString(),
                           ", but must be of type ", Name(type));
  }
  // ONNX has no boolean attributes.
  if (const std::optional<Attribute> integer = given.value.As(AttributeType::kInt64)) {
    const int64_t value = *integer->GetIf<int64_t>();
    if (value == 0 || value == 1) return Attribute(value == 1);
  }
  return InvalidArgument("attribute ", given.name, " is ", given.value.ToString(),
                         ", but must be a bool, 0 or 1");
}

absl::Status GivenBothWays(std::string_view name) {
  return InvalidArgument(name, " is given both as an input and as an attribute");
}

absl::Status CheckInput(const HostInput& declared, std::string_view name, const Operand& input) {
  if (input.is_absent() && !declared.optional)
    return InvalidArgument("input ", name, " is missing");
  if (input.is_scalar() && !declared.is_operand) {
    return InvalidArgument(name, " is the scalar ", input, ", but must be a tensor");
  }
  if (input.meta() == nullptr) return absl::OkStatus();
  if (input.tensor() == nullptr) {
    return InvalidArgument(name, " is a TensorMeta, but a call needs a Tensor");
  }
  if (!input.tensor()->defined()) return InvalidArgument(name, " is an undefined tensor");
  return absl::OkStatus();
}

// A number, or a list of integers, from an input of at most one dim.
absl::StatusOr<Attribute> ValueOf(std::string_view name, const Operand& input,
                                  const CallOptions& options) {
  if (input.is_scalar()) return input.scalar();
  const Tensor& given = *input.tensor();
  if (given.rank() > 1 || (given.numel() != 1 && !IsInteger(given.dtype()))) {
    return InvalidArgument(name, " is ", input, ", but must be one number or a list of integers");
  }
  TENON_ASSIGN_OR_RETURN(const std::vector<Scalar> numbers, NumbersIn(given, options));
  if (numbers.size() == 1) return numbers[0];
  Dims list;
  for (const Scalar& number : numbers) list.push_back(number.To<int64_t>());
  return IntList(list);
}

}  // namespace

// Checks one call against its mapping's declaration, and runs it.
class MappingRunner {
 public:
  MappingRunner(const MappingSpec& spec, const CallOptions& options)
      : spec_(spec), call_(spec, options) {}

  absl::Status Bind(absl::Span<const Operand> inputs, absl::Span<const NamedAttribute> attributes,
                    std::optional<int> num_outputs) {
    TENON_RETURN_IF_ERROR(BindGiven(inputs, attributes));
    for (size_t i = 0; i < call_.inputs_.size(); ++i) {
      TENON_RETURN_IF_ERROR(CheckInput(*spec_.InputAt(i), spec_.InputName(i), call_.inputs_[i]));
    }
    TENON_RETURN_IF_ERROR(TakeAttributesFromInputs());
    TENON_RETURN_IF_ERROR(FillInDefaults());
    return CountOutputs(num_outputs);
  }

  absl::Status BindGiven(absl::Span<const Operand> inputs,
                         absl::Span<const NamedAttribute> attributes) {
    if (!inputs.empty() && spec_.InputAt(inputs.size() - 1) == nullptr) {
      return InvalidArgument(inputs.size(), " inputs were given, but it takes ",
                             spec_.inputs.size(), ": ", Signature());
    }
    call_.inputs_.assign(inputs.begin(), inputs.end());
    call_.inputs_.resize(std::max(inputs.size(), spec_.inputs.size()));
    return BindAttributes(attributes);
  }

  absl::Status CountOutputs(std::optional<int> num_outputs) {
    if (spec_.has_variadic_output) {
      call_.num_outputs_ = num_outputs.value_or(0);
      return num_outputs.value_or(1) < 1
                 ? InvalidArgument("num_outputs is ", call_.num_outputs_, ", but must be positive")
                 : absl::OkStatus();
    }
    call_.num_outputs_ = num_outputs.value_or(spec_.required_outputs);
    if (call_.num_outputs_ < 1 || std::cmp_greater(call_.num_outputs_, spec_.outputs.size())) {
      return InvalidArgument("num_outputs is ", call_.num_outputs_, ", but must be from 1 to ",
                             spec_.outputs.size(), ": ", Signature());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Tensor>> Run() const {
    absl::StatusOr<std::vector<Tensor>> outputs = spec_.function(call_);
    TENON_RETURN_IF_ERROR(call_.misuse_);
    if (!outputs.ok()) return Reworded(outputs.status(), RenamingsInUse());
    if (spec_.has_variadic_output && std::cmp_greater(call_.num_outputs_, outputs->size())) {
      return InvalidArgument("num_outputs is ", call_.num_outputs_, ", but it gives ",
                             outputs->size());
    }
    if (call_.num_outputs_ > 0) outputs->resize(call_.num_outputs_);
    for (size_t i = 0; i < outputs->size(); ++i) {
      if ((*outputs)[i].defined()) continue;
      return absl::FailedPreconditionError(
          absl::StrCat("the mapping at ", spec_.location, " gave no ",
                       spec_.outputs[std::min(i, spec_.outputs.size() - 1)]));
    }
    return outputs;
  }

 private:
  std::string Signature() const { return spec_.Signature(spec_.names[0]); }

  absl::Status BindAttributes(absl::Span<const NamedAttribute> attributes) {
    call_.attributes_.resize(spec_.attributes.size());
    for (const NamedAttribute& given : attributes) {
      if (std::ranges::count(attributes, given.name, &NamedAttribute::name) > 1) {
        return InvalidArgument("attribute ", given.name, " is given twice");
      }
      TENON_RETURN_IF_ERROR(BindAttribute(given));
    }
    return absl::OkStatus();
  }

  absl::Status TakeAttributesFromInputs() {
    for (size_t i = spec_.inputs.size(); i-- > 0;) {
      if (!spec_.inputs[i].holds_attribute) break;
      const std::string& name = spec_.inputs[i].name;
      const Operand input = call_.inputs_[i];
      call_.inputs_.resize(i);
      if (input.is_absent()) continue;
      if (call_.Has(name)) return GivenBothWays(name);
      TENON_ASSIGN_OR_RETURN(const Attribute value, ValueOf(name, input, call_.options()));
      TENON_RETURN_IF_ERROR(BindAttribute({name, value}));
    }
    return absl::OkStatus();
  }

  absl::Status FillInDefaults() {
    for (size_t i = 0; i < spec_.attributes.size(); ++i) {
      if (call_.attributes_[i].type() != AttributeType::kNone) continue;
      const HostAttribute& declared = spec_.attributes[i];
      if (!declared.default_value) {
        return InvalidArgument("attribute ", declared.name, " (", Name(declared.type),
                               ") is missing");
      }
      call_.attributes_[i] = *declared.default_value;
    }
    return absl::OkStatus();
  }

  absl::Status BindAttribute(const NamedAttribute& given) {
    const bool is_none = given.value.type() == AttributeType::kNone;
    const int index = spec_.FindAttribute(given.name);
    if (index < 0) {
      const int input = spec_.FindInput(given.name);
      // ATen's schemas name tensors too, so an absent one may come by name.
      if (input >= 0 && is_none) return absl::OkStatus();
      if (input >= 0 && spec_.inputs[input].or_attribute) return BindNumber(given, input);
      if (spec_.Ignores(given.name)) return absl::OkStatus();
      return InvalidArgument("there is no attribute '", given.name, "' in ", Signature());
    }
    if (is_none) return absl::OkStatus();
    const HostAttribute& declared = spec_.attributes[index];
    TENON_ASSIGN_OR_RETURN(call_.attributes_[index], Converted(given, declared.type));
    if (!declared.fixed) return absl::OkStatus();
    const std::string honoured = declared.default_value.value_or(Attribute()).ToString();
    if (call_.attributes_[index].ToString() == honoured) return absl::OkStatus();
    return InvalidArgument("attribute ", given.name, " is ", given.value.ToString(), ", but only ",
                           honoured, " can be honoured");
  }

  absl::Status BindNumber(const NamedAttribute& given, int input) {
    if (!call_.inputs_[input].is_absent()) return GivenBothWays(given.name);
    TENON_ASSIGN_OR_RETURN(const Attribute number, Converted(given, AttributeType::kScalar));
    call_.inputs_[input] = *number.GetIf<Scalar>();
    return absl::OkStatus();
  }

  // Where a host has two names for one attribute, an error uses the one that was given.
  std::vector<Renaming> RenamingsInUse() const {
    std::vector<Renaming> renamings;
    for (const Renaming& renaming : spec_.renamings) {
      if (call_.Has(renaming.host_name)) renamings.push_back(renaming);
    }
    renamings.insert(renamings.end(), spec_.renamings.begin(), spec_.renamings.end());
    return renamings;
  }

  const MappingSpec& spec_;
  HostCall call_;
};

absl::Status CheckAgainstMapping(const MappingSpec& spec, size_t input_count,
                                 absl::Span<const NamedAttribute> attributes, int num_outputs) {
  const CallOptions options;
  MappingRunner runner(spec, options);
  TENON_RETURN_IF_ERROR(runner.BindGiven(std::vector<Operand>(input_count), attributes));
  return runner.CountOutputs(num_outputs);
}

}  // namespace internal

absl::StatusOr<std::vector<Tensor>> CallAs(std::string_view dialect, std::string_view name,
                                           absl::Span<const Operand> inputs,
                                           absl::Span<const NamedAttribute> attributes,
                                           std::optional<int> num_outputs,
                                           const CallOptions& options) {
  return internal::NoThrow([&]() -> absl::StatusOr<std::vector<Tensor>> {
    TENON_ASSIGN_OR_RETURN(const internal::MappingSpec* spec, internal::FindMapping(dialect, name));
    const internal::ScopedFloatMode float_mode(options.exact);
    std::vector<Tensor> outputs;
    TENON_RETURN_IF_ERROR(internal::Guarded(name, [&]() -> absl::Status {
      CallOptions own = options;
      own.keep_stride_order |= spec->dialect == "aten";
      internal::MappingRunner runner(*spec, own);
      TENON_RETURN_IF_ERROR(runner.Bind(inputs, attributes, num_outputs));
      TENON_ASSIGN_OR_RETURN(outputs, runner.Run());
      return absl::OkStatus();
    }));
    return outputs;
  });
}

}  // namespace tenon
