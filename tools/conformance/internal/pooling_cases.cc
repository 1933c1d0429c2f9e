#include <cmath>

#include "tenon/core/call.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/internal/tolerance.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

using Attributes = std::vector<NamedAttribute>;

enum class Pass : uint8_t { kForward, kWithIndices, kBackward };

struct PoolingOp {
  std::string Name(Pass of) const {
    constexpr std::array kSuffixes{"", "_with_indices", "_backward"};
    return absl::StrCat(adaptive ? "adaptive_" : "", averages ? "avg" : "max", "_pool", rank, "d",
                        kSuffixes[static_cast<int>(of)]);
  }

  int rank;
  bool adaptive;
  bool averages;
  Pass pass;
};

class PoolingTable {
 public:
  PoolingTable(PoolingOp op, DType dtype, Random& random)
      : op_(op), dtype_(dtype), random_(random) {}

  std::vector<Case> Cases() && {
    AddPlainest();
    op_.adaptive ? AddAdaptiveWindows() : AddWindows();
    AddShapes();
    AddSpecialValues();
    AddErrors();
    return std::move(cases_);
  }

 private:
  // (batch, channels, ...), with the last of (depth, height, width) that the op has.
  Dims Shape(int64_t batch, int64_t channels, std::array<int64_t, 3> sizes) const {
    Dims shape{batch, channels};
    shape.insert(shape.end(), sizes.end() - op_.rank, sizes.end());
    return shape;
  }

  IntList Last(std::array<int64_t, 3> values) const { return IntSpan(values).last(op_.rank); }

  static Attributes Window(int64_t kernel, int64_t stride, int64_t padding = 0) {
    return {{"kernel_size", kernel}, {"stride", stride}, {"padding", padding}};
  }

  // Windows that overlap, whichever kind of op this is.
  Attributes AnyWindows() const {
    return op_.adaptive ? Attributes{{"output_size", 3}} : Window(3, 2, 1);
  }

  // Whether a sum overflows depends on its order, so averages get no extremes.
  Tensor Of(IntSpan shape, Data data) {
    if (!op_.averages) return Sample(dtype_, shape, data, random_);
    return Sample(dtype_, shape, data == Data::kSpecial ? Data::kOrdinary : data, random_);
  }

  Data NextData() const {
    return std::array{Data::kOrdinary, Data::kSpecial, Data::kTies}[cases_.size() % 3];
  }

  // Takes the forward op's attributes. Null if they are refused.
  Case* Add(std::string name, const Tensor& x, const Attributes& attributes) {
    const auto pooled = Infer(op_.Name(Pass::kForward), {x}, attributes);
    if (!pooled.ok()) return nullptr;
    Case added{std::move(name), {"", {x}, attributes}};
    if (op_.pass == Pass::kBackward) {
      const Data data = cases_.size() % 2 == 0 ? Data::kPositive : Data::kOrdinary;
      added.call.inputs = {Sample(dtype_, (*pooled)[0].shape, data, random_), x};
      if (op_.adaptive) added.call.attributes.clear();
      if (!op_.averages && cases_.size() % 4 != 3) AddIndices(x, attributes, added);
    }
    SetTolerance(op_.Name(op_.pass), added);
    return &cases_.emplace_back(std::move(added));
  }

  // A small build may lack the op that finds them, and the backward pass then does without.
  void AddIndices(const Tensor& x, const Attributes& attributes, Case& added) const {
    auto results = Call(op_.Name(Pass::kWithIndices), {x}, attributes, {.backend = "reference"});
    if (!results.ok() && !absl::IsUnimplemented(results.status())) throw std::bad_alloc();
    if (results.ok()) added.call.inputs.emplace_back((*results)[1]);
  }

  Case* AddShaped(std::string name, IntSpan shape, const Attributes& attributes) {
    return Add(std::move(name), Of(shape, NextData()), attributes);
  }

  Dims RandomShape() {
    const int64_t channels = OneOf({1, 2, 3, 4, 7, 8, 9, 17, 33}, random_);
    const int64_t width = channels > 8 ? Between(1, 11, random_) : Between(1, 70, random_);
    return Shape(Between(1, 2, random_), channels,
                 {Between(1, 4, random_), Between(1, op_.rank == 3 ? 5 : 9, random_), width});
  }

  IntList RandomList(int count, int64_t low, int64_t high) {
    Dims values;
    for (int i = 0; i < count; ++i) values.push_back(Between(low, high, random_));
    return values;
  }

  Attributes RandomWindow() {
    Attributes window{{"kernel_size", RandomList(op_.rank, 1, 4)},
                      {"stride", RandomList(op_.rank, 1, OneOf({1, 2, 5}, random_))},
                      {"dilation", RandomList(op_.rank, 1, OneOf({1, 1, 3}, random_))},
                      {"ceil_mode", random_() % 2 == 0}};
    if (random_() % 4 == 0) {
      window.push_back({"auto_pad", OneOf({"valid", "same_upper", "same_lower"}, random_)});
    } else {
      window.push_back({"padding", RandomList(2 * op_.rank, 0, OneOf({0, 1, 2}, random_))});
    }
    if (!op_.averages) return window;
    window.push_back({"count_include_pad", random_() % 2 == 0});
    if (random_() % 6 == 0) window.push_back({"divisor_override", OneOf({1, 7, -3}, random_)});
    return window;
  }

  void AddRandom(int count, absl::FunctionRef<Attributes()> attributes) {
    for (int added = 0; added < count;) {
      const Dims shape = RandomShape();
      added += AddShaped(absl::StrCat("random-", added), shape, attributes()) != nullptr ? 1 : 0;
    }
  }

  // The call that any backend with this op is likeliest to take, in both layouts.
  void AddPlainest() {
    const Attributes halves = op_.adaptive ? Attributes{{"output_size", 2}} : Window(2, 2);
    Case* added = Add("plainest", Of(Shape(1, 64, {4, 4, 4}), Data::kPositive), halves);
    if (op_.pass != Pass::kBackward) return;
    added->call.inputs.resize(2);
    SetTolerance(op_.Name(op_.pass), *added);
  }

  void AddWindows() {
    for (const int64_t channels : {3, 19}) {
      const Dims shape = Shape(2, channels, {3, 5, channels == 3 ? 37 : 9});
      AddShaped(absl::StrCat("k3-s1-c", channels), shape, Window(3, 1));
      AddShaped(absl::StrCat("k3-s1-p1-c", channels), shape, Window(3, 1, 1));
      AddShaped(absl::StrCat("k2-s2-c", channels), shape, Window(2, 2));
      AddShaped(absl::StrCat("k3-s2-p1-c", channels), shape, Window(3, 2, 1));
    }
    AddShaped("k1", Shape(1, 2, {2, 3, 17}), Window(1, 1));
    AddShaped("wide-window", Shape(1, 2, {2, 7, 21}), Window(13, 1, 6));
    AddShaped("whole-plane", Shape(2, 5, {7, 7, 7}), Window(7, 7));
    AddShaped("vast-padding", Shape(1, 2, {1, 2, 3}), Window(1 << 30, 1 << 29, 1 << 29));
    AddShaped("ceil-overhang", Shape(1, 2, {3, 5, 9}), {{"kernel_size", 2}, {"ceil_mode", true}});
    AddShaped("ceil-drops-a-window", Shape(1, 2, {3, 3, 3}),
              {{"kernel_size", 2}, {"padding", 1}, {"ceil_mode", true}});
    AddShaped("far-apart-taps", Shape(1, 2, {5, 7, 61}),
              {{"kernel_size", 2}, {"stride", 1}, {"dilation", Last({3, 4, 37})}});
    AddShaped("stride-and-dilation", Shape(1, 2, {3, 9, 83}),
              {{"kernel_size", Last({2, 2, 5})},
               {"stride", Last({1, 2, 4})},
               {"dilation", Last({2, 3, 6})},
               {"padding", Last({1, 2, 13})}});
    AddRandom(12, [this] { return RandomWindow(); });
  }

  void AddAdaptiveWindows() {
    AddShaped("global", Shape(2, 19, {2, 7, 7}), {{"output_size", 1}});
    AddShaped("even", Shape(2, 3, {4, 6, 36}), {{"output_size", 2}});
    AddShaped("uneven", Shape(1, 9, {5, 8, 23}), {{"output_size", 3}});
    AddShaped("one-over", Shape(1, 9, {4, 7, 19}), {{"output_size", 3}});
    AddShaped("enlarges", Shape(1, 3, {1, 2, 3}), {{"output_size", 7}});
    AddShaped("keeps-a-size", Shape(1, 3, {2, 5, 9}), {{"output_size", Last({-1, 2, -1})}});
    AddRandom(10, [this] {
      return Attributes{{"output_size", RandomList(op_.rank, 1, op_.rank == 3 ? 5 : 11)}};
    });
  }

  void AddShapes() {
    const Dims batched = Shape(1, 3, {3, 4, 18});
    AddShaped("no-batch-dim", IntSpan(batched).subspan(1), AnyWindows());
    AddShaped("empty-batch", Shape(0, 3, {4, 4, 4}), AnyWindows());
    // One image, so that threads must share it.
    const int64_t width = (160 << 10) / SizeOf(dtype_) / std::array{10, 230, 690}[op_.rank - 1];
    const Dims large = Shape(1, 10, {3, 23, width + 1});
    Add(std::string(kLarge), Of(large, Data::kOrdinary),
        op_.adaptive ? Attributes{{"output_size", op_.rank == 1 ? 37 : 11}} : AnyWindows());
  }

  void AddSpecialValues() {
    const Dims shape = Shape(1, 9, {3, 4, 19});
    const auto add_where = [&](std::string name, uint64_t one_in, Scalar value, Data others) {
      const Tensor rest = Of(shape, others);
      const auto pick = [&](int64_t i) {
        return random_() % one_in == 0 ? value : ElementAt(rest, i);
      };
      Add(std::move(name), Generate(dtype_, shape, pick), AnyWindows());
    };
    const std::vector<Scalar> special = SpecialValues(dtype_);
    const Tensor extremes = Listed(dtype_, special);
    Scalar lowest = 0;
    for (int64_t i = 0; i < extremes.numel(); ++i) {
      const Scalar value = ElementAt(extremes, i);
      if (value < lowest && std::isfinite(value.To<double>())) lowest = value;
    }
    if (!op_.averages) add_where("all-lowest", 1, lowest, Data::kOrdinary);
    if (!op_.averages) Add("any-bits", Of(shape, Data::kAnyBits), AnyWindows());
    if (dtype_ == DType::kBool) AddMasks(shape);
    if (!IsFloating(dtype_)) return;
    add_where("all-minus-infinity", 1, -INFINITY, Data::kOrdinary);
    add_where("some-infinities", 30, INFINITY, Data::kOrdinary);
    add_where("few-nans", 40, NAN, Data::kOrdinary);
    add_where("many-nans", 2, -NAN, Data::kTies);
    add_where("both-zeros", 2, -0.0, Data::kTies);
    // Too many terms of one sign for a half-precision sum, in one window or on one element.
    const Dims plane = Shape(1, 2, {4, op_.rank == 3 ? 9 : 36, op_.rank == 1 ? 1100 : 31});
    Add("long-sum", Of(plane, Data::kPositive),
        op_.adaptive ? Attributes{{"output_size", 1}}
                     : Attributes{{"kernel_size", IntList(IntSpan(plane).subspan(2))}});
    if (op_.averages && op_.pass == Pass::kForward && op_.rank == 2) {
      // A float32 sum in order rounds each of these terms the same way.
      const Tensor tenths = Generate(dtype_, {1, 9, 130, 128}, [](int64_t) { return 0.1; });
      Add(absl::StrCat(kLarge, "-window"), tenths,
          op_.adaptive ? Attributes{{"output_size", 1}} : Attributes{{"kernel_size", {130, 128}}});
    }
    if (op_.averages && op_.pass == Pass::kForward) AddHardSums();
    if (op_.pass == Pass::kBackward && !op_.averages) AddGivenIndices();
  }

  void AddMasks(IntSpan shape) {
    const auto one_in = [&](uint64_t count) {
      return Generate(dtype_, shape, [&](int64_t) { return random_() % count == 0; });
    };
    Add("few-true", one_in(30), AnyWindows());
    // Other libraries' bools may hold any byte, and all but 0 tie.
    Tensor mask = one_in(4);
    auto* bytes = static_cast<uint8_t*>(mask.mutable_data());
    for (int64_t i = 0; i < mask.numel(); ++i) bytes[i] *= Between(1, 255, random_);
    Add("any-byte-is-true", mask, AnyWindows());
  }

  void AddHardSums() {
    // Added in order to the first value, each of the others would be lost in float32.
    const Dims strip = Shape(1, 16, {1, op_.rank == 1 ? 1 : 250, op_.rank == 1 ? 250 : 4});
    const int64_t period = op_.rank == 1 ? 250 : 1000;
    const auto fading = [&](int64_t i) { return i % period < period / 250 ? 1 : 0x1p-24; };
    Add("one-large-term", Generate(dtype_, strip, fading),
        op_.adaptive
            ? Attributes{{"output_size", Last({1, 1, op_.rank == 1 ? 1 : 4})}}
            : Attributes{{"kernel_size", Last({1, 250, op_.rank == 1 ? 250 : 1})}, {"stride", 1}});
    if (op_.adaptive || dtype_ == DType::kFloat16) return;
    // No sum overflows, but one that is scaled up to a whole window's would.
    const double huge = dtype_ == DType::kFloat64 ? 1.7e308 : 3.3e38;
    const auto corner = [&](int64_t i) { return i == 0 ? huge : 0; };
    for (const int64_t kernel : {3, 9}) {
      Attributes window = Window(kernel, 1, kernel / 2);
      window.push_back({"count_include_pad", false});
      Add(absl::StrCat("huge-corner-k", kernel), Generate(dtype_, Shape(1, 4, {2, 6, 16}), corner),
          window);
    }
  }

  void AddGivenIndices() {
    const Tensor x = Of(Shape(2, 3, {3, 9, op_.rank == 1 ? 700 : 21}), Data::kOrdinary);
    const int64_t plane = x.numel() / 6;
    const auto add = [&](std::string name, Outcome outcome, auto index) {
      Case* added = Add(std::move(name), x, AnyWindows());
      std::vector<Input>& inputs = added->call.inputs;
      const Dims shape = std::get<Tensor>(inputs[0]).meta().shape;
      inputs = {Of(shape, Data::kPositive), x, Generate(DType::kInt64, shape, index)};
      added->outcome = outcome;
      SetTolerance(op_.Name(op_.pass), *added);
    };
    add("indices-outside-their-windows", Outcome::kResult,
        [&](int64_t) { return Between(0, plane - 1, random_); });
    add("every-index-the-same", Outcome::kResult, [](int64_t) { return 1; });
    add("index-past-the-plane", Outcome::kBadIndex, [&](int64_t i) { return i == 7 ? plane : 0; });
    add("negative-index", Outcome::kBadIndex, [](int64_t i) { return i == 2 ? -1 : 0; });
    add("index-past-32-bits", Outcome::kBadIndex, [](int64_t i) { return (i % 2) << 32; });
  }

  void AddErrors() {
    Case wrong = cases_.front();
    wrong.outcome = Outcome::kBadArgument;
    wrong.name = "wrong-rank";
    wrong.call.inputs[0] = Of({4}, Data::kOrdinary);
    cases_.push_back(wrong);
    if (op_.adaptive) return;
    wrong.call.inputs = cases_.front().call.inputs;
    wrong.name = "no-window-fits";
    wrong.call.attributes = Window(99, 1);
    cases_.push_back(wrong);
    wrong.name = "window-of-padding";
    wrong.call.attributes = Window(2, 1, 2);
    cases_.push_back(wrong);
  }

  PoolingOp op_;
  DType dtype_;
  Random& random_;
  std::vector<Case> cases_;
};

}  // namespace

void AddPoolingTables(Tables& tables) {
  const auto add = [&](PoolingOp op) {
    tables.emplace(op.Name(op.pass), [op](DType dtype, Random& random) {
      if (op.averages && !IsFloating(dtype)) return std::vector<Case>();
      return PoolingTable(op, dtype, random).Cases();
    });
  };
  for (const int rank : {1, 2, 3}) {
    for (const bool adaptive : {false, true}) {
      for (const Pass pass : {Pass::kForward, Pass::kWithIndices, Pass::kBackward}) {
        add({rank, adaptive, /*averages=*/false, pass});
        if (pass != Pass::kWithIndices) add({rank, adaptive, /*averages=*/true, pass});
      }
    }
  }
}

}  // namespace tenon::conformance::internal
