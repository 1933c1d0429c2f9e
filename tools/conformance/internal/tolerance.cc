#include "tenon/tools/conformance/internal/tolerance.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/strip.h"
#include "tenon/core/op.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

// The same call on the magnitudes of one input gives the scale of each sum.
void MatchAsSumOf(size_t input, Case& test) {
  test.match = Match::kAsSum;
  test.magnitudes = test.call;
  test.magnitudes.inputs[input] = Magnitudes(test.call.inputs[input]);
}

void SetForAlpha(Case& test) {
  const auto& attributes = test.call.attributes;
  const auto given = std::ranges::find(attributes, "alpha", &NamedAttribute::name);
  if (given == attributes.end()) return;
  const Attribute value = given->value.As(AttributeType::kDouble).value_or(1.0);
  const double alpha = *value.GetIf<double>();
  if (alpha == 1) return;
  const std::vector<Input>& inputs = test.call.inputs;
  test.match = Match::kAsSum;
  test.magnitudes = {
      "add", {Magnitudes(inputs[0]), Magnitudes(inputs[1])}, {{"alpha", std::abs(alpha)}}};
}

// These are linear in each input.
void SetForSums(std::string_view op, Case& test) {
  if (op != "sum" && op != "mean" && op != "cumsum" && op != "matmul" && !op.starts_with("conv"))
    return;
  test.match = Match::kAsSum;
  test.magnitudes = test.call;
  for (Input& input : test.magnitudes.inputs) input = Magnitudes(input);
}

void SetForPooling(bool averages, bool is_backward, Case& test) {
  test.match = Match::kButForZeroSigns;
  if (averages || is_backward) MatchAsSumOf(0, test);
  if (!is_backward) return;
  const Tensor x = std::get<Tensor>(test.call.inputs[1]);
  test.magnitudes.inputs[1] =
      Generate(DType::kFloat64, x.shape(), [&](int64_t i) { return ElementAt(x, i); });
}

}  // namespace

void SetTolerance(std::string_view op, Case& test) {
  if (op == "add" || op == "subtract") return SetForAlpha(test);
  if (const absl::StatusOr<const Op*> declared = FindOp(op); declared.ok()) {
    test.ulps = (*declared)->ulps();
    test.absolute = (*declared)->absolute_tolerance();
    if (test.ulps > 0 || test.absolute > 0) test.match = Match::kToRounding;
    if ((*declared)->is_shadowable()) SetForSums((*declared)->declared_name(), test);
  }
  if (op == "histogram" || op == "histogram_by_edges" || op == "bincount") {
    const size_t weight = op == "histogram_by_edges" ? 2 : 1;
    const std::vector<Input>& inputs = test.call.inputs;
    if (weight < inputs.size() && std::holds_alternative<Tensor>(inputs[weight])) {
      MatchAsSumOf(weight, test);
      test.repeats_on_devices = false;
    }
  }
  op = absl::StripPrefix(op, "adaptive_");
  const bool averages = absl::ConsumePrefix(&op, "avg_pool");
  if ((averages || absl::ConsumePrefix(&op, "max_pool")) && op.find_first_of("123") == 0) {
    SetForPooling(averages, op.ends_with("d_backward"), test);
  }
}

}  // namespace tenon::conformance::internal
