#include "tenon/tools/conformance/internal/compare.h"

#include <cmath>
#include <cstring>

#include "tenon/core/call.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

// Units in the last place.
constexpr int kHalfRoundingUlps = 1;

// How far a sum may be off, as a share of the sum of its terms' magnitudes.
constexpr double SumTolerance(DType dtype) { return dtype == DType::kFloat64 ? 1e-13 : 1e-5; }

uint64_t BitsAt(const Tensor& tensor, int64_t index) {
  const int size = SizeOf(tensor.dtype());
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(tensor.data()) + index * size, size);
  return bits;
}

bool FloatsMatch(const Tensor& got, const Tensor& expected, int64_t index, const Case& test,
                 const Tensor& magnitudes) {
  const Match match = test.match;
  const auto a = ElementAt(got, index).To<double>();
  const auto b = ElementAt(expected, index).To<double>();
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (match == Match::kExactly || match == Match::kButForZeroSigns) {
    return match == Match::kButForZeroSigns && a == b;
  }
  // Floats of one sign are ordered as their bits are; those of two signs come out far apart.
  const uint64_t got_bits = BitsAt(got, index);
  const uint64_t expected_bits = BitsAt(expected, index);
  const uint64_t ulps = std::max(got_bits, expected_bits) - std::min(got_bits, expected_bits);
  if (IsHalf(got.dtype()) && ulps <= kHalfRoundingUlps) return true;
  if (match == Match::kToRounding) {
    const bool is_near = test.absolute > 0 && std::abs(a - b) <= test.absolute;
    return is_near || (!IsHalf(got.dtype()) && std::cmp_less_equal(ulps, test.ulps));
  }
  const double scale = std::abs(ElementAt(magnitudes, index).To<double>());
  return std::isfinite(a - b) && std::abs(a - b) <= SumTolerance(got.dtype()) * scale;
}

std::string Show(const Tensor& tensor, int64_t index) {
  const uint64_t bits = BitsAt(tensor, index);
  if (tensor.dtype() == DType::kBool && bits > 1) return absl::StrCat("the byte ", bits);
  return ElementAt(tensor, index).ToString();
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> OnReference(const Op& op, const Invocation& call, bool exact) {
  return Call(call.op.empty() ? OpName(op) : OpName(call.op), AsOperands(call.inputs),
              call.attributes, {.backend = "reference", .exact = exact});
}

absl::StatusOr<Tensor> DenseOnHost(const Tensor& tensor, const Queue* queue) {
  const bool is_its_queue = queue != nullptr && queue->device() == tensor.device();
  TENON_ASSIGN_OR_RETURN(const Tensor on_host,
                         tensor.To(Device(), {.queue = is_its_queue ? queue : nullptr}));
  return on_host.layout() == kContiguous ? on_host : on_host.Clone();
}

absl::StatusOr<std::vector<Input>> MovedTo(Device device, std::vector<Input> inputs) {
  for (Input& input : inputs) {
    if (auto* tensor = std::get_if<Tensor>(&input)) {
      TENON_ASSIGN_OR_RETURN(*tensor, tensor->To(device));
    }
  }
  return inputs;
}

absl::StatusOr<std::vector<Tensor>> OnDevice(const Op& op, const Invocation& call,
                                             std::string_view backend, Device device) {
  TENON_ASSIGN_OR_RETURN(const std::vector<Input> inputs, MovedTo(device, call.inputs));
  TENON_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         Call(call.op.empty() ? OpName(op) : OpName(call.op), AsOperands(inputs),
                              call.attributes, {.backend = backend}));
  for (Tensor& result : results) {
    TENON_ASSIGN_OR_RETURN(result, DenseOnHost(result));
  }
  return results;
}

std::string PositionOf(IntSpan shape, int64_t index) {
  Dims position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return ToString(position);
}

std::optional<std::string> FindDifference(const Tensor& got, const Tensor& expected,
                                          const Case& test, const Tensor& magnitudes) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) {
    return absl::StrCat(" is ", got.meta(), ", but the reference gives ", expected.meta());
  }
  if (std::memcmp(got.data(), expected.data(), got.numel() * SizeOf(got.dtype())) == 0) {
    return std::nullopt;
  }
  for (int64_t i = 0; i < got.numel(); ++i) {
    if (BitsAt(got, i) == BitsAt(expected, i)) continue;
    if (IsFloating(got.dtype()) && FloatsMatch(got, expected, i, test, magnitudes)) continue;
    const uint64_t all_bits = ~uint64_t{0} >> (64 - 8 * SizeOf(got.dtype()));
    const bool is_poison = (BitsAt(got, i) ^ BitsAt(expected, i)) == all_bits;
    return absl::StrCat(PositionOf(got.shape(), i),
                        is_poison ? " was left unwritten" : " is " + Show(got, i),
                        ", but the reference gives ", Show(expected, i));
  }
  return std::nullopt;
}

}  // namespace tenon::conformance::internal
