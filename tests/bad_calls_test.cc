// Random calls of every op, mostly wrong. Each matches the reference, or is refused with its cause
// and writes nothing. TENON_TEST_SEEDS asks for more of them.
#include <cmath>
#include <deque>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/check.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::test {
namespace {

using conformance::Between;
using conformance::OneOf;
using conformance::Random;

constexpr int kCallsPerOp = 150;
constexpr int64_t kMostBytes = 1 << 16;

// Keeps a call that is valid but vast from taking the machine.
class CappedAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes, const Queue& queue) override {
    if (bytes > 256 * kMostBytes) return absl::ResourceExhaustedError("over the cap");
    return DefaultAllocator().Allocate(bytes, queue);
  }
  void Deallocate(void* handle, size_t bytes, const Queue& queue) noexcept override {
    DefaultAllocator().Deallocate(handle, bytes, queue);
  }
};

// Each choice is a likely one but for the odd time, so that calls get past the first checks.
class RandomCall {
 public:
  RandomCall(const Op& op, Random& random) : op_(op), random_(random) {
    const size_t digit =
        op.name().find_first_of("123", op.name().starts_with("conv") ? 0 : op.name().find("pool"));
    const bool pools = digit != std::string_view::npos;
    spatial_rank_ = pools ? op.name()[digit] - '0' : 1;
    const Dims shape = Shape(pools ? spatial_rank_ + Between(1, 2, random) : Between(0, 3, random));
    const DType dtype =
        pools && !Rarely() ? OneOf({DType::kFloat16, DType::kFloat32}, random) : AnyDType();
    for (const AttributeSpec& spec : op.attributes()) {
      if (spec.default_value ? Between(0, 2, random) != 0 : Rarely()) continue;
      attributes.push_back({spec.name, Value(Rarely() ? AnyType() : spec.type, spec.name)});
    }
    if (Rarely()) attributes.push_back({"no_such_attribute", 1});
    for (const InputSpec& spec : op.inputs()) inputs.push_back(Input(spec, shape, dtype));
    if (op.FindInput("grad") == 0 && !Rarely()) FitGradient();
    if ((op.name().starts_with("conv") || op.name() == "batch_norm") && !Rarely()) FitParameters();
    if (Rarely()) inputs.resize(Between(0, 4, random));
  }

  std::string ToString() const {
    std::string text = absl::StrCat(op_.name(), "(", absl::StrJoin(inputs, ", "));
    for (const auto& [name, value] : attributes)
      absl::StrAppend(&text, ", ", name, "=", value.ToString());
    return text + ")";
  }

  // A tensor with its dims in any order, with gaps, backwards or, for an input, repeated.
  Tensor Strided(IntSpan shape, DType dtype, bool may_repeat) {
    Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    const bool is_dense = Between(0, 1, random_) == 0;
    if (!is_dense) std::ranges::shuffle(order, random_);
    Dims strides(shape.size());
    int64_t span = 1;
    int64_t offset = 0;
    for (const int64_t axis : order) {
      const int64_t size = std::max<int64_t>(shape[axis], 1);
      const int64_t step =
          is_dense || size == 1 ? 1 : OneOf({1, 1, 2, -1, may_repeat ? 0 : 1}, random_);
      strides[axis] = span * step;
      offset += step < 0 ? (size - 1) * span : 0;
      span *= step == 0 ? 1 : size * std::abs(step);
    }
    const auto data = OneOf(
        {conformance::Data::kOrdinary, conformance::Data::kTies, conformance::Data::kPositive},
        random_);
    return Must(Sample(dtype, {span}, data, random_).View(shape, strides, offset));
  }

  std::vector<Operand> inputs;
  std::vector<NamedAttribute> attributes;

 private:
  bool Rarely() { return Between(0, 15, random_) == 0; }
  DType AnyDType() { return kAllDTypes[Between(0, kAllDTypes.size() - 1, random_)]; }
  AttributeType AnyType() { return static_cast<AttributeType>(Between(0, 9, random_)); }

  int64_t Integer(int64_t low, int64_t high) {
    if (Between(0, 5, random_) != 0) return Between(low, high, random_);
    return OneOf<int64_t>({0, -1, -2, 17, INT32_MAX, int64_t{1} << 32, int64_t{1} << 62,
                           INT64_MAX / 3, INT64_MAX - 1, INT64_MAX, INT64_MIN, INT64_MIN + 1},
                          random_);
  }

  Scalar Number() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return OneOf<Scalar>({Integer(-3, 3), Integer(0, 200), 0.5, -2.5, true, UINT64_MAX, 1e300,
                          -1e-320, -kInfinity, std::nan(""), Scalar::HugeInteger(1e30)},
                         random_);
  }

  Dims Shape(int64_t rank) {
    if (Rarely()) rank = Between(0, kMaxRank, random_);
    Dims shape(rank, 1);
    for (int i = 0; i < std::min<int64_t>(rank, 5); ++i) {
      shape[rank - 1 - i] =
          Between(0, 40, random_) == 0 ? 0 : Between(1, i < spatial_rank_ ? 7 : 3, random_);
    }
    return shape;
  }

  Attribute Value(AttributeType type, std::string_view name) {
    switch (type) {
      case AttributeType::kNone:
        return {};
      case AttributeType::kBool:
        return Between(0, 1, random_) == 1;
      case AttributeType::kInt:
      case AttributeType::kInt64:
        return Integer(0, name == "batch_dims" ? 2 : 9);
      case AttributeType::kString:
        if (name == "mode") return OneOf({"constant", "reflect", "edge", "wrap", ""}, random_);
        return OneOf({"explicit", "valid", "same_upper", "same_lower", "SAME", ""}, random_);
      case AttributeType::kDType:
        return AnyDType();
      case AttributeType::kIntList: {
        const int64_t longest = name == "padding" ? 2 * spatial_rank_ : spatial_rank_;
        Dims values(Rarely() ? Between(0, 7, random_)
                             : OneOf<int64_t>({1, spatial_rank_, longest}, random_));
        for (int64_t& value : values) value = name == "padding" ? Integer(0, 1) : Integer(1, 2);
        return IntList(values);
      }
      default:
        return Number();
    }
  }

  Operand Input(const InputSpec& spec, const Dims& shape, DType dtype) {
    if (spec.optional ? Between(0, 1, random_) == 0 : Between(0, 60, random_) == 0) return {};
    if (Between(0, spec.is_operand ? 3 : 60, random_) == 0) return Number();
    Dims own = Rarely() ? Shape(Between(0, 4, random_)) : shape;
    if (spec.name == "edges") own = Shape(1);
    if (spec.name == "condition") dtype = DType::kBool;
    if (spec.name == "indices") dtype = DType::kInt64;
    return tensors_.emplace_back(Strided(own, Rarely() ? AnyDType() : dtype, /*may_repeat=*/true));
  }

  // Gives a backward op the shape that its forward op has.
  void FitGradient() {
    const auto pooled = Infer(op_.name().substr(0, op_.name().rfind('_')), {inputs[1]}, attributes);
    if (!pooled.ok() || *(*pooled)[0].ByteSize() > kMostBytes) return;
    for (size_t i = 0; i < inputs.size(); i += 2) {
      if (inputs[i].meta() == nullptr) continue;
      inputs[i] = tensors_.emplace_back(Strided((*pooled)[0].shape, inputs[i].meta()->dtype, true));
    }
  }

  // Gives a layer's weights a shape for x's channels.
  void FitParameters() {
    if (inputs[0].meta() == nullptr || inputs[0].meta()->rank() < 2) return;
    const TensorMeta x = *inputs[0].meta();
    const bool convolves = op_.name().starts_with("conv");
    const int64_t channels = x.shape[convolves && x.rank() == spatial_rank_ + 1 ? 0 : 1];
    for (size_t i = 1; i < inputs.size(); ++i) {
      if (inputs[i].meta() == nullptr) continue;
      Dims shape(convolves && i == 1 ? 2 : 1, channels);
      if (shape.size() == 2) shape.resize(2 + spatial_rank_, Between(1, 2, random_));
      inputs[i] = tensors_.emplace_back(Strided(shape, x.dtype, true));
    }
  }

  const Op& op_;
  Random& random_;
  int64_t spatial_rank_;
  std::deque<Tensor> tensors_;
};

// "op: " and then an argument's name, or what is wrong with them together.
bool NamesItsCause(const Op& op, std::string_view message) {
  if (!absl::ConsumePrefix(&message, absl::StrCat(op.name(), ": "))) return false;
  std::vector<std::string> subjects{"no_such_attribute", "inputs were given", "the output",
                                    "the result"};
  for (const InputSpec& input : op.inputs()) subjects.push_back(input.name);
  for (const AttributeSpec& attribute : op.attributes()) subjects.push_back(attribute.name);
  return std::ranges::any_of(subjects, [&](const std::string& subject) {
    return ::testing::Value(std::string(message),
                            ::testing::ContainsRegex("(^|[^a-z_])" + subject + "([^a-z_]|$)"));
  });
}

std::string BytesOf(absl::Span<const Tensor> tensors) {
  std::string bytes;
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    const Tensor dense = Must(tensor.Clone());
    bytes.append(static_cast<const char*>(dense.data()), dense.numel() * SizeOf(dense.dtype()));
  }
  return bytes;
}

// Whether the call gave a result.
bool Try(const Op& op, Random& random) {
  RandomCall call(op, random);
  SCOPED_TRACE(call.ToString());
  const auto metas = Infer(op, call.inputs, call.attributes);
  std::vector<Tensor> outputs(op.outputs().size());
  std::vector<Tensor*> pointers(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    pointers[i] = &outputs[i];
    const TensorMeta meta = metas.ok() ? (*metas)[i] : TensorMeta{{2, 3}};
    if (meta.has_unknown_dims()) continue;
    // With an empty dim, the others may be vast.
    if (std::ranges::any_of(meta.shape, [](int64_t size) { return size > kMostBytes; })) continue;
    if (Must(meta.ByteSize()) > kMostBytes) return false;
    if (random() % 2 == 0) outputs[i] = call.Strided(meta.shape, meta.dtype, /*may_repeat=*/false);
  }
  const std::string before = BytesOf(outputs);
  static CappedAllocator allocator;
  const absl::Status status =
      CallInto(op, call.inputs, pointers, call.attributes, {.allocator = &allocator});

  EXPECT_TRUE(metas.ok() || status == metas.status()) << status;
  if (!status.ok()) {
    const bool is_vast = metas.ok() && absl::IsResourceExhausted(status);
    EXPECT_TRUE(is_vast || (absl::IsInvalidArgument(status) && NamesItsCause(op, status.message())))
        << status;
    // A bad index alone may be found after writing has begun.
    EXPECT_TRUE(BytesOf(outputs) == before || absl::StrContains(status.message(), "indices holds"));
    if (metas.ok() && !is_vast) {
      EXPECT_TRUE(absl::IsInvalidArgument(
          Call(op, call.inputs, call.attributes, {.backend = "reference"}).status()));
    }
    return false;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_EQ(outputs[i].dtype(), (*metas)[i].dtype);
    EXPECT_TRUE((*metas)[i].has_unknown_dims() || outputs[i].shape() == (*metas)[i].shape);
  }
  EXPECT_EQ(Must(conformance::DifferenceFromReference(op, call.inputs, call.attributes, outputs)),
            std::nullopt);
  return true;
}

TEST(BadCalls, MatchTheReferenceOrAreRefusedWithTheirCause) {
  int seeds = 1;
  if (const char* asked = std::getenv("TENON_TEST_SEEDS")) {
    ASSERT_TRUE(absl::SimpleAtoi(asked, &seeds));
  }
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    for (const Op* op : Ops()) {
      int results = 0;
      for (int i = 0; i < kCallsPerOp; ++i) results += Try(*op, random) ? 1 : 0;
      EXPECT_GT(results, 0) << op->name();
      EXPECT_LT(results, kCallsPerOp) << op->name();
    }
  }
}

// No memory is needed to infer, so here sizes can be near 2^63 too.
TEST(BadCalls, VastShapesAreInferredOrRefused) {
  Random random(0);
  int inferred = 0;
  for (const Op* op : Ops()) {
    for (int i = 0; i < kCallsPerOp; ++i) {
      RandomCall call(*op, random);
      const auto size = OneOf<int64_t>({-2, kUnknownDim, INT32_MAX, int64_t{1} << 40,
                                        int64_t{1} << 48, INT64_MAX / 64, INT64_MAX},
                                       random);
      const uint64_t place = random();
      std::deque<TensorMeta> metas;
      for (Operand& input : call.inputs) {
        if (input.meta() == nullptr || input.meta()->rank() == 0) continue;
        TensorMeta& meta = metas.emplace_back(*input.meta());
        meta.shape[place % meta.rank()] = size;
        input = meta;
      }
      const auto outputs = Infer(*op, call.inputs, call.attributes);
      EXPECT_TRUE(outputs.ok() || NamesItsCause(*op, outputs.status().message()))
          << call.ToString() << outputs.status();
      const auto prepared = PreparedCall::Create(*op, call.inputs, call.attributes);
      EXPECT_TRUE(outputs.ok() || !prepared.ok()) << call.ToString();
      inferred += outputs.ok() ? 1 : 0;
    }
  }
  EXPECT_GT(inferred, 1000);
}

}  // namespace
}  // namespace tenon::test
