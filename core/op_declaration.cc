#include "tenon/core/op_declaration.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "tenon/core/internal/build_selection.h"

#include "tenon/core/internal/replay.h"

namespace tenon {
namespace {

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

absl::Status CheckNames(const Op& op) {
  const std::vector<std::string_view> parts = absl::StrSplit(op.name(), "::");
  if (!std::ranges::all_of(parts, IsIdentifier)) {
    return InvalidArgument("its name must be an identifier, or several with :: between");
  }
  if (op.name().starts_with(internal::kBuiltInPrefix)) {
    return InvalidArgument("the namespace tenon is reserved");
  }
  std::vector<std::string_view> names;
  for (const InputSpec& input : op.inputs()) names.push_back(input.name);
  for (const AttributeSpec& attribute : op.attributes()) names.push_back(attribute.name);
  // The Python function takes these three beside the op's own arguments.
  std::set<std::string_view> taken{"out", "backend", "queue"};
  for (const std::string_view name : names) {
    if (!IsIdentifier(name) || !taken.insert(name).second) {
      return InvalidArgument("the argument name '", name,
                             "' must be an identifier, used once, and not out, backend or queue");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckCase(const Op& op, const CaseSpec& arguments) {
  for (const auto& [name, value] : arguments) {
    const int input = op.FindInput(name);
    if (input < 0 && op.FindAttribute(name) < 0) {
      return InvalidArgument("a case names '", name, "', which is no input or attribute");
    }
    const IntList* shape = value.GetIf<IntList>();
    const bool is_shape =
        shape != nullptr &&
        TensorMeta{Dims(IntSpan(*shape).begin(), IntSpan(*shape).end())}.ByteSize().ok();
    if (input < 0 || is_shape ||
        (op.inputs()[input].is_operand && value.As(AttributeType::kScalar)))
      continue;
    return InvalidArgument("a case gives ", name, " as ", value.ToString(),
                           ", but that must be a shape");
  }
  return absl::OkStatus();
}

}  // namespace

OpDeclaration::OpDeclaration(std::string_view name, SourceLocation location) {
  op_.name_ = name;
  op_.location_ = location;
}

OpDeclaration& OpDeclaration::Doc(std::string_view text) {
  op_.doc_ = text;
  return *this;
}

OpDeclaration& OpDeclaration::Add(InputSpec input) {
  op_.inputs_.push_back(std::move(input));
  return *this;
}

OpDeclaration& OpDeclaration::AddAttribute(AttributeSpec attribute) {
  op_.attributes_.push_back(std::move(attribute));
  return *this;
}

OpDeclaration& OpDeclaration::SinceRevision(int revision) {
  if (!op_.attributes_.empty()) op_.attributes_.back().revision = revision;
  return *this;
}

OpDeclaration& OpDeclaration::Output(std::string_view name) {
  op_.outputs_.emplace_back(name);
  return *this;
}

OpDeclaration& OpDeclaration::Elementwise() {
  op_.is_elementwise_ = true;
  return *this;
}

OpDeclaration& OpDeclaration::Broadcasts() {
  broadcasts_ = true;
  return Elementwise();
}

OpDeclaration& OpDeclaration::Transfers() {
  op_.transfers_ = true;
  return *this;
}

OpDeclaration& OpDeclaration::Composite(std::function<void(Tape&)> rule) {
  op_.is_composite_ = true;
  composite_ = {[rule = std::move(rule)](const KernelContext& ctx) {
                  return internal::RunComposite(
                      rule, ctx, static_cast<const internal::CompositeContext&>(ctx).options);
                },
                std::nullopt};
  return *this;
}

OpDeclaration& OpDeclaration::Gradient(std::function<void(Tape&)> rule) {
  op_.has_gradient_ = rule != nullptr;
  gradient_ = std::move(rule);
  return *this;
}

OpDeclaration& OpDeclaration::Case(absl::Span<const NamedAttribute> arguments) {
  CaseSpec& added = op_.cases_.emplace_back();
  for (const auto& [name, value] : arguments) added.emplace_back(name, value);
  return *this;
}

OpDeclaration& OpDeclaration::Ulps(int ulps, double absolute) {
  op_.ulps_ = ulps;
  op_.absolute_tolerance_ = absolute;
  return *this;
}

absl::Status OpDeclaration::Check() const {
  TENON_RETURN_IF_ERROR(CheckNames(op_));
  for (const CaseSpec& arguments : op_.cases()) TENON_RETURN_IF_ERROR(CheckCase(op_, arguments));
  if (op_.outputs().empty()) return InvalidArgument("it has no output");
  for (const InputSpec& input : op_.inputs()) {
    if (input.is_list && (&input != &op_.inputs().back() || input.optional || input.is_operand)) {
      return InvalidArgument("the list ", input.name, " must be the last input, and hold tensors");
    }
  }
  const bool one_tensor = !op_.takes_list() && op_.inputs().size() == 1 &&
                          !op_.inputs()[0].optional && !op_.inputs()[0].is_operand;
  if (op_.transfers() && (!one_tensor || op_.outputs().size() != 1)) {
    return InvalidArgument("to transfer, it must have one tensor input and one output");
  }
  if (broadcasts_ && op_.outputs().size() != 1) {
    return InvalidArgument("to broadcast, it must have one output");
  }
  if (!infer_.call) return InvalidArgument("it has no infermeta function");
  const internal::Signature& signature = infer_.signature;
  if (const absl::Status fit = CheckSignature(signature, op_, GeometryOf(signature)); !fit.ok()) {
    return InvalidArgument("its infermeta function does not fit: ", fit.message());
  }
  if (const absl::Status fit = CheckSignature(composite_.signature, op_, GeometryOf(signature));
      !fit.ok()) {
    return InvalidArgument("its composite does not fit: ", fit.message());
  }
  for (size_t i = 0; i < op_.inputs().size(); ++i) {
    if (op_.inputs()[i].is_operand && !TakesOperand(signature, i)) {
      return InvalidArgument("its infermeta function must take ", op_.inputs()[i].name,
                             " as an Operand");
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon
