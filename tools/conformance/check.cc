#include "tenon/tools/conformance/check.h"

#include "tenon/core/internal/guard.h"
#include "tenon/tools/conformance/internal/compare.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/internal/tolerance.h"

namespace tenon::conformance {

absl::StatusOr<std::optional<std::string>> DifferenceFromReference(
    const Op& op, absl::Span<const Operand> inputs, absl::Span<const NamedAttribute> attributes,
    absl::Span<const Tensor> outputs, const Queue* queue) {
  return tenon::internal::NoThrow([&]() -> absl::StatusOr<std::optional<std::string>> {
    Case test{.name = {}, .call = {.attributes = {attributes.begin(), attributes.end()}}};
    for (const Operand& operand : inputs) {
      Input& input = test.call.inputs.emplace_back();
      if (operand.is_scalar()) input = operand.scalar();
      if (operand.tensor() == nullptr) continue;
      TENON_ASSIGN_OR_RETURN(input, internal::DenseOnHost(*operand.tensor(), queue));
    }
    TENON_ASSIGN_OR_RETURN(const std::vector<Tensor> expected,
                           internal::OnReference(op, test.call));
    if (outputs.size() != expected.size()) {
      return InvalidArgument(outputs.size(), " outputs were given for ", op.Signature());
    }
    internal::SetTolerance(op.name(), test);
    std::vector<Tensor> magnitudes(expected.size());
    // An empty result's other dims may be too vast for the magnitudes' float64.
    if (test.match == Match::kAsSum && expected[0].numel() > 0) {
      TENON_ASSIGN_OR_RETURN(magnitudes, internal::OnReference(op, test.magnitudes));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      TENON_ASSIGN_OR_RETURN(const Tensor got, internal::DenseOnHost(outputs[i], queue));
      if (const auto difference = internal::FindDifference(got, expected[i], test, magnitudes[i])) {
        return op.outputs()[i] + *difference;
      }
    }
    return std::nullopt;
  });
}

}  // namespace tenon::conformance
