#include "map.h"

#include <cmath>
#include <cstring>

#include "nest.h"

namespace tenon::opencl {
namespace {

constexpr int64_t kElementsPerWorkItem = 8;

bool DividesByY(Operation operation) {
  return operation == kFloorDivide || operation == kTruncDivide || operation == kRemainder ||
         operation == kFmod;
}

Features NeedsOfCall(const MapCall& call, const sdk::Tensor& out) {
  const bool in_float = call.type == ComputeType::kFloat;
  Features needs = NeedsOf(out.dtype());
  for (const MapInput& input : call.inputs) {
    if (input.tensor != nullptr) {
      needs |= NeedsOf(input.tensor->dtype());
    } else if (in_float && std::fpclassify(sdk::Scalar(input.scalar).To<float>()) == FP_SUBNORMAL) {
      needs |= kDenormals;
    }
  }
  const bool rounds_a_quotient =
      call.operation == kDivide || call.operation == kFloorDivide || call.operation == kTruncDivide;
  return needs | (in_float && rounds_a_quotient ? kExactDivision : 0);
}

struct Passed {
  cl_mem memory;
  Elements elements;
};

Passed Pass(const MapInput& input, ComputeType type) {
  if (input.tensor != nullptr) return {MemoryOf(input.tensor->buffer()), ElementsOf(*input.tensor)};
  return VisitComputeType(type, [&]<typename T>() {
    const T value = sdk::Scalar(input.scalar).To<T>();
    Word bits = 0;
    std::memcpy(&bits, &value, sizeof(value));
    return Passed{nullptr, {kScalar, bits}};
  });
}

// The same memory as signed integers, which any device moves without changing a bit.
TenonTensor AsBits(const sdk::Tensor& tensor) {
  TenonTensor bits = tensor.c_tensor();
  bits.dtype = TENON_INT8 + std::countr_zero(static_cast<unsigned>(SizeOf(bits.dtype)));
  return bits;
}

Status Convert(Queue& queue, const sdk::Tensor& from, const sdk::Tensor& to) {
  return Map(queue, {"copy", kCopy, ComputeTypeOf(from.dtype()), {MapInput{&from}}}, to);
}

}  // namespace

Status Map(Queue& queue, const MapCall& call, const sdk::Tensor& out) {
  TENON_SDK_RETURN_IF_ERROR(queue.device().Require(NeedsOfCall(call, out)));
  const auto& [first, second, third] = call.inputs;
  const Share share = queue.ShareOut(out.numel(), kElementsPerWorkItem);
  const Word operation = call.operation;
  const Nest nest = NestOver({&out, first.tensor, second.tensor, third.tensor});
  const Passed result = Pass({&out}, call.type);
  const Passed x = Pass(first, call.type);
  const Passed y = Pass(second, call.type);
  const Passed z = Pass(third, call.type);
  cl_mem no_fault = nullptr;
  const Word no_op = 0;
  const std::array<Argument, 13> arguments{
      no_fault, no_op,      share,    operation,  nest,     result.memory, result.elements,
      x.memory, x.elements, y.memory, y.elements, z.memory, z.elements};
  const KernelName kernel{Family::kElementwise, call.type, "Map"};
  if (DividesByY(call.operation) && !IsFloating(out.dtype()) && second.tensor != nullptr) {
    return queue.LaunchChecked(call.op, kernel, GroupsOf(share), std::span(arguments).subspan(2));
  }
  return queue.Launch(kernel, GroupsOf(share), arguments);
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
