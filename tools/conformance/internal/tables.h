// The ops' tables of cases.
#pragma once

#include <map>

#include "tenon/core/op.h"
#include "tenon/core/operand.h"
#include "tenon/tools/conformance/case.h"

namespace tenon::conformance::internal {

using Tables = std::multimap<std::string, CaseTable>;

void AddElementwiseTables(Tables& tables);
void AddHistogramTables(Tables& tables);
void AddPoolingTables(Tables& tables);
void AddProductTables(Tables& tables);
void AddRowTables(Tables& tables);
void AddMovementTables(Tables& tables);
// Comes last, since it guesses cases for the ops that have none.
void AddDeclaredTables(Tables& tables);

// Cases whose names start with this have enough work for several threads.
inline constexpr std::string_view kLarge = "large";

// They refer to the tensors in `inputs`.
inline std::vector<Operand> AsOperands(const std::vector<Input>& inputs) {
  std::vector<Operand> operands;
  for (const Input& input : inputs) {
    Operand& operand = operands.emplace_back();
    if (const auto* scalar = std::get_if<Scalar>(&input)) operand = *scalar;
    if (const auto* tensor = std::get_if<Tensor>(&input)) operand = *tensor;
  }
  return operands;
}

}  // namespace tenon::conformance::internal
