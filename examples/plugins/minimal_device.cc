// A device that has only the primitives, and so runs whole models with the CPU's bits. Its memory
// is the heap and its kernels are plain loops, where a real one would launch its own.
//
//   tenon.load_plugin("minimal_device.so")
//   torch.compile(model, backend="tenon", options={"device": "minimal", "exact": True})
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/plugin/sdk.h"
#include "tenon/plugin/sdk/runtime.h"

namespace {

using tenon::BFloat16;
using tenon::Float16;
using tenon::sdk::Context;
using tenon::sdk::IntSpan;
using tenon::sdk::OkStatus;
using tenon::sdk::Output;
using tenon::sdk::Status;
using tenon::sdk::Tensor;

// In the order of TenonDType.
#define NUMBERS                                                                                \
  int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, Float16, BFloat16, \
      float, double
#define ALL_TYPES bool, NUMBERS

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <typename T>
using Widened = std::conditional_t<kIsHalf<T>, float, T>;
// Integers wrap, so one unsigned type sums them all.
template <typename T>
using Summed = std::conditional_t<std::is_integral_v<T>, uint64_t, Widened<T>>;

void Visit(TenonDType dtype, const auto& visit) {
  [&]<typename... Types>() {
    ((tenon::sdk::kDTypeOf<Types> == dtype ? visit(Types()) : void()), ...);
  }.template operator()<ALL_TYPES>();
}

// The rule of `cast`: a float becomes an integer by truncating and saturating, and NaN becomes 0.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (kIsHalf<From>) {
    return Convert<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To> && std::is_integral_v<From>) {
    // Rounded to odd first, so that it is not rounded twice.
    const auto wide = static_cast<long double>(value);  // NOLINT(google-runtime-float)
    const auto near = static_cast<double>(value);
    const bool is_sticky = wide == near || (std::bit_cast<uint64_t>(near) & 1) != 0;
    return To(is_sticky ? near : std::nextafter(near, wide > near ? INFINITY : -INFINITY));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

char* Address(TenonBuffer buffer) { return static_cast<char*>(buffer.handle) + buffer.byte_offset; }

template <typename To>
To Load(const Tensor& x, int64_t offset) {
  To value{};
  Visit(x.dtype(), [&]<typename T>(T) {
    // Other libraries' bools may hold any byte.
    if constexpr (std::is_same_v<T, bool>) {
      value = Convert<To>(Address(x.buffer())[offset] != 0);
    } else {
      value = Convert<To>(x.data<T>()[offset]);
    }
  });
  return value;
}

void Store(auto value, const Tensor& out, int64_t offset) {
  Visit(out.dtype(),
        [&]<typename T>(T) { const_cast<T*>(out.data<T>())[offset] = Convert<T>(value); });
}

// Where element `index` of `shape`, in row-major order, lies in `x`, which is broadcast. It stays
// at 0 along the dim `held`.
int64_t OffsetIn(const Tensor& x, IntSpan shape, int64_t index, int64_t held = -1) {
  int64_t offset = 0;
  for (int dim = x.rank() - 1, whole = static_cast<int>(shape.size()) - 1; dim >= 0;
       index /= shape[whole--], --dim) {
    if (x.shape()[dim] != 1 && dim != held) offset += index % shape[whole] * x.strides()[dim];
  }
  return offset;
}

struct MinimalRuntime {
  static constexpr const char* kKind = "minimal";
  static constexpr bool kHandlesAreAddresses = true;

  static int DeviceCount() { return 1; }

  static Status Allocate(const TenonQueue& /*queue*/, size_t bytes, void** handle) {
    *handle = std::malloc(bytes);
    return *handle != nullptr
               ? OkStatus()
               : tenon::sdk::Error(TENON_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
  }
  static void Deallocate(const TenonQueue& /*queue*/, void* handle, size_t /*bytes*/) {
    std::free(handle);
  }

  static Status Upload(const TenonQueue& /*queue*/, const void* from, TenonBuffer to,
                       size_t bytes) {
    std::memcpy(Address(to), from, bytes);
    return OkStatus();
  }
  static Status Download(const TenonQueue& /*queue*/, TenonBuffer from, void* to, size_t bytes) {
    std::memcpy(to, Address(from), bytes);
    return OkStatus();
  }

  static Status Copy(const TenonQueue& /*queue*/, const Tensor& from, const Tensor& to) {
    Visit(from.dtype(), [&]<typename T>(T) {
      for (int64_t i = 0; i < to.numel(); ++i)
        Store(Load<T>(from, OffsetIn(from, to.shape(), i)), to, OffsetIn(to, to.shape(), i));
    });
    return OkStatus();
  }
};

// ---- Every elementwise op comes as a program of a few primitive steps, on slots that hold bits.

template <typename T>
T FromSlot(uint64_t slot) {
  T value;
  std::memcpy(&value, &slot, sizeof(T));
  return value;
}

uint64_t ToSlot(auto value) {
  uint64_t slot = 0;
  std::memcpy(&slot, &value, sizeof(value));
  return slot;
}

template <std::floating_point T>
T Arithmetic(TenonPrimitive primitive, T x, T y, T z) {
  switch (primitive) {
    case TENON_PRIMITIVE_ADD:
      return x + y;
    case TENON_PRIMITIVE_SUBTRACT:
      return x - y;
    case TENON_PRIMITIVE_MULTIPLY:
      return x * y;
    case TENON_PRIMITIVE_DIVIDE:
      return x / y;
    case TENON_PRIMITIVE_FMA:
      return std::fma(x, y, z);
    case TENON_PRIMITIVE_SQRT:
      return std::sqrt(x);
    case TENON_PRIMITIVE_FLOOR:
      return std::floor(x);
    default:
      return std::fmod(x, y);
  }
}

template <std::integral T>
T Arithmetic(TenonPrimitive primitive, T x, T y, T /*z*/) {
  const auto a = Convert<uint64_t>(x);
  const auto b = Convert<uint64_t>(y);
  switch (primitive) {
    case TENON_PRIMITIVE_ADD:
      return static_cast<T>(a + b);
    case TENON_PRIMITIVE_SUBTRACT:
      return static_cast<T>(a - b);
    case TENON_PRIMITIVE_MULTIPLY:
      return static_cast<T>(a * b);
    case TENON_PRIMITIVE_DIVIDE:
      if (y == 0) return 0;
      return static_cast<T>(std::is_signed_v<T> && b == ~uint64_t{0} ? 0 - a : x / y);
    case TENON_PRIMITIVE_AND:
      return static_cast<T>(a & b);
    case TENON_PRIMITIVE_OR:
      return static_cast<T>(a | b);
    case TENON_PRIMITIVE_XOR:
      return static_cast<T>(a ^ b);
    case TENON_PRIMITIVE_SHIFT_LEFT:
      return static_cast<T>(a << b);
    default:
      return static_cast<T>(x >> y);
  }
}

template <typename T>
uint64_t Evaluate(const TenonStep& step, const std::vector<uint64_t>& slots) {
  const auto [first, second, third] = step.operands;
  const T x = FromSlot<T>(slots[first]);
  const T y = FromSlot<T>(slots[second]);
  switch (step.primitive) {
    case TENON_PRIMITIVE_EQUAL:
      return x == y ? 1 : 0;
    case TENON_PRIMITIVE_LESS:
      return x < y ? 1 : 0;
    case TENON_PRIMITIVE_LESS_EQUAL:
      return x <= y ? 1 : 0;
    default:
      return ToSlot(Arithmetic<T>(step.primitive, x, y, FromSlot<T>(slots[third])));
  }
}

bool HoldsZero(const auto& tensor) {
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    if (!Load<bool>(tensor, OffsetIn(tensor, tensor.shape(), i))) return true;
  }
  return false;
}

Status RunProgram(const Context& ctx, const TenonProgram& program, Output* out) {
  if (program.divisor >= 0 && HoldsZero(*ctx.input(program.divisor).tensor()))
    return tenon::sdk::InvalidArgument("y holds a zero, and an integer cannot be divided by zero");
  std::vector<uint64_t> slots(program.slot_count);
  for (int64_t i = 0; i < out->numel(); ++i) {
    uint64_t result = 0;
    for (const TenonStep& step : std::span(program.steps, program.step_count)) {
      if (step.primitive == TENON_PRIMITIVE_CONSTANT) {
        result = step.value;
      } else if (step.primitive == TENON_PRIMITIVE_BIT_CAST) {
        result = slots[step.operands[0]];
      } else if (step.primitive == TENON_PRIMITIVE_SELECT) {
        result = slots[step.operands[FromSlot<uint8_t>(slots[step.operands[0]]) != 0 ? 1 : 2]];
      } else {
        Visit(step.dtype, [&]<typename T>(T) {
          using C = Widened<T>;
          if (step.primitive != TENON_PRIMITIVE_ARGUMENT) {
            result = Evaluate<std::conditional_t<std::is_same_v<C, bool>, uint8_t, C>>(step, slots);
            return;
          }
          const tenon::sdk::Operand input = ctx.input(step.value);
          result = ToSlot(input.is_scalar() ? input.scalar().To<C>()
                                            : Load<C>(*input.tensor(),
                                                      OffsetIn(*input.tensor(), out->shape(), i)));
        });
      }
      slots[step.result] = result;
    }
    Visit(program.result_dtype, [&]<typename T>(T) {
      Store(FromSlot<Widened<T>>(result), *out, OffsetIn(*out, out->shape(), i));
    });
  }
  return OkStatus();
}

// ---- The other primitives. The headers above give the orders in which exact sums are made.

template <typename>
Status Copy(const Context& ctx, const Tensor& x, Output* out) {
  return MinimalRuntime::Copy(ctx.queue(), x, *out);
}

template <typename>
Status Cast(const Context& ctx, const Tensor& x, tenon::sdk::DType /*dtype*/, Output* out) {
  return MinimalRuntime::Copy(ctx.queue(), x, *out);
}

// Gives `use` each row's offset in out, and a loop over its elements' offsets in x and in out.
void ForEachInRows(const tenon::RowWalk& walk, const auto& use) {
  for (int64_t row = 0; row < walk.rows.count; ++row) {
    const auto starts = walk.rows.At(row);
    use(starts[1], [&](const auto& take) {
      for (int64_t i = 0; i < walk.elements.count; ++i)
        take(starts[0] + walk.elements.At(i)[0], starts[1] + walk.elements.At(i)[1]);
    });
  }
}

template <typename T>
Status Sum(const Context& /*ctx*/, const Tensor& x, IntSpan axes, bool /*keepdims*/, Output* out) {
  ForEachInRows(tenon::RowWalk::Of(x, axes, *out), [&](int64_t place, const auto& for_each) {
    tenon::OrderedSum<Summed<T>> sum;
    for_each([&](int64_t from, int64_t) { sum.Add(Load<Summed<T>>(x, from)); });
    Store(sum.Take(), *out, place);
  });
  return OkStatus();
}

template <typename T>
Status Cumsum(const Context& /*ctx*/, const Tensor& x, int64_t axis, Output* out) {
  ForEachInRows(tenon::RowWalk::Of(x, std::array{axis}, *out), [&](int64_t, const auto& for_each) {
    tenon::RunningSum<Summed<T>> sum;
    for_each([&](int64_t from, int64_t to) { Store(sum.Add(Load<Summed<T>>(x, from)), *out, to); });
  });
  return OkStatus();
}

// NaN wins, and -0 is below +0.
template <bool kLargest>
struct Extreme {
  template <typename T>
  static Status Kernel(const Context& /*ctx*/, const Tensor& x, IntSpan axes, bool /*keepdims*/,
                       Output* out) {
    ForEachInRows(tenon::RowWalk::Of(x, axes, *out), [&](int64_t place, const auto& for_each) {
      std::optional<Widened<T>> best;
      for_each([&](int64_t from, int64_t) {
        const auto value = Load<Widened<T>>(x, from);
        const bool is_beyond = best && (kLargest ? value > *best : value < *best);
        const bool is_better_zero = value == best && std::signbit(value) != kLargest;
        if (!best || std::isnan(value) || is_beyond || is_better_zero) best = value;
      });
      Store(best.value_or(0), *out, place);
    });
    return OkStatus();
  }
};

template <typename T>
Status Matmul(const Context& /*ctx*/, const Tensor& x, const Tensor& y, Output* out) {
  const tenon::MatmulWalk walk = tenon::MatmulWalk::Of(x, y, *out);
  for (int64_t i = 0; i < out->numel(); ++i) {
    const auto starts = walk.batch.At(i / walk.n / walk.m);
    const int64_t row = i / walk.n % walk.m;
    const int64_t column = i % walk.n;
    const auto left = [&](int64_t k) {
      return Convert<Summed<T>>(x.data<T>()[starts[0] + row * walk.x.row + k * walk.x.column]);
    };
    const auto right = [&](int64_t k) {
      return Convert<Summed<T>>(y.data<T>()[starts[1] + k * walk.y.row + column * walk.y.column]);
    };
    Store(tenon::OrderedDot<Summed<T>>(walk.k, left, right), *out,
          starts[2] + row * walk.out.row + column * walk.out.column);
  }
  return OkStatus();
}

template <typename T>
Status TakeAlongAxis(const Context& /*ctx*/, const Tensor& x, const Tensor& indices, int64_t axis,
                     Output* out) {
  if (axis < 0) axis += x.rank();
  const int64_t length = x.shape()[axis];
  for (int64_t i = 0; i < out->numel(); ++i) {
    const auto index = Load<int64_t>(indices, OffsetIn(indices, out->shape(), i));
    if (index < (indices.dtype() == TENON_UINT64 ? 0 : -length) || index >= length) {
      return tenon::sdk::InvalidArgument("indices holds ", index, ", but the axis has ", length,
                                         " elements");
    }
    const int64_t from = OffsetIn(x, out->shape(), i, axis) +
                         (index < 0 ? index + length : index) * x.strides()[axis];
    Store(Load<T>(x, from), *out, OffsetIn(*out, out->shape(), i));
  }
  return OkStatus();
}

constexpr tenon::sdk::Backend kMinimal{
    .name = "minimal", .device_kind = MinimalRuntime::kKind, .exact = true};

TENON_SDK_REGISTER_RUNTIME(MinimalRuntime);
TENON_SDK_REGISTER_PROGRAM_KERNEL(kMinimal, RunProgram);
TENON_SDK_REGISTER_KERNEL(copy, kMinimal, TENON_ANY_LAYOUT, Copy, ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(cast, kMinimal, TENON_ANY_LAYOUT, Cast, ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(tenon::sum, kMinimal, TENON_ANY_LAYOUT, Sum, ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(tenon::amax, kMinimal, TENON_ANY_LAYOUT, Extreme<true>::Kernel,
                          ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(tenon::amin, kMinimal, TENON_ANY_LAYOUT, Extreme<false>::Kernel,
                          ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(tenon::cumsum, kMinimal, TENON_ANY_LAYOUT, Cumsum, ALL_TYPES);
TENON_SDK_REGISTER_KERNEL(tenon::matmul, kMinimal, TENON_ANY_LAYOUT, Matmul, NUMBERS);
TENON_SDK_REGISTER_KERNEL(tenon::take_along_axis, kMinimal, TENON_ANY_LAYOUT, TakeAlongAxis,
                          ALL_TYPES);

}  // namespace

TENON_SDK_PLUGIN();
