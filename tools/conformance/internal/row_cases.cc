// Reductions, cumsum, softmax and the norms. The lengths lie round those at which a sum's order
// changes its form: 32 lanes, blocks of 256 and chunks of 1024.
#include "tenon/tools/conformance/internal/case_list.h"

namespace tenon::conformance::internal {
namespace {

Tensor MixedZeros(const CaseList& list, IntSpan shape) {
  return Generate(list.dtype(), shape,
                  [&](int64_t) { return OneOf({0.0, -0.0, -0.0}, list.random()); });
}

// Whose spread is a small part of its mean.
Tensor FarFromZero(const CaseList& list, IntSpan shape) {
  const double mean = IsHalf(list.dtype()) ? 30 : 1e4;
  return Generate(list.dtype(), shape, [&](int64_t) { return mean + list.Fraction(); });
}

void ReductionCases(CaseList& list) {
  const auto add = [&](std::string name, const Tensor& x, const IntList& axes,
                       bool keepdims = false) {
    list.Add(std::move(name), {x}, {{"axes", axes}, {"keepdims", keepdims}});
  };
  const bool orders = list.op() == "amax" || list.op() == "amin";
  add("rows", list.Of({3, Between(33, 95, list.random())}), -1);
  add("short-rows", list.Of({13, Between(1, 7, list.random())}), 1, /*keepdims=*/true);
  add("columns", list.Of({Between(33, 70, list.random()), 9}), 0);
  add("planes", list.Of({2, 9, 3, 4}), {2, 3}, /*keepdims=*/true);
  add("apart", list.Of({3, 4, 5}), {-1, 0});
  add("all", list.Of({5, 7, 37}), {});
  add("rank-0", list.Of({}), {});
  add("special", orders ? list.Of({9, 11}, Data::kSpecial) : list.Spoiled({9, 11}, 20), 1);
  add("zeros", MixedZeros(list, {2, 9, 10}), Between(1, 2, list.random()));
  add("of-nothing", list.Of({3, 0}), 1);
  add("empty", list.Of({0, 3}), 1);
  if (list.op() == "var") add("far-from-zero", FarFromZero(list, {2, 100}), 1);
  add("large-row", list.Of({1, 70'001}), 1);
  add("large-columns", list.Of({2100, 17}), 0);
  list.Refuse("axis-twice", {list.Of({2, 3})}, {{"axes", {1, -1}}});
  if (orders) list.Refuse("of-nothing", {list.Of({3, 0})}, {{"axes", 1}});
}

void AxisCases(CaseList& list) {
  const auto add = [&](std::string name, const Tensor& x, int64_t axis) {
    list.Add(std::move(name), {x}, {{"axis", axis}});
  };
  const bool searches = list.op().starts_with("arg");
  add("rows", list.Of({3, Between(33, 95, list.random())}), -1);
  add("short-rows", list.Of({19, Between(1, 7, list.random())}), 1);
  add("channels", list.Of({2, 9, 3, 2}), 1);
  add("ties", list.Of({4, 41}, Data::kTies), 1);
  add("special", searches ? list.Of({9, 11}, Data::kSpecial) : list.Spoiled({9, 11}, 20), 1);
  add("zeros", MixedZeros(list, {3, 10}), 1);
  add("rank-0", list.Of({}), -1);
  add("empty", list.Of({0, 3}), 1);
  add("long-row", list.Small({1, 1100}), 1);
  add("large", list.Of({3, 11'003}), 1);
  list.Refuse("no-such-axis", {list.Of({2, 3})}, {{"axis", 2}});
}

void NormCases(CaseList& list) {
  if (!IsFloating(list.dtype())) return;
  const auto add = [&](std::string name, const Tensor& x, const Input& weight, int64_t axis) {
    std::vector<Input> inputs{x, weight};
    if (list.op() == "layer_norm") inputs.emplace_back(list.Small(x.shape().last(1)));
    list.Add(std::move(name), std::move(inputs), {{"axis", axis}});
  };
  const int64_t length = Between(33, 95, list.random());
  add("rows", list.Of({3, length}), list.Small({length}), -1);
  add("short-rows", list.Of({19, 5}), {}, 1);
  add("several-dims", list.Of({2, 3, 4, 5}), list.Small({3, 1, 5}), 1);
  add("float32-weight", list.Of({2, 9}),
      Sample(DType::kFloat32, {9}, Data::kPositive, list.random()), 1);
  add("far-from-zero", FarFromZero(list, {2, 100}), {}, 1);
  add("special", list.Spoiled({9, 11}, 20), {}, 1);
  add("long-row", list.Of({1, 1100}), {}, 1);
  add("large", list.Of({11, 3003}), list.Small({3003}), 1);
  list.Add("bare", {list.Of({2, 16})}, {{"epsilon", 0.5}});
  list.Refuse("weight-too-long", {list.Of({2, 3}), list.Of({4})});
}

void BatchNormCases(CaseList& list) {
  const Tensor variance = list.Of({3}, Data::kPositive);
  list.Add("images",
           {list.Small({2, 3, 4, 5}), list.Small({3}), variance, list.Small({3}), list.Small({3})});
  list.Add("bare", {list.Small({7, 3}), list.Small({3}), variance}, {{"epsilon", 0.5}});
  list.Refuse("other-channels", {list.Of({2, 4}), variance, variance});
}

}  // namespace

void AddRowTables(Tables& tables) {
  for (const char* op : {"sum", "mean", "amax", "amin", "any", "all", "var"}) {
    CaseList::AddTable(tables, op, ReductionCases);
  }
  for (const char* op : {"argmax", "argmin", "cumsum", "softmax", "log_softmax"}) {
    CaseList::AddTable(tables, op, AxisCases);
  }
  CaseList::AddTable(tables, "layer_norm", NormCases);
  CaseList::AddTable(tables, "rms_norm", NormCases);
  CaseList::AddTable(tables, "batch_norm", BatchNormCases);
}

}  // namespace tenon::conformance::internal
