// matmul, convolution and attention. Some sums are longer than a block of 256.
#include "tenon/tools/conformance/internal/case_list.h"

namespace tenon::conformance::internal {
namespace {

void MatmulCases(CaseList& list) {
  const auto add = [&](std::string name, IntSpan x, IntSpan y) {
    list.Add(std::move(name), {list.Small(x), list.Small(y)});
  };
  const auto any = [&](int64_t most) { return Between(1, most, list.random()); };
  const int64_t depth = any(40);
  add("random", {any(20), depth}, {depth, any(70)});
  add("small", {3, 4}, {4, 5});
  add("three-blocks", {7, 530}, {530, 9});
  add("one-row", {300}, {300, 37});
  add("one-column", {2, 35, 270}, {270});
  add("two-vectors", {19}, {19});
  add("shared-matrix", {2, 3, 5, 6}, {6, 17});
  add("broadcast", {2, 1, 3, 4}, {3, 4, 5});
  add("no-terms", {3, 0}, {0, 4});
  add("empty", {0, 3}, {3, 4});
  add("large", {67, 70}, {70, 211});
  add("large-tall", {450, 33}, {33, 24});
  list.Add("special", {list.Spoiled({7, 9}, 30), list.Spoiled({9, 8}, 30)});
  list.Add("promoted",
           {Sample(DType::kUInt8, {3, 4}, Data::kTies, list.random()), list.Small({4, 5})});
  list.Refuse("other-depth", {list.Of({2, 3}), list.Of({4, 5})});
}

void ConvCases(CaseList& list) {
  const int rank = list.op()[4] - '0';
  // Each leading pair of sizes is followed by the last `rank` of the three spatial ones.
  const auto shaped = [&](IntSpan sizes) {
    Dims shape(sizes.begin(), sizes.end());
    shape.erase(shape.end() - 3, shape.end() - rank);
    return list.Small(shape);
  };
  const auto add = [&](std::string name, IntSpan x, IntSpan weight,
                       std::vector<NamedAttribute> attributes) {
    const bool has_bias = Between(0, 2, list.random()) != 0;
    list.Add(std::move(name),
             {shaped(x), shaped(weight), has_bias ? list.Small({weight[0]}) : Input()},
             std::move(attributes));
  };
  add("padded", {2, 3, 2, 4, 5}, {4, 3, 2, 3, 3}, {{"padding", 1}});
  add("strided", {1, 2, 3, 6, 11}, {17, 2, 1, 3, 4}, {{"stride", 2}, {"auto_pad", "same_lower"}});
  add("dilated", {1, 2, 4, 5, 9}, {3, 2, 2, 2, 3}, {{"dilation", 3}, {"padding", 2}});
  constexpr int64_t kFar = int64_t{1} << 33;
  add("far-apart", {1, 2, 2, 3, 5}, {3, 2, 2, 2, 2},
      {{"stride", kFar}, {"dilation", kFar + 1}, {"padding", kFar}});
  add("pointwise", {2, 9, 1, 2, 19}, {7, 9, 1, 1, 1}, {});
  add("pointwise-strided", {1, 5, 2, 5, 9}, {8, 5, 1, 1, 1}, {{"stride", 3}, {"padding", 1}});
  add("depthwise", {2, 19, 2, 3, 7}, {19, 1, 1, 3, 3}, {{"groups", 19}, {"padding", 1}});
  add("depthwise-unpadded", {1, 32, 1, 4, 9}, {32, 1, 1, 2, 3}, {{"groups", 32}, {"stride", 2}});
  add("grouped", {1, 6, 2, 3, 5}, {4, 3, 1, 2, 2}, {{"groups", 2}});
  add("multiplied", {1, 3, 2, 3, 5}, {6, 1, 1, 2, 2}, {{"groups", 3}});
  add("two-blocks", {1, 90, 1, 1, 5}, {3, 90, 1, 1, 3}, {});
  add("no-batch", {3, 2, 3, 5}, {2, 3, 1, 2, 2}, {});
  add("empty", {0, 3, 2, 3, 5}, {2, 3, 1, 2, 2}, {});
  add("large", {1, 8, 1, 3, 290}, {24, 8, 1, 3, 3}, {{"auto_pad", "same_upper"}});
  list.Refuse("other-channels", {shaped({1, 3, 2, 2, 2}), shaped({2, 4, 1, 1, 1})});
}

void AttentionCases(CaseList& list) {
  const auto add = [&](std::string name, IntSpan query, IntSpan key, int64_t width,
                       const Input& mask, std::vector<NamedAttribute> attributes = {}) {
    Dims value(key.begin(), key.end());
    value.back() = width;
    list.Add(std::move(name), {list.Small(query), list.Small(key), list.Small(value), mask},
             std::move(attributes));
  };
  // Its first row hides every key.
  const Tensor seen = Generate(
      DType::kBool, {5, 9}, [&](int64_t i) { return i >= 9 && Between(0, 2, list.random()) != 0; });
  add("heads", {2, 3, 7, 8}, {2, 3, 11, 8}, 5, {});
  add("causal", {2, 9, 4}, {2, 7, 4}, 17, {}, {{"causal", true}, {"scale", 2.0}});
  add("bool-mask", {2, 5, 3}, {2, 9, 3}, 4, seen);
  add("added-mask", {2, 2, 3, 4}, {2, 1, 10, 4}, 3, list.Small({2, 1, 1, 10}));
  add("many-keys", {1, 6}, {270, 6}, 3, {});
  add("no-keys", {3, 4}, {0, 4}, 2, {});
  add("large", {2, 101, 16}, {2, 40, 16}, 16, {}, {{"causal", true}});
  list.Refuse("other-depth", {list.Of({2, 3}), list.Of({2, 4}), list.Of({2, 4})});
}

}  // namespace

void AddProductTables(Tables& tables) {
  CaseList::AddTable(tables, "matmul", MatmulCases);
  for (const char* op : {"conv1d", "conv2d", "conv3d"}) CaseList::AddTable(tables, op, ConvCases);
  CaseList::AddTable(tables, "attention", AttentionCases);
}

}  // namespace tenon::conformance::internal
