#include "tenon/elementwise/internal/elementwise_op.h"

#include "absl/strings/str_join.h"
#include "tenon/core/internal/op_entry.h"
#include "tenon/elementwise/internal/expression.h"
#include "tenon/elementwise/internal/gradient.h"
#include "tenon/infermeta/elementwise.h"
#include "tenon/infermeta/internal/checks.h"
#include "tenon/infermeta/promotion.h"

namespace tenon::internal {
namespace {

std::string_view Text(const char* text) { return text != nullptr ? text : ""; }

bool IsInput(TenonElementwiseRole role) { return role != TENON_ELEMENTWISE_ATTRIBUTE; }

std::string_view Wanted(TenonElementwiseTypes types) {
  if (types == TENON_TYPES_NUMERIC) return "a number";
  return types == TENON_TYPES_INTEGERS ? "an integer" : "an integer or bool";
}

}  // namespace

Scalar AsArgument(const Attribute& attribute) {
  if (const Scalar* scalar = attribute.GetIf<Scalar>()) return *scalar;
  const double* real = attribute.GetIf<double>();
  return real != nullptr ? *real : 0;
}

ElementwiseOp::ElementwiseOp(const TenonElementwiseOp& definition, const BuiltInParts* built_in)
    : name_(absl::StrCat(built_in != nullptr ? kBuiltInPrefix : "", Text(definition.name))),
      file_(definition.file != nullptr ? definition.file : "a plug-in"),
      declaration_(Text(definition.name), {file_.c_str(), definition.line}),
      types_(definition.types),
      is_built_in_(built_in != nullptr),
      bodies_{{definition.body, definition.gradient}} {
  const absl::Span<const TenonElementwiseArgument> arguments(definition.arguments,
                                                             definition.argument_count);
  for (const TenonElementwiseArgument& argument : arguments) {
    argument_names_.emplace_back(Text(argument.name));
    roles_.push_back(argument.role);
  }
  argument_name_views_.assign(argument_names_.begin(), argument_names_.end());
  declaration_.Doc(Text(definition.doc)).Output("out").Broadcasts();
  declaration_.Ulps(definition.ulps, definition.absolute_tolerance);
  if (built_in == nullptr || built_in->declare == nullptr) DeclareArguments(arguments);
  if (built_in == nullptr) return;
  if (built_in->declare != nullptr) built_in->declare(declaration_);
  if (built_in->extend) built_in->extend(declaration_);
  bodies_.insert(bodies_.end(), built_in->other_bodies.begin(), built_in->other_bodies.end());
  choose_ = built_in->choose;
  divides_ = built_in->divides;
  if (built_in->is_shadowable) declaration_.Shadowable();
}

absl::StatusOr<std::shared_ptr<const ElementwiseOp>> ElementwiseOp::Define(
    const TenonElementwiseOp& definition, const BuiltInParts* built_in) {
  if (definition.argument_count > kMaxArguments || definition.arguments == nullptr) {
    return InvalidArgument("it has ", definition.argument_count,
                           " inputs and attributes, but must have from 1 to ", kMaxArguments);
  }
  std::shared_ptr<ElementwiseOp> op(new ElementwiseOp(definition, built_in));
  TENON_RETURN_IF_ERROR(op->CheckArguments());
  for (const Body& body : op->bodies_) {
    auto& programs = op->programs_.emplace_back();
    for (const DType compute : kAllDTypes) {
      if (op->ComputeDType(compute) != compute) continue;
      absl::StatusOr<Program> recorded =
          RecordBody(body.forward, compute, op->ArgumentDTypes(body.forward.arity, compute));
      if (recorded.ok()) {
        programs[static_cast<size_t>(compute)] = *std::move(recorded);
        continue;
      }
      return InvalidArgument(
          "its body does not work on ", compute, ": ", recorded.status().message(),
          IsFloating(compute) ? "" : "; Floating() makes it compute in float32 instead");
    }
  }
  TENON_RETURN_IF_ERROR(op->DeclareGradient());
  return op;
}

absl::Status ElementwiseOp::DeclareGradient() {
  constexpr DType kReal = DType::kFloat32;
  if (ComputeDType(kReal) != kReal || ProgramFor(0, kReal).ResultDType() != kReal)
    return absl::OkStatus();
  if (const absl::Status checked = CheckGradient(*this, kReal); !checked.ok()) {
    return InvalidArgument("its gradient does not work: ", checked.message());
  }
  declaration_.Gradient([this](Tape& tape) { RecordGradient(*this, tape); });
  return absl::OkStatus();
}

absl::Status ElementwiseOp::CheckArguments() const {
  const auto is_known = [](TenonElementwiseRole role) {
    return role >= 0 && role <= TENON_ELEMENTWISE_ATTRIBUTE;
  };
  if (types_ < 0 || types_ > TENON_TYPES_LOGICAL || !std::ranges::all_of(roles_, is_known)) {
    return InvalidArgument("its types, or an argument's role, are none that the interface has");
  }
  if (std::ranges::count(roles_, TENON_ELEMENTWISE_INPUT) == 0 ||
      !std::ranges::is_partitioned(roles_, IsInput)) {
    return InvalidArgument("it must have an input, and its attributes must follow its inputs");
  }
  const auto& [forward, gradient] = bodies_[0];
  if (forward.record == nullptr) return InvalidArgument("its body is null");
  if (forward.arity != roles_.size()) {
    return InvalidArgument("its body takes ", forward.arity, " arguments, but it has ",
                           roles_.size(), " inputs and attributes");
  }
  if (gradient.record != nullptr && gradient.arity != forward.arity + 1) {
    return InvalidArgument("its gradient takes ", gradient.arity,
                           " arguments, but must take the body's ", forward.arity,
                           " and then the output's gradient");
  }
  return absl::OkStatus();
}

std::optional<DType> ElementwiseOp::ComputeDType(DType key) const {
  if (types_ == TENON_TYPES_LOGICAL) return DType::kBool;
  if (types_ == TENON_TYPES_FLOATING) return key == DType::kFloat64 ? key : DType::kFloat32;
  const bool takes_bools = types_ == TENON_TYPES_ALL || types_ == TENON_TYPES_INTEGERS_AND_BOOLS;
  const bool takes_floats = types_ == TENON_TYPES_ALL || types_ == TENON_TYPES_NUMERIC;
  if ((key == DType::kBool && !takes_bools) || (IsFloating(key) && !takes_floats))
    return std::nullopt;
  return IsHalf(key) ? DType::kFloat32 : key;
}

std::vector<DType> ElementwiseOp::ArgumentDTypes(size_t count, DType compute) const {
  std::vector<DType> dtypes(count, compute);
  for (size_t i = 0; i < std::min(count, roles_.size()); ++i) {
    if (roles_[i] == TENON_ELEMENTWISE_CONDITION) dtypes[i] = DType::kBool;
  }
  return dtypes;
}

void ElementwiseOp::DeclareArguments(absl::Span<const TenonElementwiseArgument> arguments) {
  for (const TenonElementwiseArgument& argument : arguments) {
    if (IsInput(argument.role)) {
      declaration_.OperandInput(Text(argument.name));
    } else {
      declaration_.Attr<double>(Text(argument.name), argument.default_value);
    }
  }
  DeclarationAccess::SetInfer(declaration_,
                              {[this](InferContext& ctx) { return Infer(ctx); }, std::nullopt});
}

std::string ElementwiseOp::NamesOfPromoted() const {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i] == TENON_ELEMENTWISE_INPUT) names.push_back(argument_names_[i]);
  }
  return absl::StrJoin(names, " and ");
}

absl::Status ElementwiseOp::Infer(InferContext& ctx) const {
  const absl::Span<const Operand> inputs = ctx.inputs();
  absl::InlinedVector<Operand, 4> promoted;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (roles_[i] == TENON_ELEMENTWISE_INPUT) {
      promoted.push_back(inputs[i]);
    } else {
      TENON_RETURN_IF_ERROR(CheckCondition(argument_names_[i], inputs[i]));
    }
  }
  const absl::StatusOr<DType> promotion = CommonType(promoted);
  if (!promotion.ok()) return About(NamesOfPromoted(), promotion).status();
  const DType common = *promotion;
  const std::optional<DType> compute = ComputeDType(common);
  if (!compute) {
    return InvalidArgument(promoted.size() == 1 ? "" : "the common type of ", NamesOfPromoted(),
                           " is ", common, ", but must be ", Wanted(types_));
  }
  for (size_t i = 0; i < roles_.size() && *compute == common && types_ != TENON_TYPES_LOGICAL;
       ++i) {
    if (roles_[i] == TENON_ELEMENTWISE_CONDITION) continue;
    const Operand argument =
        i < inputs.size() ? inputs[i] : AsArgument(ctx.attributes()[i - inputs.size()]);
    TENON_RETURN_IF_ERROR(CheckScalarFits(argument_names_[i], argument, common));
  }
  const DType result = ProgramFor(0, *compute).ResultDType();
  ctx.output(0)->dtype = IsHalf(common) && result == DType::kFloat32 ? common : result;
  ctx.set_key_dtype(common);
  return InferBroadcast(ctx, argument_name_views_, ctx.output(0));
}

}  // namespace tenon::internal
