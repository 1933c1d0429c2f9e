// An elementwise body as tenon's own backends run it: calls of functions, for one compute type.
#pragma once

#include <optional>
#include <vector>

#include "tenon/core/scalar.h"
#include "tenon/elementwise/internal/function.h"
#include "tenon/plugin/c_api.h"

namespace tenon::internal {

inline constexpr int kMaxArguments = TENON_MAX_ELEMENTWISE_ARGUMENTS;
inline constexpr int kMaxSteps = 255;
inline constexpr int kMaxTemporaries = 32;

struct Program {
  // Where a step finds an operand.
  struct Source {
    enum Kind : uint8_t { kArgument, kConstant, kTemporary };

    Kind kind = kArgument;
    uint8_t index = 0;
  };

  struct Constant {
    Scalar value;
    uint64_t bits;  // In the type of the steps that read it.
  };

  struct Step {
    const FunctionInfo& info() const { return InfoOf(function); }
    DType OperandDType(int i) const {
      return i == 0 && info().Is(FunctionInfo::kTakesCondition) ? DType::kBool : dtype;
    }
    DType ResultDType() const {
      return info().Is(FunctionInfo::kGivesBool) ? DType::kBool : converts_to.value_or(dtype);
    }

    Function function;
    DType dtype;  // What it computes in, which is never a half type.
    std::array<Source, 3> operands;
    uint8_t temporary;  // Where its result goes.
    // Makes it a cast, from any dtype. Only the programs that a graph joins for `cpu` have these.
    std::optional<DType> converts_to = std::nullopt;
  };

  DType ResultDType() const { return steps.back().ResultDType(); }

  DType compute = {};
  // What each of the op's inputs, and then each attribute, is converted to.
  std::vector<DType> arguments;
  std::vector<Constant> constants;
  std::vector<Step> steps;  // The last gives the result.
  int temporaries = 0;
};

uint64_t ToWord(const Scalar& value, DType dtype);

// Whether `function` computes in `dtype`, or in float32 for a half type.
constexpr bool Takes(Function function, DType dtype) {
  if (dtype == DType::kBool) return InfoOf(function).Is(FunctionInfo::kBools);
  return InfoOf(function).Is(IsFloating(dtype) ? FunctionInfo::kFloats : FunctionInfo::kIntegers);
}

// As VisitDType, but `visit` is compiled only for the types that kFunction computes in, of which
// `dtype` must be one.
template <Function kFunction, typename Visitor>
auto VisitComputeType(DType dtype, const Visitor& visit) {
  using Usual = std::conditional_t<kInfoOf<kFunction>.template Takes<float>(), float, int32_t>;
  return VisitDType(dtype, [&]<typename T>() {
    constexpr bool kIsTaken = !IsHalf(kDTypeOf<T>) && kInfoOf<kFunction>.template Takes<T>();
    return visit.template operator()<std::conditional_t<kIsTaken, T, Usual>>();
  });
}

}  // namespace tenon::internal
