// ONNX's Einsum, as one matmul for each pair of operands.
#include <numeric>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tenon/ops/dialects/internal/layers.h"

namespace tenon::internal {
namespace {

// A tensor with a letter for each dim.
struct Lettered {
  int64_t SizeOf(char letter) const {
    return value.size(static_cast<int64_t>(letters.find(letter)));
  }

  // With only those of `wanted` that it has, in that order. The others are summed over.
  Lettered Keeping(std::string_view wanted) const {
    std::string kept;
    Dims order;
    for (const char letter : wanted) {
      if (letters.find(letter) == std::string::npos) continue;
      kept += letter;
      order.push_back(static_cast<int64_t>(letters.find(letter)));
    }
    Dims summed;
    for (int64_t dim = 0; dim < std::ssize(letters); ++dim) {
      if (std::ranges::count(order, dim) != 0) continue;
      summed.push_back(std::ssize(order));
      order.push_back(dim);
    }
    const Computed ordered = value.Permute(order);
    return {summed.empty() ? ordered : ordered.Reduce("sum", summed, false).As(value.dtype()),
            kept};
  }

  // With the dims in `batch`, and then one for all of `rows` and one for all of `columns`.
  Computed AsMatrices(const std::string& batch, const std::string& rows,
                      const std::string& columns) const {
    Dims shape;
    for (const char letter : batch) shape.push_back(SizeOf(letter));
    for (const std::string* side : {&rows, &columns}) {
      shape.push_back(
          std::accumulate(side->begin(), side->end(), int64_t{1},
                          [&](int64_t size, char letter) { return size * SizeOf(letter); }));
    }
    return Keeping(batch + rows + columns).value.Reshape(shape);
  }

  Computed value;
  std::string letters;
};

// `needed` has the letters that the result or a later operand has.
Lettered Contracted(const Lettered& x, const Lettered& y, std::string_view needed) {
  const auto has = [](std::string_view letters, char letter) {
    return letters.find(letter) != std::string_view::npos;
  };
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char letter : x.letters) {
    if (has(y.letters, letter)) {
      (has(needed, letter) ? batch : inner) += letter;
    } else if (has(needed, letter)) {
      rows += letter;
    }
  }
  std::ranges::copy_if(y.letters, std::back_inserter(columns),
                       [&](char letter) { return !has(x.letters, letter) && has(needed, letter); });
  const Computed product =
      x.AsMatrices(batch, rows, inner).Call("matmul", {y.AsMatrices(batch, inner, columns)});
  Dims shape;
  for (int64_t dim = 0; dim < std::ssize(batch); ++dim) shape.push_back(product.size(dim));
  for (const char letter : rows) shape.push_back(x.SizeOf(letter));
  for (const char letter : columns) shape.push_back(y.SizeOf(letter));
  return {product.Reshape(shape), batch + rows + columns};
}

// A letter that a term has twice stands for a diagonal.
absl::StatusOr<Lettered> WithDiagonals(const HostCall& call, const Tensor& x,
                                       std::string_view term) {
  std::string letters;
  Dims shape;
  Dims strides;
  for (int dim = 0; dim < x.rank(); ++dim) {
    const size_t place = letters.find(term[dim]);
    if (place == std::string::npos) {
      letters += term[dim];
      shape.push_back(x.shape()[dim]);
      strides.push_back(x.strides()[dim]);
      continue;
    }
    if (shape[place] != x.shape()[dim])
      return InvalidArgument("the dims that share a letter in ", term, " differ in ", x.meta());
    strides[place] += x.strides()[dim];
  }
  return Lettered{{call, x.View(shape, strides)}, letters};
}

absl::StatusOr<Tensor> EinsumOp(const HostCall& call) {
  // An ellipsis becomes the last few of these, which no equation has.
  constexpr std::string_view kEllipsis = "!#$%&()*+/:;<=?@";
  const std::string equation =
      absl::StrReplaceAll(call.Attr<std::string_view>("equation"), {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  const auto unfit = [&] {
    return InvalidArgument("equation is '", equation, "', which does not fit the inputs");
  };
  if (sides.size() > 2 || terms.size() != call.inputs().size()) return unfit();
  std::string_view widest;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].find("...") != std::string::npos) {
      const std::string_view own = kEllipsis.substr(
          kEllipsis.size() -
          std::clamp<int64_t>(call.tensor(i).rank() + 3 - std::ssize(terms[i]), 0, kMaxRank));
      absl::StrReplaceAll({{"...", own}}, &terms[i]);
      if (own.size() > widest.size()) widest = own;
    }
    if (std::cmp_not_equal(terms[i].size(), call.tensor(i).rank())) return unfit();
  }
  std::string result(widest);
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(sides[0], letter) == 1) result += letter;
  }
  if (sides.size() == 2) result = absl::StrReplaceAll(sides[1], {{"...", widest}});

  TENON_ASSIGN_OR_RETURN(Lettered product, WithDiagonals(call, call.tensor(0), terms[0]));
  for (size_t i = 1; i < terms.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(const Lettered next, WithDiagonals(call, call.tensor(i), terms[i]));
    product = Contracted(
        product, next,
        std::accumulate(terms.begin() + static_cast<int64_t>(i) + 1, terms.end(), result));
  }
  product = product.Keeping(result);
  if (product.letters != result) return unfit();
  return product.value;
}

TENON_REGISTER_MAPPING("onnx", "Einsum")
    .Input("Inputs")
    .Variadic()
    .Attr<std::string>("equation")
    .Output("Output")
    .Map(EinsumOp);

}  // namespace
}  // namespace tenon::internal
