// A plug-in that takes each type of parameter that the C++ layer knows.
#include <stdexcept>

#include "tenon/plugin/sdk.h"

namespace tenon::sdk {
namespace {

constexpr Backend kHost{.name = "sdk", .device_kind = "cpu", .preference = 500};

Status InferEcho(const Context& ctx, const TensorMeta& /*x*/, const Operand& /*y*/,
                 const TensorMeta* /*z*/, bool /*a*/, int /*b*/, int64_t /*c*/, float /*d*/,
                 double /*e*/, Scalar /*f*/, std::string_view /*g*/, DType /*h*/, IntSpan /*i*/,
                 std::optional<int64_t> /*j*/, Output* report) {
  TENON_SDK_RETURN_IF_ERROR(ctx.SetKeyDType(TENON_FLOAT16));
  return report->Set(TENON_FLOAT64, std::array<int64_t, 1>{TENON_UNKNOWN_DIM});
}

TENON_SDK_DECLARE_OP(
    "echo(x, y: operand, z?, a: bool = true, b: int = 2, c: int64 = 3, d: float = 4, e: double = 5,"
    "f: scalar = 6, g: string = 'seven', h: dtype = uint64, i: int list = 9, j?: int64) -> report",
    InferEcho);

template <typename T>
Status EchoKernel(const Context& /*ctx*/, const Tensor& x, const Operand& y, const Tensor* z,
                  bool a, int b, int64_t c, float d, double e, Scalar f, std::string_view g,
                  DType h, IntSpan i, std::optional<int64_t> j, Output* report) {
  if (g == "throw") throw std::runtime_error("as asked");
  const auto doubles = [](auto... values) { return std::array{static_cast<double>(values)...}; };
  const auto values = doubles(x.numel(), y.is_scalar() ? y.scalar().To<int>() : -y.tensor()->rank(),
                              z == nullptr ? -1 : z->data<float>()[1], a, b, c, d, e, f.To<float>(),
                              g.size(), static_cast<int>(h), i.back(), j.value_or(-1));
  TENON_SDK_RETURN_IF_ERROR(report->Set(TENON_FLOAT64, std::array<int64_t, 1>{values.size()}));
  std::ranges::copy(values, report->mutable_data<double>());
  return OkStatus();
}

TENON_SDK_REGISTER_KERNEL(echo, kHost, TENON_ANY_LAYOUT, EchoKernel, Float16);

size_t AverageScratch(const Context& /*ctx*/, const Tensor& /*x*/, const PoolWindow& window,
                      Output* /*out*/) {
  return 64 + window.batch * window.channels * window.output_plane() * sizeof(double);
}

template <typename T>
Status AverageKernel(const Context& ctx, const Tensor& x, const PoolWindow& window, Output* out) {
  TenonBuffer scratch{};
  TENON_SDK_RETURN_IF_ERROR(ctx.Scratch(out->numel() * sizeof(double), &scratch));
  auto* sums = reinterpret_cast<double*>(static_cast<char*>(scratch.handle) + scratch.byte_offset);
  const WindowAxis& axis = window.axes[2];
  return ctx.ParallelFor(out->numel(), 16, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto [first, count] = axis.TapsOf(i % axis.output);
      const T* row = x.data<T>() + i / axis.output * axis.input;
      sums[i] = 0;
      for (int64_t tap = 0; tap < count; ++tap) sums[i] += row[first + tap * axis.dilation];
      out->mutable_data<T>()[i] = static_cast<T>(sums[i] / window.Divisor(0, 0, i % axis.output));
    }
  });
}

TENON_SDK_REGISTER_KERNEL(avg_pool1d, kHost, TENON_CONTIGUOUS, AverageKernel, double)
    .Scratch<AverageScratch>();

template <typename T>
Status CopyKernel(const Context& /*ctx*/, const Tensor& /*x*/, Output* /*out*/) {
  return InvalidArgument("overridden ", 1, " ", 2.5, " ", size_t{3});
}

TENON_SDK_REGISTER_KERNEL(copy, (Backend{"reference", "cpu", -1}), TENON_ANY_LAYOUT, CopyKernel,
                          uint16_t)
    .Override();

}  // namespace
}  // namespace tenon::sdk

TENON_SDK_PLUGIN();
