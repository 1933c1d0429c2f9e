#include "tenon/python/gradients.h"

#include <nanobind/stl/string_view.h>

#include "tenon/core/internal/guard.h"
#include "tenon/core/internal/recording.h"
#include "tenon/core/vjp.h"
#include "tenon/python/arguments.h"
#include "tenon/python/declarations.h"
#include "tenon/python/tensor_binding.h"

namespace tenon::python {
namespace {

using internal::Recording;
using nb::literals::operator""_a;

nb::object NewGradient(Tensor gradient, const CallQueues& queues) {
  if (!gradient.defined()) return nb::none();
  BoundTensor bound{std::move(gradient)};
  queues.MarkWritten(bound);
  return nb::cast(std::move(bound));
}

nb::tuple VjpOf(std::string_view name, nb::handle inputs, nb::handle given,
                const nb::kwargs& keywords) {
  const Op& op = *Unwrap(FindOp(name));
  if (!IsSequence(inputs)) RaiseWrongType("vjp", "inputs", inputs, "a list or tuple");
  Arguments arguments(op, Arguments::Inputs::kTensors);
  arguments.AddAll(inputs, keywords);
  if (arguments.out().is_valid()) Raise(PyExc_TypeError, "vjp: it takes no out");
  CallOptions options = arguments.options();
  const BoundTensor grad =
      AsTensor(given) != nullptr
          ? *AsTensor(given)
          : ImportTensor(given, {op.name(), "grad", ImportUse::kInput, options.queue});
  CallQueues queues(options.queue);
  arguments.AddInputsTo(queues);
  queues.Add(grad);
  std::vector<Tensor> gradients;
  queues.Run([&](const Queue* queue) -> absl::Status {
    options.queue = queue;
    TENON_ASSIGN_OR_RETURN(gradients,
                           Vjp(op, arguments.inputs(), grad, arguments.attributes(), options));
    return absl::OkStatus();
  });

  nb::list results;
  nb::list listed;
  for (size_t i = 0; i < gradients.size(); ++i) {
    nb::object gradient = NewGradient(std::move(gradients[i]), queues);
    if (op.InputAt(i).is_list) {
      listed.append(gradient);
    } else if (i < nb::len(inputs) || !arguments.inputs()[i].is_absent()) {
      results.append(gradient);
    }
  }
  if (op.takes_list()) results.append(listed);
  return nb::tuple(results);
}

// A value's number, or else a tuple that holds the scalar or None.
nb::object Reference(const Tape::Value& value) {
  if (Recording::IdOf(value) >= 0) return nb::int_(Recording::IdOf(value));
  return nb::make_tuple(value.is_scalar() ? ToPython(Recording::LiteralOf(value)) : nb::none());
}

nb::list References(absl::Span<const Tape::Value> values) {
  nb::list references;
  for (const Tape::Value& value : values) references.append(Reference(value));
  return references;
}

nb::tuple Described(const Recording& recording, const Recording::Step& step) {
  constexpr std::array kKinds{"call", "constant", "reshape", "permute", "slice", "expand"};
  nb::dict attributes;
  for (size_t i = 0; i < step.attributes.size(); ++i) {
    attributes[step.op->attributes()[i].name.c_str()] = ToPython(step.attributes[i]);
  }
  return nb::make_tuple(
      kKinds[static_cast<size_t>(step.kind)], step.op != nullptr ? step.op->name() : "",
      References(step.inputs), attributes, ToTuple(step.numbers),
      Name(recording.meta(step.first_result).dtype), step.first_result, step.result_count);
}

nb::object GradientSteps(std::string_view name, const nb::list& inputs, const nb::dict& keywords,
                         bool is_symbolic) {
  const Op& op = *Unwrap(FindOp(name));
  Arguments arguments(op, Arguments::Inputs::kMetadata);
  const internal::Attributes attributes = arguments.AddAll(inputs, keywords);
  Recording recording(op, Recording::Purpose::kGradient, arguments.inputs(), attributes);
  const absl::Status status =
      internal::Guarded(op.name(), [&] { return recording.RecordGradient(); });
  if (is_symbolic && recording.is_specialized()) return nb::none();
  Check(status);
  nb::list steps;
  for (const Recording::Step& step : recording.steps()) steps.append(Described(recording, step));
  return nb::make_tuple(steps, References(recording.results()));
}

}  // namespace

void BindGradients(nb::module_& module) {
  module.def("vjp", VjpOf, "op"_a, "inputs"_a, "grad"_a, "attributes"_a,
             "Each input's gradient, given that of the op's first output. An input that is not a "
             "floating tensor gets None. Also takes backend=None, queue=None and exact=False.");
  module.def("gradient_steps", GradientSteps,
             "The steps of an op's gradient rule for inputs as infer takes them, and each input's "
             "gradient. None if the inputs are symbolic and the rule reads a size or a scalar.");
}

}  // namespace tenon::python
