// Data for tables of cases: contiguous host tensors. These throw std::bad_alloc if memory runs out,
// which Run turns into a status.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/tools/conformance/case.h"

namespace tenon::conformance {

enum class Data : uint8_t {
  kOrdinary,  // Finite, and within 100 of zero.
  kPositive,  // From 1 to 2, or for integers to 100.
  kTies,      // A handful of small whole numbers.
  kSpecial,   // Ordinary values, with one of SpecialValues in every few.
  kAnyBits,
};

Tensor Sample(DType dtype, IntSpan shape, Data data, Random& random);

// The element at row-major position i is `value(i)`, converted.
Tensor Generate(DType dtype, IntSpan shape, absl::FunctionRef<Scalar(int64_t)> value);

Tensor Listed(DType dtype, const std::vector<Scalar>& values);

// The element of a contiguous host tensor at row-major position `index`.
Scalar ElementAt(const Tensor& tensor, int64_t index);

// Each value's magnitude, as float64. Other inputs stay as they are.
Input Magnitudes(const Input& input);

// The extremes, both zeros, and for floating dtypes infinities, NaNs of both signs and denormals.
std::vector<Scalar> SpecialValues(DType dtype);

// From `low` to `high`, both included. The same on every standard library.
int64_t Between(int64_t low, int64_t high, Random& random);

template <typename T>
T OneOf(std::initializer_list<T> choices, Random& random) {
  return choices.begin()[Between(0, std::ssize(choices) - 1, random)];
}

}  // namespace tenon::conformance
