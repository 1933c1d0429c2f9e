// Kernels differ in their compute type and pack length. The op and the operands' dtypes are
// run-time values: every thread takes the same branches, once a pack. The commonest dtypes also
// have kernels for operands that are all alike, which leave out the branches on dtype.
#include "tenon/kernels/gpu/internal/elementwise_kernel.h"

#include "tenon/kernels/functors/elementwise.h"
#include "tenon/kernels/gpu/internal/launch.cuh"
#include "tenon/kernels/gpu/internal/words.cuh"

namespace tenon::internal::gpu {
namespace {

using Access = PackedOperand::Access;
using enum ElementOp;

// With two, a multiprocessor has enough bytes in flight even when only one operand is a tensor.
constexpr int kPacksPerThread = 2;

// `Same` is the type of every tensor, but for an output of bools. It is void where they may differ.
template <typename Same, int kLength>
class Pack {
 public:
  // A thread's pack may be short or empty, at the tensors' end.
  __device__ __forceinline__ Pack(int64_t total, int turn) {
    const unsigned per_block = blockDim.x * (kPacksPerThread * kLength);
    const int64_t block = int64_t{blockIdx.x} * per_block;
    const auto within = static_cast<int>((turn * blockDim.x + threadIdx.x) * kLength);
    first_ = block + within;
    count_ =
        std::min(static_cast<int>(std::min<int64_t>(total - block, per_block)) - within, +kLength);
  }

  // Not above 0 if it is empty.
  constexpr int count() const { return count_; }

  __device__ __forceinline__ Words Load(const PackedOperand& operand) const {
    if (operand.access <= Access::kScalar) return {};
    const int size = SizeIn(operand);
    if (IsOneAccess(operand)) {
      const std::byte* address = operand.walk.AddressOf(first_, size);
      if constexpr (kIsSame) {
        if (operand.access == Access::kVector) return Words::Load(address, kLength * size);
        return Words::Load(address, size);
      } else {
        return Words::Load(address, operand.access == Access::kVector ? kLength * size : size);
      }
    }
    Words words;
    TENON_GPU_ROLLED
    for (int i = count_ - 1; i >= 0; --i) {
      words.PushFront(Words::Load(operand.walk.AddressOf(first_ + i, size), size), size);
    }
    return words;
  }

  template <typename C>
  __device__ __forceinline__ static void Decode(const PackedOperand& operand, const Words& words,
                                                C (&values)[kLength]) {
    if (operand.access == Access::kAbsent) return;
    if (operand.access > Access::kRepeated) return Widen(operand, words, values);
    C one[1] = {std::bit_cast<C>(static_cast<BitsOf<C>>(operand.scalar))};
    if (operand.access == Access::kRepeated) Widen(operand, words, one);
    TENON_GPU_UNROLLED
    for (C& value : values) value = one[0];
  }

  template <bool kLong, typename C>
  __device__ __forceinline__ void Store(const PackedOperand& out,
                                        const C (&values)[kLength]) const {
    if constexpr (kIsSame) {
      if (kLong || out.walk.dtype() != DType::kBool) {
        return Write(out, Words::Of<Same, kKeepsSigns>(values), sizeof(Same));
      }
      Write(out, Words::Of<bool, kKeepsSigns>(values), 1);
    } else {
      Words words;
      VisitDType(out.walk.dtype(), [&]<typename T>() {
        // Only a cast or a comparison, which are short ops, leaves the compute type's kind.
        constexpr bool kOccurs =
            !kLong || (kIsFloating<T> == kIsFloating<C> && sizeof(T) <= sizeof(C));
        if constexpr (kOccurs && kLength * sizeof(T) <= kVectorBytes)
          words = Words::Of<T, kKeepsSigns>(values);
      });
      Write(out, words, out.walk.element_size());
    }
  }

 private:
  static constexpr bool kIsSame = !std::is_void_v<Same>;
  // Of NaNs. For halves that takes more instructions than the arithmetic: see FindKernelForSame.
  static constexpr bool kKeepsSigns = !kIsSame;

  template <typename C, int kCount>
  __device__ __forceinline__ static void Widen(const PackedOperand& input, const Words& words,
                                               C (&values)[kCount]) {
    if constexpr (kIsSame) {
      words.GetAll<Same, kKeepsSigns>(values);
    } else {
      Unpack(words, input.walk.dtype(), values);
    }
  }

  static constexpr int SizeIn(const PackedOperand& input) {
    if constexpr (kIsSame) {
      return sizeof(Same);
    } else {
      return input.walk.element_size();
    }
  }

  constexpr bool IsOneAccess(const PackedOperand& operand) const {
    return count_ == kLength && operand.access != Access::kElements;
  }

  __device__ __forceinline__ void Write(const PackedOperand& out, Words words, int size) const {
    const auto address = [&](int i) {
      return const_cast<std::byte*>(out.walk.AddressOf(first_ + i, size));
    };
    if (IsOneAccess(out)) return words.Store(address(0), kLength * size);
    TENON_GPU_ROLLED
    for (int i = 0; i < count_; ++i) {
      words.Store(address(i), size);
      words.PopFront(size);
    }
  }

  int64_t first_;
  int count_;
};

// Applies a functor of bools to whether each operand is not zero.
template <typename Bitwise>
struct Logical {
  template <typename T>
  static constexpr bool Apply(T x, T y) {
    return Bitwise::Apply(x != 0, y != 0);
  }
};

template <typename Functor, typename C, int kLength, typename... Rest>
__device__ __forceinline__ void Map(C (&x)[kLength], const Rest&... rest) {
  TENON_GPU_UNROLLED
  for (int i = 0; i < kLength; ++i) x[i] = static_cast<C>(Functor::Apply(x[i], rest[i]...));
}

struct WhereNotZero {
  template <typename T>
  static constexpr T Apply(T condition, T x, T y) {
    return functors::Where::Apply(condition != 0, x, y);
  }
};

// Both leave the result in x.
template <typename C, int kLength>
__device__ __forceinline__ void ApplyShort(ElementOp op, C (&x)[kLength], const C (&y)[kLength],
                                           const C (&z)[kLength]) {
  switch (op) {
    case kAdd:
      return Map<functors::Add>(x, y);
    case kSubtract:
      return Map<functors::Subtract>(x, y);
    case kAddScaled:
      return Map<functors::AddScaled>(x, y, z);
    case kMultiply:
      return Map<functors::Multiply>(x, y);
    case kMaximum:
      return Map<functors::Maximum>(x, y);
    case kMinimum:
      return Map<functors::Minimum>(x, y);
    case kFmax:
      return Map<functors::Fmax>(x, y);
    case kFmin:
      return Map<functors::Fmin>(x, y);
    case kEqual:
      return Map<functors::Equal>(x, y);
    case kNotEqual:
      return Map<functors::NotEqual>(x, y);
    case kLess:
      return Map<functors::Less>(x, y);
    case kLessEqual:
      return Map<functors::LessEqual>(x, y);
    case kLogicalAnd:
      return Map<Logical<functors::BitwiseAnd>>(x, y);
    case kLogicalOr:
      return Map<Logical<functors::BitwiseOr>>(x, y);
    case kLogicalXor:
      return Map<Logical<functors::BitwiseXor>>(x, y);
    case kClamp:
      return Map<functors::Clamp>(x, y, z);
    case kWhere:
      return Map<WhereNotZero>(x, y, z);
    default:
      break;
  }
  if constexpr (std::is_floating_point_v<C>) {
    if (op == kDivide) return Map<functors::Divide>(x, y);
    if (op == kCopysign) return Map<functors::Copysign>(x, y);
  } else {
    if (op == kBitwiseAnd) return Map<functors::BitwiseAnd>(x, y);
    if (op == kBitwiseOr) return Map<functors::BitwiseOr>(x, y);
    if (op == kBitwiseXor) return Map<functors::BitwiseXor>(x, y);
    if (op == kLeftShift) return Map<functors::LeftShift>(x, y);
    if (op == kRightShift) return Map<functors::RightShift>(x, y);
  }
}

template <typename C>
__device__ __forceinline__ C ApplyLong(ElementOp op, C x, C y) {
  if (op == kFloorDivide) return functors::FloorDivide::Apply(x, y);
  if (op == kTruncDivide) return functors::TruncDivide::Apply(x, y);
  if (op == kRemainder) return functors::Remainder::Apply(x, y);
  if (op == kFmod) return functors::Fmod::Apply(x, y);
  if constexpr (std::is_floating_point_v<C>) {
    if (op == kAtan2) return functors::Atan2::Apply(x, y);
    if (op == kHypot) return functors::Hypot::Apply(x, y);
  }
  return functors::Pow::Apply(x, y);
}

// One copy of the long code serves the pack, which turns past it and ends up as it began.
template <typename C, int kLength>
__device__ __forceinline__ void ApplyLong(const ElementwiseParams& params, int count,
                                          C (&x)[kLength], C (&y)[kLength]) {
  bool met_zero = false;
  TENON_GPU_ROLLED
  for (int i = 0; i < kLength; ++i) {
    met_zero |= i < count && y[0] == 0;
    const C result = ApplyLong(params.op, x[0], y[0]);
    Advance(x);
    Advance(y);
    x[kLength - 1] = result;
  }
  if (met_zero && params.zero_divisors.error != nullptr) {
    Record(params.zero_divisors, DataError::kZeroDivisor);
  }
}

template <typename C, int kLength, bool kLong, typename Same = void>
__global__ void __launch_bounds__(kBlockSize)
    Elementwise(const __grid_constant__ ElementwiseParams params) {
  constexpr int kInputs = kLong ? 2 : 3;
  Words loaded[kInputs][kPacksPerThread];
  TENON_GPU_UNROLLED
  for (int input = 0; input < kInputs; ++input) {
    TENON_GPU_UNROLLED
    for (int turn = 0; turn < kPacksPerThread; ++turn) {
      loaded[input][turn] = Pack<Same, kLength>(params.count, turn).Load(params.inputs[input]);
    }
  }
  TENON_GPU_ROLLED
  for (int turn = 0; turn < kPacksPerThread; ++turn) {
    const Pack<Same, kLength> pack(params.count, turn);
    if (pack.count() <= 0) return;
    C values[kInputs][kLength];
    TENON_GPU_UNROLLED
    for (int input = 0; input < kInputs; ++input) {
      pack.Decode(params.inputs[input], loaded[input][0], values[input]);
      Advance(loaded[input]);
    }
    if constexpr (kLong) {
      ApplyLong(params, pack.count(), values[0], values[1]);
    } else {
      ApplyShort(params.op, values[0], values[1], values[2]);
    }
    pack.template Store<kLong>(params.out, values[0]);
  }
}

using Kernel = void (*)(ElementwiseParams);

template <typename C, int kLength, typename Same = void>
Kernel ShortOrLong(ElementOp op) {
  return IsLong(op) ? Elementwise<C, kLength, true, Same> : Elementwise<C, kLength, false, Same>;
}

// Null unless the tensors are all of a dtype that has a kernel to itself.
Kernel FindKernelForSame(const ElementwiseParams& params, DType compute) {
  const auto all_are = [&](DType dtype) {
    const DType out = params.out.walk.dtype();
    const auto fits = [&](const PackedOperand& input) {
      return input.access <= Access::kScalar || input.walk.dtype() == dtype;
    };
    const auto is_tensor = [](const PackedOperand& input) {
      return input.access > Access::kScalar;
    };
    return compute == ComputeDType(dtype) && std::ranges::all_of(params.inputs, fits) &&
           (out == dtype || (out == DType::kBool && std::ranges::any_of(params.inputs, is_tensor)));
  };
  if (all_are(DType::kInt32)) return ShortOrLong<int32_t, 4, int32_t>(params.op);
  if (IsLong(params.op)) return nullptr;
  if (all_are(DType::kFloat32)) return Elementwise<float, 4, false, float>;
  // The other two drop a NaN's sign, which these ops must read or pass on.
  if (params.op == kCopysign || params.op == kCopy || params.op == kWhere) return nullptr;
  if (all_are(DType::kFloat16)) return Elementwise<float, 8, false, Float16>;
  if (all_are(DType::kBFloat16)) return Elementwise<float, 8, false, BFloat16>;
  return nullptr;
}

// The instances that PackLength allows.
Kernel FindKernel(ElementOp op, DType compute, int length) {
  if (compute == DType::kFloat64) return ShortOrLong<double, 2>(op);
  if (compute == DType::kInt64) return ShortOrLong<int64_t, 2>(op);
  if (compute == DType::kUInt64) return ShortOrLong<uint64_t, 2>(op);
  if (compute == DType::kFloat32) {
    if (length == 8) return Elementwise<float, 8, false>;
    return length == 4 ? ShortOrLong<float, 4>(op) : ShortOrLong<float, 2>(op);
  }
  if (length == 16) return Elementwise<int32_t, 16, false>;
  return length == 8 ? Elementwise<int32_t, 8, false> : ShortOrLong<int32_t, 4>(op);
}

}  // namespace

cudaError_t LaunchElementwise(DType compute, int pack_length, const ElementwiseParams& params,
                              cudaStream_t stream) {
  const Grid grid = Grid::Covering(CeilDiv(params.count, pack_length * kPacksPerThread));
  const Kernel same = FindKernelForSame(params, compute);
  return Launch(same != nullptr ? same : FindKernel(params.op, compute, pack_length), grid, stream,
                params);
}

}  // namespace tenon::internal::gpu
