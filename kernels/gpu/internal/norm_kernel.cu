// Each step is the composite's. Products go through math::Multiply, which nvcc cannot fuse.
#include "tenon/elementwise/math.h"
#include "tenon/kernels/gpu/internal/row_kernels.h"
#include "tenon/kernels/gpu/internal/short_row.cuh"

namespace tenon::internal::gpu {
namespace {

template <bool kTakesLog>
struct SoftmaxRow {
  template <typename Row>
  __device__ __forceinline__ void operator()(const Row& row) const {
    using C = typename Row::Value;
    const C largest = row.Max([&](auto i) { return row[i]; });
    const auto powers = row.Keep([&](auto i) -> C {
      const formulas::Value<C, ScalarDomain> shifted(FromRaw(), row[i] - largest);
      return kTakesLog && shifted.raw == 0 ? 0 : formulas::ExpOfNonPositive(shifted).raw;
    });
    const C sum = row.Sum(powers);
    if constexpr (kTakesLog) {
      const C ties = row.Sum([&](auto i) -> C { return row[i] - largest == 0 ? 1 : 0; });
      const C log = math::Log1p(sum + (ties - 1));
      row.Fill([&](auto i) { return row[i] - largest - log; });
    } else {
      const C reciprocal = 1 / sum;
      row.Fill([&](auto i) { return math::Multiply(powers(i), reciprocal); });
    }
  }
};

// Dense is the parameters' type where they are laid out as a short row is, and otherwise void.
template <typename Dense = void>
struct NormRow {
  template <typename Row>
  __device__ __forceinline__ void operator()(const Row& row) const {
    using C = typename Row::Value;
    const auto count = static_cast<C>(row.length());
    const C shift = recipe.centers ? row.front() : 0;
    const C mean = recipe.centers ? row.Sum([&](auto i) { return row[i] - shift; }) / count : 0;
    const auto centered = row.Keep([&](auto i) { return row[i] - shift - mean; });
    const C variance =
        row.Sum([&](auto i) { return math::Multiply(centered(i), centered(i)); }) / count;
    const C scale = 1 / math::Sqrt(variance + static_cast<C>(recipe.epsilon));
    const auto normalized = [&](auto i) { return math::Multiply(centered(i), scale); };
    if constexpr (std::is_void_v<Dense>) {
      // Times 1 and plus -0 change no bit.
      row.Fill([&](int64_t i) {
        const C y = math::Multiply(normalized(i), At<C>(recipe.weight, i, 1));
        return y + At<C>(recipe.bias, i, -0.0F);
      });
    } else {
      auto y = row.Keep(normalized);
      if (const auto* weight = reinterpret_cast<const Dense*>(recipe.weight.first()))
        y = row.Keep([&](Place i) { return math::Multiply(y(i), i.In(weight, 0)); });
      if (const auto* bias = reinterpret_cast<const Dense*>(recipe.bias.first()))
        y = row.Keep([&](Place i) { return y(i) + i.In(bias, 0); });
      row.Fill(y);
    }
  }

  template <typename C>
  __device__ __forceinline__ static C At(const Walk& parameter, int64_t i, C absent) {
    if (parameter.first() == nullptr) return absent;
    const std::byte* element = parameter.AddressOf(i, parameter.element_size());
    if (parameter.dtype() == DType::kFloat32)
      return static_cast<C>(*reinterpret_cast<const float*>(element));
    if (parameter.dtype() == DType::kFloat64)
      return static_cast<C>(*reinterpret_cast<const double*>(element));
    if (parameter.dtype() == DType::kFloat16)
      return ConvertValue<C>(*reinterpret_cast<const Float16*>(element));
    return ConvertValue<C>(*reinterpret_cast<const BFloat16*>(element));
  }

  NormRecipe recipe;
};

template <typename Body>
cudaError_t LaunchOnRows(const RowCall& call, const Body& body, cudaStream_t stream) {
  return VisitDType(call.x_dtype, [&]<typename U>() {
    using T = std::conditional_t<kIsFloating<U>, U, float>;
    return tenon::gpu::ForEachRow(call.walk, static_cast<const T*>(call.x),
                                  static_cast<T*>(call.out), body, stream);
  });
}

// Body<T> is for rows of T.
template <template <typename> class Body>
cudaError_t LaunchOnShortRows(const RowCall& call, cudaStream_t stream, const auto&... recipe) {
  return VisitDType(call.x_dtype, [&]<typename U>() {
    using T = std::conditional_t<kIsHalf<U>, U, float>;
    return ForEachShortRow(call.walk, static_cast<const T*>(call.x), static_cast<T*>(call.out),
                           Body<T>{recipe...}, stream);
  });
}

template <typename T>
using PlainSoftmaxRow = SoftmaxRow<false>;

}  // namespace

cudaError_t LaunchSoftmax(const RowCall& call, bool takes_log, cudaStream_t stream) {
  if (takes_log) return LaunchOnRows(call, SoftmaxRow<true>(), stream);
  if (AreShortRows(call.walk, call.x_dtype))
    return LaunchOnShortRows<PlainSoftmaxRow>(call, stream);
  return LaunchOnRows(call, SoftmaxRow<false>(), stream);
}

cudaError_t LaunchNorm(const RowCall& call, const NormRecipe& recipe, cudaStream_t stream) {
  const auto is_like_a_row = [&](const Walk& parameter) {
    return parameter.first() == nullptr ||
           (parameter.IsDense() && parameter.dtype() == call.x_dtype);
  };
  if (AreShortRows(call.walk, call.x_dtype) && is_like_a_row(recipe.weight) &&
      is_like_a_row(recipe.bias))
    return LaunchOnShortRows<NormRow>(call, stream, recipe);
  return LaunchOnRows(call, NormRow<>{recipe}, stream);
}

}  // namespace tenon::internal::gpu
