#include "map.h"

#include <cmath>
#include <cstring>
#include <optional>

#include "backend.h"
#include "device_programs.h"
#include "nest.h"

namespace tenon::opencl {
namespace {

constexpr int64_t kElementsPerWorkItem = 8;
constexpr size_t kTensorsInPlace = kMostOperands - 1;
// Interpreting more steps than this in one call wastes a good part of what compiling them once
// costs.
constexpr int64_t kMostInterpretedSteps = 1 << 22;

// A number that is read as a bool is loaded in its own type, and then tested.
ComputeType TypeOf(const sdk::Context& ctx, const TenonProgram& program) {
  return ComputeTypeOf(program.compute_dtype == TENON_BOOL ? ctx.key_dtype()
                                                           : program.compute_dtype);
}

Features NeedsOfCall(const sdk::Context& ctx, const TenonProgram& program, const sdk::Tensor& out) {
  const bool in_float = program.compute_dtype == TENON_FLOAT32;
  Features needs = NeedsOf(out.dtype());
  for (size_t i = 0; i < ctx.input_count(); ++i) {
    const sdk::Operand input = ctx.input(i);
    if (input.tensor() != nullptr) {
      needs |= NeedsOf(input.tensor()->dtype());
    } else if (in_float && std::fpclassify(input.scalar().To<float>()) == FP_SUBNORMAL) {
      needs |= kDenormals;
    }
  }
  const auto must_round = [](const TenonStep& step) {
    return step.dtype == TENON_FLOAT32 &&
           (step.primitive == TENON_PRIMITIVE_DIVIDE || step.primitive == TENON_PRIMITIVE_SQRT);
  };
  return needs | (std::any_of(program.steps, program.steps + program.step_count, must_round)
                      ? kExactDivision
                      : 0);
}

Word WordOf(sdk::Scalar scalar, ComputeType type) {
  return VisitComputeType(type, [&]<typename T>() {
    const T value = scalar.To<T>();
    Word bits = 0;
    std::memcpy(&bits, &value, sizeof(value));
    return bits;
  });
}

size_t GatheredBytes(const sdk::Context& ctx, const sdk::Tensor& out) {
  size_t tensors = 0;
  for (size_t i = 0; i < ctx.input_count(); ++i) tensors += ctx.input(i).is_scalar() ? 0 : 1;
  return (std::max(tensors, kTensorsInPlace) - kTensorsInPlace) * out.numel() * sizeof(Word);
}

// A call's inputs, as the Map kernel takes them.
struct Passed {
  Arguments arguments{{{kScalar, 0}, {kScalar, 0}, {kScalar, 0}}, 0, {}};
  std::array<cl_mem, kTensorsInPlace> memory{};
  cl_mem gathered = nullptr;
  Nest nest;
};

Status Pass(Queue& queue, const sdk::Context& ctx, ComputeType type, Share share,
            const sdk::Tensor& out, Passed& passed) {
  TenonBuffer next{};
  if (const size_t bytes = GatheredBytes(ctx, out))
    TENON_SDK_RETURN_IF_ERROR(ctx.Scratch(bytes, &next));
  passed.gathered = MemoryOf(next);
  std::array<std::optional<sdk::Tensor>, kTensorsInPlace> held;
  std::array<const sdk::Tensor*, kMostOperands> in_place{&out};
  for (size_t i = 0, tensors = 0; i < ctx.input_count(); ++i) {
    const sdk::Operand input = ctx.input(i);
    const sdk::Tensor* tensor = input.tensor();
    uint64_t place = kWord;
    if (tensor == nullptr) {
      passed.arguments.words[i] = WordOf(input.scalar(), type);
    } else if (tensors < kTensorsInPlace) {
      place = tensors++;
      in_place[place + 1] = &held[place].emplace(*tensor);
      passed.arguments.tensors[place] = ElementsOf(*tensor);
      passed.memory[place] = MemoryOf(tensor->buffer());
    } else {
      place = kGathered;
      const Word start = passed.arguments.words[i] = next.byte_offset;
      next.byte_offset += out.numel() * int64_t{sizeof(Word)};
      TENON_SDK_RETURN_IF_ERROR(
          queue.Launch({Family::kElementwise, type, "Gather"}, GroupsOf(share),
                       {share, NestOver({&out, tensor}), passed.gathered, start,
                        MemoryOf(tensor->buffer()), ElementsOf(*tensor)}));
    }
    passed.arguments.places |= static_cast<Word>(place << (kPlaceBits * i));
  }
  passed.nest = NestOver(in_place);
  return OkStatus();
}

Status Convert(Queue& queue, const sdk::Tensor& from, const sdk::Tensor& to) {
  TENON_SDK_RETURN_IF_ERROR(queue.device().Require(NeedsOf(from.dtype()) | NeedsOf(to.dtype())));
  const Share share = queue.ShareOut(to.numel(), kElementsPerWorkItem);
  return queue.Launch({Family::kElementwise, ComputeTypeOf(from.dtype()), "Copy"}, GroupsOf(share),
                      {share, NestOver({&to, &from}), MemoryOf(to.buffer()), ElementsOf(to),
                       MemoryOf(from.buffer()), ElementsOf(from)});
}

}  // namespace

TenonTensor AsBits(const sdk::Tensor& tensor) {
  TenonTensor bits = tensor.c_tensor();
  bits.dtype = TENON_INT8 + std::countr_zero(static_cast<unsigned>(SizeOf(bits.dtype)));
  return bits;
}

size_t MapScratchBytes(const sdk::Context& ctx, const sdk::Tensor& out) {
  return ScratchFootprint(GatheredBytes(ctx, out));
}

Status Map(Queue& queue, const sdk::Context& ctx, const TenonProgram& program,
           const sdk::Tensor& out) {
  TENON_SDK_RETURN_IF_ERROR(queue.device().Require(NeedsOfCall(ctx, program, out)));
  KernelName kernel{Family::kElementwise, TypeOf(ctx, program), "Map"};
  const Outline outline{static_cast<Word>(program.step_count), program.result_dtype,
                        program.divisor};
  cl_mem steps = nullptr;
  if (program.slot_count > kMostSlots || out.numel() > kMostInterpretedSteps / outline.step_count) {
    kernel.preamble = SourceOf(program);
  } else {
    TENON_SDK_RETURN_IF_ERROR(StepsOn(queue.device(), program, &steps));
  }
  const Share share = queue.ShareOut(out.numel(), kElementsPerWorkItem);
  Passed passed;
  TENON_SDK_RETURN_IF_ERROR(Pass(queue, ctx, kernel.type, share, out, passed));
  cl_mem no_fault = nullptr;
  const Word no_op = 0;
  cl_mem result = MemoryOf(out.buffer());
  const Elements result_elements = ElementsOf(out);
  const std::array<Argument, 13> arguments{no_fault,
                                           no_op,
                                           share,
                                           passed.nest,
                                           outline,
                                           steps,
                                           result,
                                           result_elements,
                                           passed.arguments,
                                           passed.memory[0],
                                           passed.memory[1],
                                           passed.memory[2],
                                           passed.gathered};
  if (program.divisor < 0) return queue.Launch(kernel, GroupsOf(share), arguments);
  return queue.LaunchChecked(ctx.op(), kernel, GroupsOf(share), std::span(arguments).subspan(2));
}

Status CopyTensor(Queue& queue, const sdk::Tensor& from, const sdk::Tensor& to) {
  // Other libraries' bools may hold any byte, so those are converted too.
  if (from.dtype() != to.dtype() || from.dtype() == TENON_BOOL) return Convert(queue, from, to);
  // Within one buffer the two may be the same elements, which OpenCL's own copy refuses.
  if (from.layout() == to.layout() && from.layout() != TENON_STRIDED &&
      from.buffer().handle != to.buffer().handle) {
    return queue.Copy(from.buffer(), to.buffer(), from.numel() * SizeOf(from.dtype()));
  }
  const TenonTensor from_bits = AsBits(from);
  const TenonTensor to_bits = AsBits(to);
  return Convert(queue, sdk::Tensor(&from_bits), sdk::Tensor(&to_bits));
}

}  // namespace tenon::opencl
