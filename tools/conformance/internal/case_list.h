// Gathers a table of cases for one of tenon's own ops.
#pragma once

#include "tenon/core/call.h"
#include "tenon/tools/conformance/internal/tables.h"
#include "tenon/tools/conformance/internal/tolerance.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::conformance::internal {

class CaseList {
 public:
  CaseList(const Op& op, DType dtype, Random& random) : op_(op), dtype_(dtype), random_(random) {}

  // Gives the built-in op `name` the cases that `fill` adds, whatever shadows it.
  static void AddTable(Tables& tables, std::string_view name, void (*fill)(CaseList&)) {
    const absl::StatusOr<const Op*> op = FindOp(absl::StrCat("tenon::", name));
    if (!op.ok()) return;
    tables.emplace((*op)->name(), [op = *op, fill](DType dtype, Random& random) {
      CaseList list(*op, dtype, random);
      fill(list);
      return std::move(list.cases_);
    });
  }

  std::string_view op() const { return op_.declared_name(); }
  DType dtype() const { return dtype_; }
  Random& random() const { return random_; }

  Tensor Of(IntSpan shape, Data data = Data::kOrdinary) const {
    return Sample(dtype_, shape, data, random_);
  }

  // From -1 to 1, or for integers ordinary.
  Tensor Small(IntSpan shape) const {
    if (!IsFloating(dtype_)) return Of(shape);
    return Generate(dtype_, shape, [&](int64_t) { return Fraction(); });
  }

  // The same, with an infinity or a NaN in every `gap` or so. No order of a sum can overflow.
  Tensor Spoiled(IntSpan shape, int64_t gap) const {
    if (!IsFloating(dtype_)) return Of(shape, Data::kSpecial);
    return Generate(dtype_, shape, [&](int64_t) {
      return Between(1, gap, random_) > 1 ? Fraction()
                                          : OneOf<double>({INFINITY, -INFINITY, NAN}, random_);
    });
  }

  double Fraction() const {
    return static_cast<double>(Between(-(1 << 30), 1 << 30, random_)) * 0x1p-30;
  }

  // A call that the op refuses in this dtype is left out.
  void Add(std::string name, std::vector<Input> inputs,
           std::vector<NamedAttribute> attributes = {}) {
    if (!Infer(op_, AsOperands(inputs), attributes).ok()) return;
    Refuse(std::move(name), std::move(inputs), std::move(attributes), Outcome::kResult);
    SetTolerance(op_.name(), cases_.back());
  }

  void Refuse(std::string name, std::vector<Input> inputs,
              std::vector<NamedAttribute> attributes = {},
              Outcome outcome = Outcome::kBadArgument) {
    cases_.push_back({.name = std::move(name),
                      .call = {"", std::move(inputs), std::move(attributes)},
                      .outcome = outcome});
  }

 private:
  const Op& op_;
  DType dtype_;
  Random& random_;
  std::vector<Case> cases_;
};

}  // namespace tenon::conformance::internal
