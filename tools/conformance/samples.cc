#include "tenon/tools/conformance/samples.h"

#include <cmath>
#include <limits>

namespace tenon::conformance {
namespace {

Tensor Empty(DType dtype, IntSpan shape) {
  absl::StatusOr<Tensor> tensor = Tensor::Empty({Dims(shape.begin(), shape.end()), dtype});
  if (!tensor.ok()) throw std::bad_alloc();
  return *std::move(tensor);
}

// From 0 up to 1.
double Fraction(Random& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

Scalar Ordinary(DType dtype, Random& random) {
  if (dtype == DType::kBool) return (random() & 1) != 0;
  if (IsInteger(dtype)) return Between(IsSignedInteger(dtype) ? -100 : 0, 100, random);
  const double scale = OneOf({1.0, 4.0, 4.0, 100.0}, random);
  return scale * (2 * Fraction(random) - 1);
}

template <typename T>
std::vector<Scalar> SpecialFloats() {
  using Limits = std::numeric_limits<ComputeType<T>>;
  double greatest = Limits::max();
  double least_normal = Limits::min();
  double least = Limits::denorm_min();
  if constexpr (std::is_same_v<T, Float16>) {
    greatest = 65504, least_normal = 0x1p-14, least = 0x1p-24;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    greatest = 0x1.FEp127, least = 0x1p-133;
  }
  std::vector<Scalar> values;
  for (const double value : {0.0, 1.0, 0.1, 0.5, 2.0, 3.0, 256.5, 4e4, least, least_normal,
                             greatest, double{INFINITY}, double{NAN}}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

}  // namespace

int64_t Between(int64_t low, int64_t high, Random& random) {
  return low + static_cast<int64_t>(random() % static_cast<uint64_t>(high - low + 1));
}

std::vector<Scalar> SpecialValues(DType dtype) {
  return VisitDType(dtype, []<typename T>() -> std::vector<Scalar> {
    if constexpr (std::is_same_v<T, bool>) {
      return {false, true};
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      constexpr int kBits = 8 * sizeof(T);
      // The last four are just past what float32 and float64 hold exactly, and wrap if too wide.
      return {0,
              1,
              2,
              3,
              7,
              -1,
              -2,
              -7,
              kBits - 1,
              kBits,
              Limits::min(),
              Limits::min() + 1,
              Limits::max(),
              Limits::max() - 1,
              Limits::max() / 2 + 1,
              (1 << 24) + 1,
              -(1 << 24) - 1,
              (int64_t{1} << 53) + 1,
              (int64_t{257} << 52) + 1};
    } else {
      return SpecialFloats<T>();
    }
  });
}

Tensor Generate(DType dtype, IntSpan shape, absl::FunctionRef<Scalar(int64_t)> value) {
  Tensor tensor = Empty(dtype, shape);
  VisitDType(dtype, [&]<typename T>() {
    T* data = tensor.mutable_data<T>();
    for (int64_t i = 0; i < tensor.numel(); ++i) data[i] = value(i).To<T>();
  });
  return tensor;
}

Tensor Listed(DType dtype, const std::vector<Scalar>& values) {
  return Generate(dtype, {std::ssize(values)}, [&](int64_t i) { return values[i]; });
}

Scalar ElementAt(const Tensor& tensor, int64_t index) {
  return VisitDType(tensor.dtype(), [&]<typename T>() -> Scalar {
    return static_cast<ComputeType<T>>(tensor.data<T>()[index]);
  });
}

Tensor Sample(DType dtype, IntSpan shape, Data data, Random& random) {
  if (data == Data::kAnyBits && dtype != DType::kBool) {
    Tensor tensor = Empty(dtype, shape);
    auto* bytes = static_cast<uint8_t*>(tensor.mutable_data());
    for (int64_t i = 0; i < tensor.numel() * SizeOf(dtype); ++i) bytes[i] = random();
    return tensor;
  }
  const std::vector<Scalar> special = SpecialValues(dtype);
  return Generate(dtype, shape, [&](int64_t) -> Scalar {
    if (data == Data::kTies) return Between(IsUnsignedInteger(dtype) ? 0 : -2, 2, random);
    if (data == Data::kPositive) {
      return IsFloating(dtype) ? Scalar(1 + Fraction(random)) : Between(1, 100, random);
    }
    const bool is_special = data == Data::kSpecial && random() % 6 == 0;
    return is_special ? special[random() % special.size()] : Ordinary(dtype, random);
  });
}

Input Magnitudes(const Input& input) {
  if (const auto* scalar = std::get_if<Scalar>(&input)) return std::abs(scalar->To<double>());
  const auto* tensor = std::get_if<Tensor>(&input);
  if (tensor == nullptr) return input;
  return Generate(DType::kFloat64, tensor->shape(),
                  [&](int64_t i) { return std::abs(ElementAt(*tensor, i).To<double>()); });
}

}  // namespace tenon::conformance
