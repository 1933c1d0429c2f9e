#include "tenon/tools/conformance/internal/case_runner.h"

#include <cmath>
#include <deque>

#include "tenon/core/call.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/tools/conformance/internal/compare.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

using Out = Arrangement::Out;

constexpr Placement kBare{.guarded = false};
constexpr Placement kUnaligned{.unaligned = true};
constexpr Placement kLast{Order::kChannelsLast};
constexpr Placement kBareLast{Order::kChannelsLast, /*guarded=*/false, /*unaligned=*/true};
constexpr Placement kScrambled{Order::kScrambled};

constexpr std::array kArrangements{
    Arrangement{"contiguous", kBare, kBare, {}, Out::kAllocated},
    Arrangement{"channels-last", kLast, kLast, kLast},
    Arrangement{"unaligned", kUnaligned, kUnaligned, kUnaligned, Out::kGiven, 3},
    Arrangement{"unaligned channels-last", kBareLast, kBareLast, {}, Out::kAllocated, 4},
    Arrangement{"strided", kScrambled, kScrambled, kScrambled, Out::kGiven, 5},
    Arrangement{"in place", kUnaligned, kUnaligned, {}, Out::kInPlace, 2},
    Arrangement{"mixed layouts", kLast, {}, {}, Out::kGiven, 1, /*expands=*/true},
};

template <typename... Parts>
absl::Status Fault(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// Every bit differs from the right answer, so no unwritten element can pass.
Tensor PoisonFor(const Tensor& expected) {
  Tensor poison = Generate(expected.dtype(), expected.shape(), [](int64_t) { return 0; });
  const auto* from = static_cast<const std::byte*>(expected.data());
  std::transform(from, from + expected.numel() * SizeOf(expected.dtype()),
                 static_cast<std::byte*>(poison.mutable_data()), std::bit_not());
  return poison;
}

absl::StatusOr<Tensor> Expanded(const Tensor& tensor, IntSpan shape) {
  Dims strides(shape.size());
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] == 1) continue;
    strides[axis + shape.size() - tensor.rank()] = tensor.strides()[axis];
  }
  return tensor.View(shape, strides);
}

// Whether it is a denormal of `dtype`, or so small that a product of two such could be one.
bool IsNearUnderflow(const Scalar& value, DType dtype = DType::kFloat32) {
  const double magnitude = std::abs(value.To<double>());
  return magnitude != 0 && magnitude < (dtype == DType::kFloat16 ? 0x1p-14 : 0x1p-60);
}

bool HoldsNearUnderflow(const Input& input) {
  if (const auto* scalar = std::get_if<Scalar>(&input)) return IsNearUnderflow(*scalar);
  const auto* tensor = std::get_if<Tensor>(&input);
  if (tensor == nullptr || !tensor->defined() || !IsFloating(tensor->dtype())) return false;
  for (int64_t i = 0; i < tensor->numel(); ++i) {
    if (IsNearUnderflow(ElementAt(*tensor, i), tensor->dtype())) return true;
  }
  return false;
}

// Says what a changed byte means.
absl::Status Meaning(const absl::Status& status, std::string_view what) {
  return absl::IsDataLoss(status) ? Fault(what, ": ", status.message()) : status;
}

}  // namespace

absl::Span<const Arrangement> Arrangements() { return kArrangements; }

struct CaseRunner::Arguments {
  std::deque<PlacedTensor> placed;
  std::vector<Input> inputs;
  std::vector<Tensor> outputs;
  // Null for an input that is no tensor or is written, and for an output that the call allocates.
  std::vector<const PlacedTensor*> placed_inputs;
  std::vector<const PlacedTensor*> placed_outputs;
};

absl::StatusOr<CaseRunner> CaseRunner::Make(const Op& op, const Case& test,
                                            const CallOptions& options, Device device,
                                            bool has_reference) {
  CaseRunner runner(op, test, options, device);
  if (absl::Status status = runner.RunReference(has_reference); !status.ok()) {
    if (absl::IsUnimplemented(status) && (!has_reference || op.is_composite())) return status;
    return Fault("the reference does not run the case as its table says: ", status.message());
  }
  return runner;
}

absl::Status CaseRunner::RunReference(bool has_reference) {
  const auto run = [&](const Invocation& call) {
    return has_reference ? OnReference(op_, call, options_.exact)
                         : OnDevice(op_, call, options_.backend, device_);
  };
  absl::StatusOr<std::vector<Tensor>> results = run(case_.call);
  if (case_.outcome == Outcome::kResult) {
    TENON_ASSIGN_OR_RETURN(expected_, std::move(results));
    magnitudes_.resize(expected_.size());
    if (case_.match != Match::kAsSum || options_.exact) return absl::OkStatus();
    TENON_ASSIGN_OR_RETURN(magnitudes_, run(case_.magnitudes));
    const bool alike =
        std::ranges::equal(magnitudes_, expected_, {}, &Tensor::shape, &Tensor::shape);
    return alike ? absl::OkStatus() : Fault("its magnitudes have other shapes than its results");
  }
  if (!absl::IsInvalidArgument(results.status())) return Fault("it is not refused");
  expected_.resize(op_.outputs().size());
  const auto metas = Infer(op_, AsOperands(case_.call.inputs), case_.call.attributes);
  for (size_t i = 0; metas.ok() && i < metas->size(); ++i) {
    const TensorMeta& meta = (*metas)[i];
    if (meta.has_unknown_dims()) continue;
    expected_[i] = Generate(meta.dtype, meta.shape, [](int64_t) { return 0; });
  }
  return absl::OkStatus();
}

int CaseRunner::InPlaceInput() const {
  const std::vector<Input>& inputs = case_.call.inputs;
  if (!op_.is_elementwise() || !expected_[0].defined()) return -1;
  // Which one is tried first varies between cases.
  for (size_t turn = 0; turn < inputs.size(); ++turn) {
    const size_t index = (turn + case_.name.size()) % inputs.size();
    const auto* tensor = std::get_if<Tensor>(&inputs[index]);
    if (tensor != nullptr && tensor->meta() == expected_[0].meta()) return static_cast<int>(index);
  }
  return -1;
}

bool CaseRunner::Suits(const Arrangement& arrangement) const {
  if (case_.outcome == Outcome::kBadArgument) return &arrangement == kArrangements.data();
  if (arrangement.out == Out::kInPlace) return InPlaceInput() >= 0;
  return arrangement.first_input.order != Order::kChannelsLast ||
         std::ranges::any_of(case_.call.inputs, [](const Input& input) {
           return std::holds_alternative<Tensor>(input) && std::get<Tensor>(input).rank() > 1;
         });
}

bool CaseRunner::ComparesIn(const FloatMode& mode) const {
  if (!mode.flushes() || options_.exact) return true;
  const auto is_tiny = [](const NamedAttribute& attribute) {
    const std::optional<Attribute> number = attribute.value.As(AttributeType::kDouble);
    return number && IsNearUnderflow(*number->GetIf<double>());
  };
  return std::ranges::none_of(case_.call.attributes, is_tiny) &&
         std::ranges::none_of(case_.call.inputs, HoldsNearUnderflow) &&
         std::ranges::none_of(expected_, HoldsNearUnderflow);
}

absl::Status CaseRunner::Arrange(const Arrangement& arrangement, Random& random,
                                 Arguments& arguments) const {
  const auto place = [&](const Tensor& values, Placement how) -> absl::StatusOr<PlacedTensor*> {
    TENON_ASSIGN_OR_RETURN(PlacedTensor placed, PlacedTensor::Make(values, how, device_, random));
    return &arguments.placed.emplace_back(std::move(placed));
  };
  const bool expands = arrangement.expands && op_.is_elementwise() && expected_[0].defined() &&
                       expected_[0].numel() != 0;
  arguments.inputs = case_.call.inputs;
  arguments.placed_inputs.resize(arguments.inputs.size());
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    auto* tensor = std::get_if<Tensor>(&arguments.inputs[i]);
    if (tensor == nullptr) continue;
    TENON_ASSIGN_OR_RETURN(
        PlacedTensor * placed,
        place(*tensor, i == 0 ? arrangement.first_input : arrangement.other_inputs));
    arguments.placed_inputs[i] = placed;
    TENON_ASSIGN_OR_RETURN(
        *tensor, expands ? Expanded(placed->tensor(), expected_[0].shape()) : placed->tensor());
  }
  arguments.outputs.resize(expected_.size());
  arguments.placed_outputs.resize(expected_.size());
  for (size_t i = 0; i < expected_.size(); ++i) {
    if (i == 0 && arrangement.out == Out::kInPlace) {
      arguments.outputs[i] = std::get<Tensor>(arguments.inputs[InPlaceInput()]);
      std::swap(arguments.placed_outputs[i], arguments.placed_inputs[InPlaceInput()]);
    } else if (arrangement.out != Out::kAllocated && expected_[i].defined()) {
      TENON_ASSIGN_OR_RETURN(PlacedTensor * placed,
                             place(PoisonFor(expected_[i]), arrangement.outputs));
      arguments.outputs[i] = placed->tensor();
      arguments.placed_outputs[i] = placed;
    }
  }
  return absl::OkStatus();
}

absl::Status CaseRunner::CheckRefusal(const absl::Status& status,
                                      const Arguments& arguments) const {
  const bool declined = absl::IsUnimplemented(status);
  const bool may_write = !declined && (case_.outcome == Outcome::kBadIndex ||
                                       (case_.outcome == Outcome::kBadData && !device_.is_host()));
  if (status.ok()) return Fault("the call succeeded, but must be refused");
  if (!declined && (case_.outcome == Outcome::kResult || !absl::IsInvalidArgument(status))) {
    return Fault("the call failed: ", status.ToString());
  }
  for (const PlacedTensor* out : arguments.placed_outputs) {
    if (out == nullptr) continue;
    TENON_RETURN_IF_ERROR(
        may_write ? Meaning(out->ReadValues().status(), "a refused call wrote outside its output")
                  : Meaning(out->CheckUnchanged(), "a call that was not taken wrote its output"));
  }
  return declined ? status : absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> CaseRunner::Results(const Arrangement& arrangement,
                                                        const FloatMode& mode, Random random,
                                                        Allocator* allocator) const {
  Arguments arguments;
  if (const absl::Status status = Arrange(arrangement, random, arguments); !status.ok()) {
    return Fault("the arguments could not be put on ", device_, ": ", status.message());
  }
  const auto outputs = tenon::internal::PointersTo(absl::MakeSpan(arguments.outputs));
  const Queue queue = Queue::Current(device_);  // It places an op that has no inputs.
  SpawningPool pool(arrangement.threads);
  std::optional<ScopedFloatMode> in_mode(mode);
  absl::Status status =
      CallInto(op_, AsOperands(arguments.inputs), outputs, case_.call.attributes,
               {options_.backend, arguments.inputs.empty() ? &queue : nullptr, allocator,
                arrangement.threads > 0 ? &pool : nullptr, options_.exact});
  const bool kept_mode = in_mode->IsIntact();
  in_mode.reset();
  status.Update(queue.Synchronize());
  if (!kept_mode) return Fault("it left the thread in another floating-point mode");

  for (size_t i = 0; i < arguments.placed_inputs.size(); ++i) {
    if (arguments.placed_inputs[i] == nullptr) continue;
    TENON_RETURN_IF_ERROR(Meaning(arguments.placed_inputs[i]->CheckUnchanged(),
                                  "it wrote to input " + op_.InputName(i)));
  }
  std::vector<Tensor> results;
  if (!status.ok() || case_.outcome != Outcome::kResult) {
    TENON_RETURN_IF_ERROR(CheckRefusal(status, arguments));
    return results;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const PlacedTensor* placed = arguments.placed_outputs[i];
    absl::StatusOr<Tensor> result =
        placed != nullptr ? placed->ReadValues() : outputs[i]->To(Device());
    // A copy, which also lets the guards of an allocated output be checked.
    if (placed == nullptr && result.ok()) result = result->Clone();
    TENON_RETURN_IF_ERROR(Meaning(result.status(), "it wrote outside " + op_.outputs()[i]));
    results.push_back(*std::move(result));
  }
  return results;
}

absl::Status CaseRunner::Run(const Arrangement& arrangement, const FloatMode& mode,
                             Random random) const {
  GuardedAllocator guarded;
  Allocator* allocator = device_.is_host() ? &guarded : nullptr;
  const absl::StatusOr<std::vector<Tensor>> results = Results(arrangement, mode, random, allocator);
  if (guarded.TakeOverrun())
    return Fault("it wrote outside an output or scratch that it was allocated");
  if (!results.ok() || !ComparesIn(mode)) return results.status();
  for (size_t i = 0; i < results->size(); ++i) {
    if (const auto difference = FindDifference((*results)[i], expected_[i],
                                               options_.exact ? Case() : case_, magnitudes_[i])) {
      return Fault(op_.outputs()[i], *difference);
    }
  }
  // Where a result has some latitude, it must still be the same one each time.
  const bool must_repeat = !options_.exact && case_.match >= Match::kToRounding &&
                           !results->empty() && (device_.is_host() || case_.repeats_on_devices);
  if (!must_repeat) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const std::vector<Tensor> again,
                         Results(arrangement, mode, random, allocator));
  for (size_t i = 0; i < again.size(); ++i) {
    if (FindDifference(again[i], (*results)[i], Case(), Tensor())) {
      return Fault(op_.outputs()[i], " differs between two runs of the same call");
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::conformance::internal
