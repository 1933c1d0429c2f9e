// Indexing, padding, making and quantising.
#include "tenon/tools/conformance/internal/case_list.h"

namespace tenon::conformance::internal {
namespace {

void AddTaken(CaseList& list, std::string name, IntSpan x, IntSpan indices, int64_t axis,
              DType type) {
  const int64_t length = x[(axis + x.size()) % x.size()];
  const int64_t least = type == DType::kUInt8 ? 0 : -length;
  const Tensor taken =
      Generate(type, indices, [&](int64_t) { return Between(least, length - 1, list.random()); });
  list.Add(std::move(name), {list.Of(x, Data::kSpecial), taken}, {{"axis", axis}});
}

void AddBadIndices(CaseList& list) {
  list.Refuse("nothing-to-take", {list.Of({0}), Listed(DType::kUInt64, {0, UINT64_MAX})}, {},
              Outcome::kBadIndex);
  for (const int64_t index : {4, -5}) {
    list.Refuse(absl::StrCat("index-", index), {list.Of({4}), Listed(DType::kInt64, {0, index})},
                {}, Outcome::kBadIndex);
  }
}

void TakeAlongAxisCases(CaseList& list) {
  AddTaken(list, "vector", {9}, {31}, 0, DType::kInt64);
  AddTaken(list, "last-axis", {2, 3, 7}, {2, 3, 4}, -1, DType::kInt64);
  AddTaken(list, "channels", {2, 5, 3, 4}, {2, 7, 3, 4}, 1, DType::kInt32);
  AddTaken(list, "indices-broadcast", {4, 6}, {1, 9}, 1, DType::kUInt8);
  AddTaken(list, "x-broadcasts", {5, 1}, {3, 8}, 0, DType::kInt16);
  AddTaken(list, std::string(kLarge), {300, 70}, {1000, 70}, 0, DType::kInt64);
  AddTaken(list, "empty", {3, 4}, {3, 0}, 1, DType::kInt64);
  AddBadIndices(list);
}

void TakeCases(CaseList& list) {
  AddTaken(list, "embedding", {11, 19}, {2, 5}, 0, DType::kInt64);
  AddTaken(list, "one-index", {3, 4, 5}, {}, -1, DType::kInt32);
  AddTaken(list, "channels", {2, 5, 3, 4}, {7}, 1, DType::kUInt8);
  AddBadIndices(list);
}

void PadCases(CaseList& list) {
  for (const char* mode : {"constant", "reflect", "edge", "wrap"}) {
    list.Add(mode, {list.Of({2, 3, 4, 5}, Data::kSpecial)},
             {{"padding", {2, -1, 1, 7}}, {"mode", mode}, {"value", 1}});
  }
  list.Add("of-nothing", {list.Of({2, 0})}, {{"padding", {1, 2}}, {"value", 1}});
  list.Refuse("cuts-too-much", {list.Of({3})}, {{"padding", {-2, -2}}});
}

void TriangleCases(CaseList& list) {
  list.Add("square", {list.Of({5, 5}, Data::kSpecial)});
  list.Add("batch", {list.Of({2, 3, 4, 7})}, {{"diagonal", Between(-3, 3, list.random())}});
  list.Refuse("vector", {list.Of({5})});
}

void FullCases(CaseList& list) {
  list.Add("matrix", {}, {{"shape", {3, 17}}, {"value", 1}, {"dtype", list.dtype()}});
  list.Add("rank-0", {}, {{"shape", IntList()}, {"value", 0.5}, {"dtype", list.dtype()}});
}

void ArangeCases(CaseList& list) {
  list.Add("whole", {}, {{"stop", 37}, {"dtype", list.dtype()}});
  list.Add("falling", {}, {{"start", 9.5}, {"stop", 0}, {"step", -0.3}, {"dtype", list.dtype()}});
}

void QuantizeCases(CaseList& list) {
  if (!IsFloating(list.dtype())) return;
  const Tensor x = list.Of({2, 3, 11}, Data::kSpecial);
  list.Add("per-tensor", {x, Scalar(0.5)});
  list.Add("per-axis", {x, list.Of({3}, Data::kPositive), Listed(DType::kInt8, {-7, 0, 100})});
  list.Add("wide", {x, list.Of({11}, Data::kPositive)}, {{"dtype", DType::kInt16}, {"axis", -1}});
}

void DequantizeCases(CaseList& list) {
  const Tensor x = list.Of({2, 3, 11}, Data::kSpecial);
  list.Add("per-tensor", {x, Scalar(0.1), Scalar(3)}, {{"dtype", DType::kFloat16}});
  list.Add("per-axis",
           {x, Sample(DType::kFloat32, {3}, Data::kPositive, list.random()), list.Of({3})});
}

}  // namespace

void AddMovementTables(Tables& tables) {
  CaseList::AddTable(tables, "take_along_axis", TakeAlongAxisCases);
  CaseList::AddTable(tables, "take", TakeCases);
  CaseList::AddTable(tables, "pad", PadCases);
  CaseList::AddTable(tables, "tril", TriangleCases);
  CaseList::AddTable(tables, "triu", TriangleCases);
  CaseList::AddTable(tables, "full", FullCases);
  CaseList::AddTable(tables, "arange", ArangeCases);
  CaseList::AddTable(tables, "quantize", QuantizeCases);
  CaseList::AddTable(tables, "dequantize", DequantizeCases);
}

}  // namespace tenon::conformance::internal
