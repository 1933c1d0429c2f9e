#include <algorithm>
#include <cmath>

#include "tenon/core/call.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/internal/tolerance.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {
namespace {

using Attributes = std::vector<NamedAttribute>;

constexpr std::array<int64_t, 9> kSizes{1, 3, 8, 15, 17, 33, 511, 513, 2050};
constexpr int64_t kLargeSize = 70001;

Attributes Bins(int64_t bins, Scalar min = 0, Scalar max = 0) {
  return {{"bins", bins}, {"min", min}, {"max", max}};
}

Attributes With(Attributes attributes, const NamedAttribute& more) {
  attributes.push_back(more);
  return attributes;
}

// The weight is the last input. A density divides by the total, so its weights must be positive.
Case Weighted(std::string name, std::vector<Input> inputs, const Tensor& weight,
              const Attributes& attributes) {
  inputs.emplace_back(weight);
  Case weighted{std::move(name), {"", inputs, attributes}};
  SetTolerance(inputs.size() == 3 ? "histogram_by_edges" : "histogram", weighted);
  return weighted;
}

Case Refused(std::string name, Invocation call, Outcome outcome = Outcome::kBadArgument) {
  return {.name = std::move(name), .call = std::move(call), .outcome = outcome};
}

// What histogram and histogram_edges share: ways to get the edges wrong.
std::vector<Case> RangeCases(DType dtype, Random& random) {
  std::vector<Case> cases;
  const auto add = [&](std::string name, const Tensor& x, Attributes attributes) {
    cases.push_back({std::move(name), {"", {x}, std::move(attributes)}});
  };
  const auto of = [&](IntSpan shape, Data data) { return Sample(dtype, shape, data, random); };
  for (const int64_t size : kSizes) {
    add(absl::StrCat("size-", size), of({size}, Data::kSpecial), Bins(10, -4, 4));
    add(absl::StrCat("automatic-size-", size), of({size}, Data::kOrdinary), Bins(7));
  }
  add("rank-0", of({}, Data::kOrdinary), Bins(3));
  add("empty", of({0, 3}, Data::kOrdinary), Bins(3, 5, 5));
  add("rank-4", of({2, 3, 5, 7}, Data::kOrdinary), Bins(16, 0, 64));
  add("one-bin", of({99}, Data::kSpecial), Bins(1, -1, 1));
  add("many-bins", of({3000}, Data::kOrdinary), Bins(70001, -3, 77));
  add("fractional-bounds", of({999}, Data::kOrdinary), Bins(13, -7.3, 50.1));
  add("automatic-special", of({999}, Data::kSpecial), Bins(100));
  add("automatic-any-bits", of({999}, Data::kAnyBits), Bins(33));
  add("64-bit-bounds", of({999}, Data::kAnyBits), Bins(1001, INT64_MIN, UINT64_MAX));
  add("span-overflows", of({999}, Data::kAnyBits), Bins(6, -1.5e308, 1.5e308));
  add("bins-below-the-spacing", of({999}, Data::kPositive), Bins(5000, 1, 1.0001));
  add("constant", Generate(dtype, {2050}, [](int64_t) { return 100; }), Bins(5));
  const int64_t far = int64_t{1} << std::min(8 * SizeOf(dtype) - 3, 53);
  add("far-from-zero", Generate(dtype, {40}, [&](int64_t i) { return far + i % 4; }), Bins(3));
  const auto tenths = [](int64_t i) { return static_cast<double>(i - 10) / 10; };
  add("on-the-edges", Generate(dtype, {121}, tenths), Bins(100, 0, 10));
  if (IsFloating(dtype)) add("nothing-finite", Listed(dtype, {NAN, INFINITY}), Bins(4, 2, 2));
  add(std::string(kLarge), of({kLargeSize}, Data::kOrdinary), Bins(100));

  const Tensor x = of({5}, Data::kOrdinary);
  cases.push_back(Refused("no-bins", {"", {x}, Bins(0)}));
  cases.push_back(Refused("bounds-reversed", {"", {x}, Bins(3, 2, 1)}));
  cases.push_back(Refused("infinite-bound", {"", {x}, Bins(3, 0, INFINITY)}));
  return cases;
}

// Weights, density and slices, for an op that takes `others` after x.
void AddCountingCases(DType dtype, const std::vector<Input>& others, const Attributes& bins,
                      Random& random, std::vector<Case>& cases) {
  const auto inputs = [&](IntSpan shape, Data data = Data::kSpecial) {
    std::vector<Input> all{Sample(dtype, shape, data, random)};
    all.insert(all.end(), others.begin(), others.end());
    return all;
  };
  const Attributes density = With(bins, {"density", true});
  cases.push_back({"density", {"", inputs({777}, Data::kOrdinary), density}});
  cases.push_back({"density-of-nothing", {"", inputs({0}), density}});
  cases.push_back({"one-full-bin", {"", inputs({4100}, Data::kTies), bins}});
  for (const int dims : {1, 2, 3}) {
    cases.push_back({absl::StrCat("slices-", dims),
                     {"", inputs({3, 4, 45}, Data::kOrdinary), With(bins, {"batch_dims", dims})}});
  }
  cases.push_back({"empty-slices", {"", inputs({3, 0}), With(bins, {"batch_dims", 1})}});
  cases.push_back({"no-slices", {"", inputs({0, 3}), With(bins, {"batch_dims", 1})}});
  for (const DType type : {DType::kInt8, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
    const Tensor weight = Sample(type, {2, 3, 211}, Data::kOrdinary, random);
    cases.push_back(Weighted(absl::StrCat("weight-", type), inputs(weight.shape()), weight, bins));
  }
  const Tensor positive = Sample(DType::kFloat32, {2, 333}, Data::kPositive, random);
  cases.push_back(Weighted("weighted-density-slices", inputs(positive.shape(), Data::kOrdinary),
                           positive, With(density, {"batch_dims", 1})));
}

std::vector<Case> HistogramCases(DType dtype, Random& random) {
  std::vector<Case> cases = RangeCases(dtype, random);
  AddCountingCases(dtype, {}, Bins(9), random, cases);
  const Tensor x = Sample(dtype, {kLargeSize}, Data::kSpecial, random);
  const Tensor weight = Sample(DType::kFloat32, {kLargeSize}, Data::kOrdinary, random);
  cases.push_back(Weighted(absl::StrCat(kLarge, "-weighted"), {x}, weight, Bins(50, -4, 60)));
  if (SizeOf(dtype) == 2) {  // Enough values that counting their bit patterns pays.
    const Tensor many = Sample(dtype, {(1 << 20) + 3}, Data::kAnyBits, random);
    cases.push_back({absl::StrCat(kLarge, "-patterns"), {"", {many}, Bins(256, -4, 300)}});
  }
  return cases;
}

Tensor SortedEdges(DType dtype, int64_t count, Data data, Random& random) {
  const Tensor drawn = Sample(dtype, {count}, data, random);
  std::vector<Scalar> edges;
  for (int64_t i = 0; i < count; ++i) {
    const Scalar edge = ElementAt(drawn, i);
    edges.push_back(std::isnan(edge.To<double>()) ? 0 : edge);
  }
  std::ranges::stable_sort(edges, [](const Scalar& a, const Scalar& b) { return a < b; });
  return Listed(dtype, edges);
}

std::vector<Case> ByEdgesCases(DType dtype, Random& random) {
  std::vector<Case> cases;
  const auto add = [&](std::string name, int64_t size, DType edge_type, int64_t count, Data data) {
    const Tensor x = Sample(dtype, {size}, data, random);
    const Tensor edges = SortedEdges(edge_type, count, data, random);
    if (Infer("histogram_by_edges", {x, edges}).ok()) {
      cases.push_back({std::move(name), {.inputs = {x, edges}}});
    }
  };
  for (const int64_t size : kSizes) {
    add(absl::StrCat("size-", size), size, dtype, Between(2, 40, random), Data::kSpecial);
  }
  for (const DType other : kAllDTypes) {
    add(absl::StrCat("edges-", other), 600, other, Between(2, 70, random), Data::kSpecial);
  }
  add("equal-edges", 200, dtype, 12, Data::kTies);
  add("any-bits", 999, dtype, 100, Data::kAnyBits);
  add("many-edges", 999, dtype, 20000, Data::kOrdinary);
  add(std::string(kLarge), kLargeSize, dtype, 101, Data::kOrdinary);
  AddCountingCases(dtype, {Listed(dtype, {0, 1, 2, 4, 50, 90})}, {}, random, cases);

  const Tensor x = Sample(dtype, {50}, Data::kOrdinary, random);
  cases.push_back(Refused("one-edge", {.inputs = {x, Listed(dtype, {1})}}));
  cases.push_back(
      Refused("edges-decrease", {.inputs = {x, Listed(dtype, {1, 3, 2})}}, Outcome::kBadData));
  cases.push_back(Refused("nan-edge", {.inputs = {x, Listed(DType::kFloat32, {1, NAN, 2})}},
                          Outcome::kBadData));
  return cases;
}

std::vector<Case> BincountCases(DType dtype, Random& random) {
  std::vector<Case> cases;
  const auto of = [&](IntSpan shape) { return Sample(dtype, shape, Data::kPositive, random); };
  cases.reserve(kSizes.size());
  for (const int64_t size : kSizes) {
    cases.push_back({absl::StrCat("size-", size), {.inputs = {of({size})}}});
  }
  cases.push_back({"rank-3", {.inputs = {of({2, 5, 9})}}});
  cases.push_back({"zeros", {.inputs = {Listed(dtype, {0, 0})}}});
  cases.push_back({"empty", {.inputs = {of({0})}}});
  cases.push_back({"empty-with-minlength", {"", {of({0})}, {{"minlength", 4}}}});
  cases.push_back({"long-minlength", {"", {of({70})}, {{"minlength", 300}}}});
  cases.push_back({"short-minlength", {"", {of({70})}, {{"minlength", 2}}}});
  cases.push_back({"sparse", {.inputs = {Listed(dtype, {3, SizeOf(dtype) == 1 ? 127 : 32767})}}});
  cases.push_back({std::string(kLarge), {.inputs = {of({kLargeSize})}}});
  const Tensor weight = Sample(DType::kFloat32, {1500}, Data::kOrdinary, random);
  cases.push_back(Weighted("weighted", {of({1500})}, weight, {}));

  cases.push_back(Refused("negative-minlength", {"", {of({3})}, {{"minlength", -1}}}));
  if (IsSignedInteger(dtype)) {
    cases.push_back(
        Refused("negative", {.inputs = {Listed(dtype, {1, -1, 2})}}, Outcome::kBadData));
  }
  if (SizeOf(dtype) >= 4) {
    const Tensor x = Listed(dtype, {1, int64_t{1} << (8 * SizeOf(dtype) - 2)});
    cases.push_back(Refused("too-long", {.inputs = {x}}, Outcome::kBadData));
  }
  return cases;
}

}  // namespace

void AddHistogramTables(Tables& tables) {
  tables.emplace("histogram", HistogramCases);
  tables.emplace("histogram_edges", RangeCases);
  tables.emplace("histogram_by_edges", ByEdgesCases);
  tables.emplace("bincount", BincountCases);
}

}  // namespace tenon::conformance::internal
