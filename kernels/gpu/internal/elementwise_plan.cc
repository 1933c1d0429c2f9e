#include "tenon/kernels/gpu/internal/elementwise_plan.h"

#include "tenon/core/internal/loop_nest.h"
#include "tenon/kernels/gpu/internal/driver.h"
#include "tenon/kernels/gpu/internal/program_kernel.h"

namespace tenon::internal::gpu {
namespace {

using Access = PackedOperand::Access;
using Nest = LoopNest<4>;

void Describe(const Tensor& tensor, const Nest& nest, size_t place, int pack_length,
              PackedOperand& operand) {
  Walk& walk = operand.walk = Walk(tensor.data(), tensor.dtype());
  for (int axis = 0; axis < nest.rank(); ++axis) {
    walk.Extend(nest[axis].size, nest[axis].strides[place]);
  }
  operand.access = Access::kElements;
  if (walk.RunsRepeat(pack_length)) operand.access = Access::kRepeated;
  if (walk.RunsAreVectors(pack_length)) operand.access = Access::kVector;
}

// The program kernel holds every integer in 64 bits.
uint64_t Extended(uint64_t word, DType dtype) {
  return IsSignedInteger(dtype) ? ScalarOf(word, dtype).To<uint64_t>() : word;
}

}  // namespace

Scalar ScalarOf(uint64_t word, DType dtype) {
  return VisitDType(dtype, [word]<typename T>() { return Scalar(FromWord<ComputeType<T>>(word)); });
}

absl::Status RunElementwise(const GpuContext& ctx, Function function, DType dtype,
                            absl::Span<const Operand> inputs, Tensor* out,
                            ErrorSink zero_divisors) {
  std::array<const Tensor*, 4> tensors{out};
  int widest = SizeOf(out->dtype());
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors[i + 1] = inputs[i].tensor();
    if (!inputs[i].is_scalar()) widest = std::max(widest, SizeOf(inputs[i].tensor()->dtype()));
  }
  DType compute = ComputeDType(dtype);
  if (compute == DType::kInt32 && widest == 8) compute = DType::kInt64;  // A widening cast.
  const int pack_length = PackLength(function, compute, widest);

  const Nest nest(out->shape(), tensors);
  ElementwiseParams params{function, out->numel(), zero_divisors, {}, {}};
  Describe(*out, nest, 0, pack_length, params.out);
  for (size_t i = 0; i < inputs.size(); ++i) {
    PackedOperand& operand = params.inputs[i];
    if (inputs[i].is_scalar()) {
      operand.access = Access::kScalar;
      operand.scalar = ToWord(inputs[i].scalar(), compute);
    } else {
      Describe(*inputs[i].tensor(), nest, i + 1, pack_length, operand);
    }
  }
  if (const auto launched = LaunchRowBroadcast(params, ctx.stream())) return Launched(*launched);
  return Launched(LaunchElementwise(compute, pack_length, params, ctx.stream()));
}

absl::Status RunProgram(const GpuContext& ctx, const Program& program,
                        absl::Span<const Operand> arguments, Tensor* out) {
  ProgramParams params{.count = out->numel(),
                       .operand_count = 1 + static_cast<int>(arguments.size()),
                       .temporaries = program.temporaries,
                       .step_count = static_cast<int>(program.steps.size())};
  std::array<const Tensor*, ProgramParams::kMaxOperands> tensors{out};
  params.operands[0] = {out->mutable_data(), 0, out->dtype(), program.ResultDType()};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const DType dtype = program.arguments[i];
    const Tensor* tensor = tensors[i + 1] = arguments[i].tensor();
    params.operands[i + 1] = {tensor != nullptr ? tensor->data() : nullptr,
                              Extended(ToWord(arguments[i].scalar(), dtype), dtype),
                              tensor != nullptr ? tensor->dtype() : dtype, dtype};
  }
  const LoopNest nest(out->shape(), tensors);
  params.rank = nest[1].size == 1 ? 1 : nest.rank();
  params.first_constant = params.step_count;
  params.first_stride = params.first_constant + static_cast<int>(program.constants.size());
  if (params.first_stride + params.rank * params.operand_count > std::ssize(params.words)) {
    return Decline("the op's steps and the call's strides do not fit a kernel's parameters");
  }
  for (int i = 0; const Program::Step& step : program.steps) {
    ProgramParams::Step packed{step.function, step.dtype,
                               static_cast<uint8_t>(arguments.size() + step.temporary), 0, 0};
    for (int k = 0; k < step.info().arity; ++k) {
      const auto [kind, index] = step.operands[k];
      packed.sources |= (index + (kind == Program::Source::kTemporary ? arguments.size() : 0))
                        << (8 * k);
      if (kind != Program::Source::kConstant) continue;
      packed.constants |= 1 << k;
      params.words[params.first_constant + index] =
          Extended(program.constants[index].bits, step.OperandDType(k));
    }
    params.words[i++] = std::bit_cast<uint64_t>(packed);
  }
  for (int axis = 0; axis < params.rank; ++axis) {
    params.sizes[axis] = Divider<int64_t>(nest[axis].size);
    std::copy_n(nest[axis].strides.begin(), params.operand_count,
                &params.words[params.first_stride + axis * params.operand_count]);
  }
  return Launched(LaunchProgram(params, ctx.stream()));
}

absl::Status CopyOnDevice(const GpuContext& ctx, const Tensor& from, Tensor* to) {
  // A bool may be any byte that is not zero, and comes out as 1.
  const bool moves_bytes = from.dtype() == to->dtype() && from.dtype() != DType::kBool &&
                           from.layout() != Layout::kStrided && from.layout() == to->layout();
  if (!moves_bytes) return RunElementwise(ctx, Function::kCopy, from.dtype(), {from}, to);
  if (from.data() == to->data()) return absl::OkStatus();
  return Check(cudaMemcpyAsync(to->mutable_data(), from.data(), from.numel() * SizeOf(from.dtype()),
                               cudaMemcpyDeviceToDevice, ctx.stream()),
               "copy on the device");
}

}  // namespace tenon::internal::gpu
