#include "tenon/core/internal/recording.h"

#include <algorithm>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/op_entry.h"
#include "tenon/core/internal/shapes.h"
#include "tenon/core/views.h"

namespace tenon::internal {
namespace {

using Value = Tape::Value;
using Kind = Recording::Step::Kind;

// A view's shape comes from making that view of a tensor whose memory is never read.
absl::StatusOr<TensorMeta> InferView(const Recording::Step& view, const TensorMeta& x) {
  alignas(std::max_align_t) static std::byte nowhere;
  TENON_ASSIGN_OR_RETURN(const Tensor unread, Tensor::Borrow({&nowhere}, {x.shape, x.dtype}));
  TENON_ASSIGN_OR_RETURN(const Tensor result, ApplyView(view, unread, {}));
  return TensorMeta{result.meta().shape, x.dtype, kContiguous, x.device};
}

}  // namespace

absl::StatusOr<Tensor> ApplyView(const Recording::Step& view, const Tensor& x,
                                 const CallOptions& options) {
  const std::vector<int64_t>& numbers = view.numbers;
  if (view.kind == Kind::kReshape) return Reshape(x, numbers, options);
  if (view.kind == Kind::kPermute) return Permute(x, numbers);
  if (view.kind == Kind::kExpand) return Expand(x, numbers);
  if (numbers.size() != 3) return InvalidArgument("a slice takes an axis, a start and a stop");
  return Slice(x, numbers[0], numbers[1], numbers[2]);
}

absl::Status Recording::Record(const Rule& rule) {
  Inference call;
  TENON_RETURN_IF_ERROR(InferCall(op_, inputs_, attributes_, &call));
  inferred_inputs_.assign(call.inputs.begin(), call.inputs.end());
  replaced_inputs_ = call.replaced_inputs;
  outputs_.assign(call.outputs.begin(), call.outputs.end());
  device_ = call.device;
  for (size_t i = 0; i < attributes_.size(); ++i) {
    named_attributes_.push_back({op_.attributes()[i].name, attributes_[i]});
  }
  for (const Operand& input : inferred_inputs_) {
    metas_.push_back(input.meta() != nullptr ? *input.meta() : TensorMeta{});
  }
  const bool is_gradient = purpose_ == Purpose::kGradient;
  if (is_gradient) {
    if (!IsFloating(outputs_[0].dtype)) {
      return InvalidArgument("its output is ", outputs_[0].dtype, ", which has no gradient");
    }
    metas_.insert(metas_.end(), outputs_.begin(), outputs_.end());
    metas_.push_back(outputs_[0]);
  }
  results_.resize(is_gradient ? inferred_inputs_.size() : outputs_.size());

  Tape tape(*this);
  rule(tape);
  for (size_t i = 0; !is_gradient && i < results_.size(); ++i) {
    if (results_[i].is_absent()) Fail(InvalidArgument("it does not give ", op_.outputs()[i]));
  }
  if (fault_.ok()) return fault_;
  return Prefixed(is_gradient ? "its gradient rule" : "its composite", fault_);
}

absl::Status Recording::RecordGradient() {
  if (!op_.has_gradient()) return absl::UnimplementedError("it has no gradient rule");
  return Record(OpEntry::Of(op_).gradient);
}

Value Recording::WithId(size_t id) {
  Value value;
  value.id_ = static_cast<int32_t>(id);
  return value;
}

Value Recording::Fail(absl::Status fault) {
  fault_.Update(std::move(fault));
  return {};
}

Value Recording::Input(size_t index) {
  if (index >= inferred_inputs_.size()) return Fail(InvalidArgument("there is no input ", index));
  const Operand& input = inferred_inputs_[index];
  const bool is_replaced = index < 64 && (replaced_inputs_ >> index & 1) != 0;
  Value value = is_replaced || input.is_absent() ? Value() : WithId(index);
  if (input.is_scalar()) value.scalar_ = input.scalar();
  return value;
}

Value Recording::Output(size_t index) {
  if (index >= outputs_.size()) return Fail(InvalidArgument("there is no output ", index));
  return AfterInputs(index);
}

Value Recording::Grad() { return AfterInputs(outputs_.size()); }

Value Recording::AfterInputs(size_t index) {
  if (purpose_ != Purpose::kGradient) return Fail(InvalidArgument("it can read only its inputs"));
  return WithId(inferred_inputs_.size() + index);
}

bool Recording::IsTensor(const Value& value) const {
  return !value.is_scalar() && value.id_ >= 0 && value.id_ < std::ssize(metas_);
}

const TensorMeta& Recording::MetaOf(const Value& tensor) {
  if (IsTensor(tensor)) return metas_[tensor.id_];
  Fail(InvalidArgument("it uses ", tensor.is_scalar() ? "a scalar" : "an absent value",
                       " where a tensor is needed"));
  return outputs_[0];
}

Scalar Recording::ScalarOf(const Value& scalar) {
  if (!scalar.is_scalar()) Fail(InvalidArgument("it uses a value that is no scalar as one"));
  return LiteralOf(scalar);
}

Value Recording::Add(Step step, absl::Span<const TensorMeta> results) {
  step.first_result = static_cast<int32_t>(metas_.size());
  step.result_count = static_cast<int32_t>(results.size());
  metas_.insert(metas_.end(), results.begin(), results.end());
  return WithId(steps_.emplace_back(std::move(step)).first_result);
}

Value Recording::Call(OpName op, absl::Span<const Value> inputs,
                      absl::Span<const NamedAttribute> attributes) {
  std::vector<Operand> operands;
  for (const Value& input : inputs) {
    operands.push_back(input.is_absent() || input.is_scalar() ? AsOperand(input, metas_)
                                                              : Operand(MetaOf(input)));
  }
  if (!fault_.ok()) return {};
  const absl::StatusOr<const Op*> found = op.Resolve();
  if (!found.ok()) return Fail(found.status());
  Attributes bound;
  Inference call;
  const absl::Status checked = Guarded((*found)->name(), [&]() -> absl::Status {
    TENON_RETURN_IF_ERROR(BindAttributes(**found, attributes, &bound));
    return InferCall(**found, operands, bound, &call, device_);
  });
  if (!checked.ok()) return Fail(checked);
  std::vector<Value> all(inputs.begin(), inputs.end());
  all.resize(call.inputs.size());
  return Add({Kind::kCall, std::move(all), *found, {bound.begin(), bound.end()}}, call.outputs);
}

Value Recording::Result(const Value& first, size_t index) {
  const auto step = std::ranges::find(steps_, first.id_, &Step::first_result);
  if (step == steps_.end() || std::cmp_greater_equal(index, step->result_count)) {
    return Fail(InvalidArgument("it asks for output ", index, " of a call that has none such"));
  }
  return WithId(first.id_ + index);
}

Value Recording::Constant(const Value& scalar, DType dtype) {
  ScalarOf(scalar);
  return Add({Kind::kConstant, {scalar}}, {TensorMeta{{}, dtype, kContiguous, device_}});
}

Value Recording::View(Kind kind, const Value& x, IntSpan numbers) {
  Specialize();
  Step view{.kind = kind, .inputs = {x}, .numbers = {numbers.begin(), numbers.end()}};
  const absl::StatusOr<TensorMeta> result = InferView(view, MetaOf(x));
  return result.ok() ? Add(std::move(view), {*result}) : Fail(result.status());
}

absl::Status Recording::CheckResult(size_t index, const TensorMeta& given) const {
  if (purpose_ == Purpose::kComposite) {
    const TensorMeta& output = outputs_[index];
    if (MayBroadcastTo(given.shape, output.shape)) return absl::OkStatus();
    return InvalidArgument("it gives ", given, " as ", op_.outputs()[index], ", which is ", output);
  }
  const TensorMeta* input = inferred_inputs_[index].meta();
  if (input == nullptr || (IsFloating(given.dtype) && MayBroadcastTo(input->shape, given.shape))) {
    return absl::OkStatus();
  }
  return InvalidArgument("it gives ", given, " as the gradient of ", op_.InputName(index),
                         ", which is ", *input);
}

void Recording::Give(size_t index, const Value& value) {
  if (index >= results_.size()) {
    Fail(InvalidArgument("it gives result ", index, ", but there are ", results_.size()));
    return;
  }
  fault_.Update(CheckResult(index, MetaOf(value)));
  results_[index] = value;
}

}  // namespace tenon::internal
