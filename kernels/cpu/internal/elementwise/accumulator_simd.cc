#include "tenon/kernels/cpu/internal/elementwise/accumulator_simd.h"

#include "tenon/kernels/cpu/internal/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tenon/kernels/cpu/internal/elementwise/accumulator_simd.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "tenon/kernels/cpu/internal/simd/lanes-inl.h"
#include "tenon/kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): `k` is declared.
#define TENON_FOR_EACH_HELD(k) _Pragma("GCC unroll 8") for (int k = 0; k < kAccumulatorVectors; ++k)

using Floats = hn::ScalableTag<float>;
using Held = std::array<hn::Vec<Floats>, kAccumulatorVectors>;
constexpr int64_t kFloatLanes = hn::MaxLanes(Floats());
constexpr int64_t kHeldFloats = kAccumulatorVectors * kFloatLanes;

struct Position {
  HWY_INLINE const float* In(const Instruction::Place& place) const {
    return place.first + row * place.row_step + column * place.column_step;
  }

  int64_t row;
  int64_t column;
};

HWY_INLINE void Apply(const Instruction& instruction, Position at, Held& held,
                      const auto& function) {
  const float* operand = at.In(*instruction.operands);
  if (instruction.operands->is_one) {
    const auto one = hn::Set(Floats(), *operand);
    TENON_FOR_EACH_HELD(k) held[k] = function(held[k], one);
  } else {
    TENON_FOR_EACH_HELD(k)
    held[k] = function(held[k], hn::LoadU(Floats(), operand + k * kFloatLanes));
  }
}

// In its own lanes, which is quicker than narrowing and widening.
HWY_INLINE hn::Vec<Floats> RoundedToBFloat16(hn::Vec<Floats> x) {
  const hn::RebindToUnsigned<Floats> d;
  const auto bits = hn::BitCast(d, x);
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  const auto rounded =
      hn::And(hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)), is_odd), hn::Set(d, 0xFFFF0000));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::BitCast(Floats(), rounded));
}

HWY_NOINLINE void CallLoop(const Instruction& instruction, Position at) {
  alignas(kVectorBytes) std::array<float, 3 * kFloatLanes> repeated;
  VectorRun vectors;
  for (int i = 0; i < int{instruction.loop->arity}; ++i) {
    const Instruction::Place& place = instruction.operands[i + 1];
    const float* operand = at.In(place);
    if (place.is_one) {
      hn::Store(hn::Set(Floats(), *operand), Floats(), &repeated[i * kFloatLanes]);
      operand = &repeated[i * kFloatLanes];
    }
    vectors.inputs[i] = {reinterpret_cast<const std::byte*>(operand),
                         place.is_one ? 0 : kVectorBytes, 0, false};
  }
  vectors.out = reinterpret_cast<std::byte*>(const_cast<float*>(instruction.operands->first));
  vectors.vectors = kAccumulatorVectors;
  vectors.rows = 1;
  vectors.out_row_step = 0;
  vectors.streams = false;
  instruction.loop->run(vectors);
}

HWY_INLINE void Execute(const Instruction& instruction, Position at, Held& held) {
  using enum Instruction::Code;
  using V = hn::Vec<Floats>;
  switch (instruction.code) {
    case kLoad:
      return Apply(instruction, at, held, [](V /*x*/, V y) HWY_ATTR { return y; });
    case kAdd:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Add(x, y); });
    case kSubtract:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Sub(x, y); });
    case kSubtractFrom:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Sub(y, x); });
    case kMultiply:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Mul(x, y); });
    case kDivide:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Div(x, y); });
    case kDivideInto:
      return Apply(instruction, at, held, [](V x, V y) HWY_ATTR { return hn::Div(y, x); });
    case kSqrt:
      TENON_FOR_EACH_HELD(k) held[k] = hn::Sqrt(held[k]);
      return;
    case kRelu:
      TENON_FOR_EACH_HELD(k) held[k] = math::HWY_NAMESPACE::Maximum(held[k], hn::Zero(Floats()));
      return;
    case kRoundToFloat16:
      TENON_FOR_EACH_HELD(k) held[k] = WidenHalves<Float16>(NarrowHalves<Float16>(held[k]));
      return;
    case kRoundToBFloat16:
      TENON_FOR_EACH_HELD(k) held[k] = RoundedToBFloat16(held[k]);
      return;
    case kFetchAhead: {
      const float* operand = at.In(*instruction.operands);
#pragma GCC unroll 8
      for (int64_t i = 0; i < kHeldFloats; i += kLineBytes / sizeof(float)) FetchAhead(operand + i);
      return;
    }
    case kSave: {
      auto* slot = const_cast<float*>(instruction.operands->first);
      TENON_FOR_EACH_HELD(k) hn::Store(held[k], Floats(), slot + k * kFloatLanes);
      return;
    }
    case kCall:
      CallLoop(instruction, at);
      // Nothing is held across a call, and this tells the compiler so.
      TENON_FOR_EACH_HELD(k) held[k] = hn::Zero(Floats());
      return;
  }
  __builtin_unreachable();
}

void Accumulate(absl::Span<const Instruction> instructions, const RowRun& shared) {
  const RowRun run = shared;  // A copy, which stores cannot alias.
  for (Position at{}; at.row < run.rows; ++at.row) {
    float* out = static_cast<float*>(run.out) + at.row * run.out_row_step;
    const bool streams = run.streams && reinterpret_cast<uintptr_t>(out) % kLineBytes == 0;
    for (at.column = 0; at.column < run.count; at.column += kHeldFloats, out += kHeldFloats) {
      Held held;
      TENON_FOR_EACH_HELD(k) held[k] = hn::Zero(Floats());
      for (const Instruction& instruction : instructions) Execute(instruction, at, held);
      if (streams) {
        TENON_FOR_EACH_HELD(k) hn::Stream(held[k], Floats(), out + k * kFloatLanes);
      } else {
        TENON_FOR_EACH_HELD(k) hn::StoreU(held[k], Floats(), out + k * kFloatLanes);
      }
    }
  }
}

#undef TENON_FOR_EACH_HELD

AccumulatorLoop AccumulatorLoopHere() { return {kHeldFloats, Accumulate}; }

}  // namespace
}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::internal {

HWY_EXPORT(AccumulatorLoopHere);

AccumulatorLoop FindAccumulatorLoop() { return TENON_CHOSEN(AccumulatorLoopHere)(); }

}  // namespace tenon::internal
#endif
